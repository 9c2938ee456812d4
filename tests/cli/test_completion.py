"""`strata completion`, in the real shells. `make tools` installs zsh and fish."""

import os
import pty
import re
import select
import subprocess
import time

import pytest
from support.places import empty_folder, installed

from strata.core import registry

# What is typed before the tab key, and the line that it becomes.
CASES = {
    "sync-i": "sync-instructions",
    "contract from-": "contract from-issue",
    "claim constr": "claim constraint",
    "claim note text --direc": "claim note text --directive",
    "register --harness gem": "register --harness gemini",
    "serve --reche": "serve --recheck",
    "why pay": "why payments.py",
}
_SET_UP = {
    "bash": (["--norc", "--noprofile", "-i"], "source ../completions/_strata"),
    "zsh": (["-f", "-i"], "fpath=(../completions $fpath); autoload compinit; compinit -u -D"),
}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = empty_folder(tmp_path_factory.mktemp("completion"))
    place.write("payments.py", "")
    return place


def script_for(place, shell):
    done = place.run("completion", shell)
    assert done.returncode == 0, done.stderr
    return place.write("../completions/_strata", done.stdout)


@pytest.mark.parametrize("shell", _SET_UP)
def test_the_tab_key_completes_commands_options_values_and_files(place, shell):
    options, set_up = _SET_UP[shell]
    command = [installed(shell), *options]
    script_for(place, shell)
    lines = [set_up, 'strata() { echo "$*" >> ../ran; }', ": > ../ran"]
    lines += [f"strata {typed}\t" for typed in CASES]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    environment = place.env | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=place.path, env=environment, start_new_session=True, **streams
    ) as process:
        try:
            os.write(keyboard, "\n".join((*lines, "exit\n")).encode())
            deadline = time.monotonic() + 120
            while process.poll() is None and time.monotonic() < deadline:
                if select.select([keyboard], [], [], 0.1)[0]:
                    os.read(keyboard, 4096)  # or the shell would stop at a full terminal
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert (place.path / "../ran").read_text().splitlines() == list(CASES.values())


def test_fish_completes_the_same_and_knows_every_command(place):
    fish = installed("fish")
    lines = [f"source {script_for(place, 'fish')}"]
    lines += [f"complete -C 'strata {typed}'; echo ==" for typed in (*CASES, "")]
    command = [fish, "--no-config", "-c", "\n".join(lines)]
    printed = subprocess.check_output(command, cwd=place.path, env=place.env, text=True)
    *offers, commands, _ = (re.findall(r"(?m)^\S+", part) for part in printed.split("==\n"))
    assert offers == [line.split()[-1:] for line in CASES.values()]
    assert {each.command.split()[0] for each in registry.load_all().values()} < set(commands)
