"""Names that hooks share with the rest. A quiet hook reads them, so this imports nothing."""

SPELLINGS = {"claude": "claude-code", "codex-cli": "codex", "gemini-cli": "gemini"}
# The hook events that give a whole brief.
STARTS = ("start", "subagent-start")
