"""The picture of how each command's time grows with the ledger."""

from collections.abc import Mapping, Sequence
from pathlib import Path

_COLOURS = ("#1f6feb", "#8c959f")


def draw(
    path: Path,
    commands: Sequence[str],
    sizes: Sequence[int],
    tools: Mapping[str, Mapping[tuple[str, int], float]],
) -> None:
    """`tools` gives seconds by command and size, ours first."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.6), dpi=110, layout="constrained")
    panels = figure.subplots(2, len(commands) // 2, sharex=True, sharey=True)
    for panel, command in zip(panels.flat, commands, strict=True):
        for (tool, times), colour in zip(tools.items(), _COLOURS, strict=True):
            seconds = [times[command, size] for size in sizes]
            panel.loglog(sizes, seconds, "o-", color=colour, label=tool, markersize=4)
            for size, time in zip(sizes, seconds, strict=True):
                lowest = time == min(other[command, size] for other in tools.values())
                panel.annotate(
                    f"{time * 1000:.0f} ms" if time < 1 else f"{time:.1f} s",
                    (size, time),
                    (0, -13 if lowest else 6),
                    textcoords="offset points",
                    ha="center",
                    color=colour,
                    fontsize=8,
                )
        panel.set_title(command, fontsize=10, family="monospace")
        panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
        panel.set_yticks((0.1, 1, 10), ("0.1 s", "1 s", "10 s"))
        panel.margins(0.14, 0.16)
        panel.minorticks_off()
        panel.grid(axis="y", color="#e6e8eb")
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Records", fontsize=10)
    lines = panels.flat[0].get_legend_handles_labels()
    figure.legend(*lines, loc="outside upper center", ncols=len(tools), frameon=False)
    figure.savefig(path)
