"""What `strata` and `strata --help` print."""

from strata.version import __version__

# Commands that are faces of their own rather than operations: their topics and summaries.
SERVICES = {
    "demo": ("Set up", "Watch agents of two vendors share memory in a scratch repository."),
    "launch": ("Set up", "Start an agent's harness, bound to a scope and a skill."),
    "completion": ("Set up", "Print the completion script for bash, zsh or fish."),
    "serve": ("Serve", "Serve the console, the HTTP API and remote MCP."),
    "hook": ("Serve", "Answer a harness's hook: HARNESS EVENT, with JSON on standard input."),
    "mcp": ("Serve", "Serve memory to an agent over MCP, on standard input and output."),
}
_MOST_USED = {
    "register": "Give your agents the project's documents, history and memory",
    "why": "Show why a file, a symbol or some lines are as they are",
    "claim": "File something that later agents must know",
    "brief": "Get the few things that matter for a task",
    "search": "Find records, documents and commits",
    "show": "Show one of them in full",
    "retract": "Take back a record that was wrong",
    "check": "Check a change against the project's rules",
    "doctor": "See whether your agents are wired in, and what has decayed",
    "serve": "Open the console in a browser, or serve other machines",
}
_TITLE = "Strata: shared memory for coding agents."


def text(flag: str | None) -> str:
    if flag == "--version":
        return f"strata {__version__}"
    most_used = [f"  strata {name:10}{summary}" for name, summary in _MOST_USED.items()]
    if flag is None:
        return "\n".join((_TITLE, "", *most_used, "", "`strata --help` lists every command."))
    from strata.cli.command_list import COMMANDS

    topics = {topic: dict(commands) for topic, commands in COMMANDS.items()}
    for name, (topic, summary) in SERVICES.items():
        topics.setdefault(topic, {})[name] = summary
    lines = [_TITLE, "", "Usage: strata [-C FOLDER] COMMAND [--json] [--help]"]
    lines += ["", "Most people need only these:", *most_used]
    for topic, commands in topics.items():
        lines += ["", f"{topic}:", *(f"  {name:21}{about}" for name, about in commands.items())]
    return "\n".join(lines)
