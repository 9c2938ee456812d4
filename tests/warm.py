"""`strata` in a real process that has the model SDKs imported already.

Importing one takes longer than all the rest of a command, so each process is forked from a server
that did it once. Strata itself is still imported afresh. Where nothing can fork, nothing is saved.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from world import Place

_FORKS = "forkserver" in multiprocessing.get_all_start_methods() and sys.platform != "darwin"
_SDKS = ("anthropic.resources.messages", "openai.resources.chat", "openai.resources.embeddings")


def _command(arguments, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    with open(0, closefd=False) as sys.stdin:
        from strata.cli.main import main

        sys.exit(main(arguments))


class Warm(Place):
    @classmethod
    def of(cls, place):
        return cls(place.path, place.env) if _FORKS else place

    def run(self, *arguments, stdin=b""):
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(["pytest", *_SDKS])
        words = list(map(str, arguments))
        with tempfile.TemporaryDirectory() as scratch:
            streams = [Path(scratch, name) for name in ("in", "out", "err")]
            for path, data in zip(streams, (stdin, b"", b""), strict=True):
                path.write_bytes(data.encode() if isinstance(data, str) else data)
            process = forks.Process(target=_command, args=(words, self.path, self.env, streams))
            process.start()
            process.join(240)
            if process.exitcode is None:
                process.kill()
                raise subprocess.TimeoutExpired(words, 240)
            out, err = (path.read_bytes().decode() for path in streams[1:])
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(words, process.exitcode, out, err)
