"""`make bench`, or `make bench ONLY=scale` for one part."""

import importlib
import sys
from pathlib import Path

PARTS = (
    "recall",
    "prompts",
    "corrections",
    "chats",
    "history",
    "history_cost",
    "turns",
    "scale",
    "changes",
    "hooks",
    "resident",
    "cold",
    "overhead",
    "anchors",
    "console",
    "fleet",
    "server",
    "warm_search",
    "growth",
)

for name in sys.argv[1:] or PARTS:
    if name not in PARTS:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(PARTS)}.")
    work = Path(".bench", name).resolve()
    work.mkdir(parents=True, exist_ok=True)
    print(f"\n## {name}\n", flush=True)
    importlib.import_module(f"bench.{name}").run(work)
