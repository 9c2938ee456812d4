"""What the harnesses' wirings share: the commands that reach Strata, the skills, the sub-agent."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from strata.harnesses.config_edits import ConfigEdit, JsonMember, Whole
from strata.harnesses.hook_protocol import HOOK_SECONDS

if TYPE_CHECKING:
    from strata.harnesses.switches import Place, Switch


class InTrial(Struct, frozen=True):
    """How a harness's wiring differs under `register --local`, which leaves tracked files alone."""

    needless: tuple[str, ...] = ()  # files that only teammates would need
    # For a file that may not be written, other pieces that do its job.
    stand_ins: Mapping[str, tuple[ConfigEdit, ...]] = {}
    approvals: tuple[ConfigEdit, ...] = ()  # what the harness adds when the user approves of us
    server_advice: str | None = None  # for a user whose MCP server has no place in the project


class Wiring(Struct, frozen=True):
    name: str  # the harness's
    title: str
    programs: tuple[str, ...]  # what starts it
    signs: tuple[str, ...]  # paths that show it is in use, in the project or the home folder
    pieces: tuple[ConfigEdit, ...]
    approval: str | None  # what the user must still do, since trust is theirs to give
    root_only: bool = False  # it reads a project's settings only when started at the root
    # The arguments that make the program at a path work in the environment that `launch` gives it.
    launch_arguments: Callable[[str], list[str]] | None = None
    trial: InTrial = InTrial()
    switches: "Callable[[Place], Iterable[Switch]] | None" = None  # its settings that turn us off

    def scripts_of(self, piece: ConfigEdit) -> list[ConfigEdit]:
        """The scripts of ours that the piece has the harness run."""
        scripts = (other for other in self.pieces if other.file.endswith(".sh") and other != piece)
        return [script for script in scripts if script.file in repr(piece)]

    @property
    def possible_pieces(self) -> list[ConfigEdit]:
        stand_ins = (piece for pieces in self.trial.stand_ins.values() for piece in pieces)
        return [*self.pieces, *stand_ins, *self.trial.approvals]


SKILLS = ("strata", "strata-worker", "strata-inspect")

# What a harness that filters its MCP servers' environment must let through.
VARIABLES = (
    "STRATA_AGENT_SCOPE",
    "STRATA_AGENT_SKILL",
    "STRATA_AGENT_SESSION_ID",
    "STRATA_AGENT_ROLE",
    "STRATA_MODEL",
    "STRATA_USER",
    "STRATA_HOME",
    "STRATA_EMBEDDING_MODEL",
    "STRATA_SIGN",
    "STRATA_URL",
    "STRATA_TOKEN",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
)
# For a harness that makes an unset variable empty, which only these are sure to take for unset.
OWN_VARIABLES = tuple(name for name in VARIABLES if name.startswith("STRATA_"))


def asset(name: str) -> str:
    return (Path(__file__).with_name("assets") / name).read_text(encoding="utf-8")


def command(harness: str, event: str, first: str = "", silence: str = "") -> str:
    """A hook's command line, which holds no path and cannot fail. `silence` replaces no output.

    A harness may hand it to sh, fish or PowerShell. All read this alike, and git runs an alias in
    a POSIX shell on every system. An empty IFS stands in for double quotes, which PowerShell drops.
    """
    program = "$(command -v $(git config --default=strata strata.command) || echo strata)"
    run = f"{program} 2>/dev/null"
    # Three backslashes leave one for printf, whether or not fish has halved the first pair.
    if silence := silence.replace('"', r"\\\042"):
        run = f"f() {{ {run} $@ | grep . || printf {silence}; }}; f"
    return f"git -c 'alias.strata=!{first}IFS=; {run}' strata hook {harness} {event}; exit 0"


def hook(
    file: str,
    their_event: str,
    event: str,
    item: object,
    seed: str = "{}\n",
    former: tuple[object, ...] = (),
) -> JsonMember:
    mark = rf"strata\W* hook [\w-]+ {event}(?![\w-])"
    return JsonMember(
        file, f"the {event} hook", ("hooks", their_event), None, item, mark, seed, former
    )


def grouped_hooks(
    file: str,
    harness: str,
    events: Mapping[str, tuple[str, str | None]],
    *,
    timeout: int = HOOK_SECONDS,
    first: str = "",
    former_matchers: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
) -> list[ConfigEdit]:
    """Hooks in the form that Claude Code began. `events` gives their names and matchers.

    An entry that is ours but for a former matcher, or for lacking `env`, is brought up to date.
    """
    edits: list[ConfigEdit] = []
    for event, (their_event, matcher) in events.items():
        run = {"type": "command", "command": command(harness, event, first), "timeout": timeout}
        group = ({"matcher": matcher} if matcher else {}) | {"hooks": [run]}
        was = (former_matchers or {}).get(event)
        former = [group | {"matcher": was}] if was else []
        if env:
            former.append(group)
            group = group | {"hooks": [run | {"env": env}]}
        edits.append(hook(file, their_event, event, group, former=tuple(former)))
    return edits


def flat_hooks(
    file: str,
    harness: str,
    events: Mapping[str, tuple[str, str | None]],
    silences: Mapping[str, str],
    former_matchers: Mapping[str, str],
    **settings: object,
) -> list[ConfigEdit]:
    """Hooks in Copilot's and Cursor's form."""
    edits: list[ConfigEdit] = []
    for event, (their_event, matcher) in events.items():
        line = command(harness, event, silence=silences.get(event, ""))
        run: dict[str, object] = {"matcher": matcher} if matcher else {}
        run["command"] = line
        run |= settings
        was = former_matchers.get(event)
        former = (run | {"matcher": was},) if was else ()
        edits.append(hook(file, their_event, event, run, '{\n  "version": 1\n}\n', former))
    return edits


# git starts an alias at the worktree's root, and is on PATH where sh is not, as on Windows.
SERVER = ["git", "-c", "alias.strata=!sh .strata/wiring/mcp.sh", "strata"]
THE_SERVER = "the MCP server"
STARTER = (
    Whole(".strata/wiring/mcp.sh", "the MCP server's starter", asset("mcp.sh")),
    Whole(".strata/wiring/.gitattributes", "the starter's line ends", "* text eol=lf\n"),
)


def server(file: str, **settings: object) -> JsonMember:
    entry = {"command": SERVER[0], "args": SERVER[1:], **settings}
    return JsonMember(file, THE_SERVER, ("mcpServers",), "strata", entry)


# Claude Code and Copilot read the same file. Claude Code would otherwise hide the tools' schemas.
SHARED_SERVER = server(".mcp.json", alwaysLoad=True)


def skills(folder: str) -> list[ConfigEdit]:
    return [
        Whole(f"{folder}/skills/{name}/SKILL.md", f"the {name} skill", asset(f"{name}.md"))
        for name in SKILLS
    ]


TASK = (
    "Does one errand in Strata, the project's memory, and reports in a few lines. Use it to look "
    "something up, trace what a change affects or file findings, without filling your context."
)


def subagent(file: str, *settings: str) -> ConfigEdit:
    head = "\n".join(("---", "name: strata-task", f"description: {TASK}", *settings, "---"))
    return Whole(file, "the task sub-agent", f"{head}\n\n{asset('strata-task.md')}")
