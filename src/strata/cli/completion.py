"""`strata completion`: print a shell's completion script, made from the commands' own parsers."""

import argparse
import copy
from collections.abc import Iterator

import shtab

from strata.cli import launch, serve
from strata.cli.arguments import Parser, parser_for
from strata.cli.output import Output
from strata.cli.overview import SERVICES
from strata.core import registry
from strata.harnesses.registry import NAMES as HARNESSES
from strata.model.kinds import KINDS

_SHELLS = ("bash", "zsh", "fish")
_WHERE = """\
Save it where your shell looks, and again after an upgrade.

bash: ~/.local/share/bash-completion/completions/strata

zsh: _strata, in a folder on $fpath

fish: ~/.config/fish/completions/strata.fish"""
# By an argument's name. Any other that takes a value is completed with files.
_VALUES = {"kind": tuple(KINDS), "harness": HARNESSES}


def _parser() -> Parser:
    about = f"{SERVICES['completion'][1]} {_WHERE}"
    parser = Parser("completion", about, "completion bash")
    parser.add_argument("shell", choices=_SHELLS)
    return parser


def _commands() -> Iterator[tuple[str, str, Parser]]:
    """Each command as it is typed, with its summary and its parser."""
    for operation in registry.load_all().values():
        yield operation.command, operation.summary, parser_for(operation)
    parsers = {
        "completion": _parser(),
        "launch": launch.make_parser(),
        "serve": serve.make_parser(),
    }
    for name, (_, summary) in SERVICES.items():
        yield name, summary, parsers.get(name) or Parser(name, summary)


def _with_values(original: argparse.Action) -> argparse.Action:
    action = copy.copy(original)
    if action.dest in _VALUES:
        action.choices = _VALUES[action.dest]
    elif action.nargs != 0 and not action.choices and action.type is not int:
        vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "FOLDER" else shtab.FILE
    return action


def _whole_parser() -> argparse.ArgumentParser:
    """One parser for every command. A real call builds only that of its own command."""
    root = argparse.ArgumentParser(prog="strata")
    root.add_argument("--version", action="store_true", help="Print the version")
    groups = {"": root.add_subparsers(dest="command")}
    for command, summary, own in _commands():
        group, _, name = command.rpartition(" ")
        if group not in groups:
            parent = groups[""].add_parser(group, help=f"The {group} commands")
            groups[group] = parent.add_subparsers(dest="step")
        parser = groups[group].add_parser(name, help=summary, description=summary, add_help=False)
        for action in own._actions:
            parser._add_action(_with_values(action))
    return root


def main(words: list[str], output: Output) -> int:
    shell = _parser().parse_args(words).shell
    script = shtab.complete(_whole_parser(), shell)
    if output.json:
        output.value({"shell": shell, "script": script})
    else:
        output.text(script)
    return 0
