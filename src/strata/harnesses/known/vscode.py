"""How Strata recognises VS Code's own agent. It reads Copilot's wiring, and has none besides.

This follows its documentation and source, and has not been run.
Settings decide which instruction files it loads, so none is counted on.
"""

from strata.harnesses.harness import Harness
from strata.harnesses.known import copilot

HARNESS = Harness(
    "vscode",
    position=7,
    markers=("COPILOT_AGENT",),
    client="visual studio code",
    wired_as="copilot",
    transcript=copilot.HARNESS.transcript,
)
