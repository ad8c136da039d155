"""The ablation's results as a table and as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

Result = dict[str, Any]
"""Of one arm and seed: its final measures, and a `curve` of renders and exact shares."""

Arms = Mapping[str, Sequence[Result]]

_COLUMNS = {
    "exact_first_step": ("First step alone", "{:.0%}"),
    "blanked": ("Render blanked", "{:.0%}"),
    "wrong_cells": ("Wrong cells", "{:.2f}"),
}
_COLORS = ("#999999", "#56b4e9", "#222222", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00")


def table(arms: Arms) -> str:
    """In Markdown: means over the seeds."""
    rows = [
        ["", "Exact", "Each seed", *(title for title, _ in _COLUMNS.values())],
        ["---"] * (3 + len(_COLUMNS)),
    ]
    for name, results in arms.items():
        exact = [result["exact"] for result in results]
        others = (
            style.format(fmean(result[key] for result in results)) if key in results[0] else ""
            for key, (_, style) in _COLUMNS.items()
        )
        rows.append(
            [name, f"{fmean(exact):.0%}", ", ".join(f"{100 * share:.0f}" for share in exact), *others]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(arms: Arms, file: Path) -> None:
    figure = Figure((9, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for index, ((name, results), color) in enumerate(zip(arms.items(), _COLORS, strict=True)):
        renders, exact = np.array([result["curve"] for result in results]).transpose(2, 0, 1)
        style = "--" if "without" in name else "-" if index % 2 or index > 2 else ":"
        axes.plot(
            renders.mean(axis=0), exact.mean(axis=0), style, color=color, label=name, zorder=4 - (index == 1)
        )
        axes.fill_between(
            renders.mean(axis=0), exact.min(axis=0), exact.max(axis=0), color=color, alpha=0.12, lw=0
        )
    axes.set(xlabel="Programs rendered", ylabel="Held-out levels exactly right", ylim=(-0.02, 1))
    axes.set_title(f"Mean and range of {len(next(iter(arms.values())))} seeds", loc="left", fontsize=10)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(file)
