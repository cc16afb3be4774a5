"""Time against size, the bandwidth reached, and residual against time."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from .formatting import ms
from .tables import TITLES, Row, heading, sweep_curves

_COLOURS = {"krylith": "#0b62a4", "cupy": "#d9730d", "scipy": "#6b6b6b"}


def _panels(widths: list[float]) -> tuple[Figure, Any]:
    figure = Figure(figsize=(max(4.2 * sum(widths), 8.0), 4), layout="constrained")
    panels = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
    return figure, panels


def _line(panel: Any, who: str, points: Any, scale: float = 1.0) -> None:
    x, y = zip(*((x, y * scale) for x, y in points if y), strict=True)
    panel.loglog(x, y, "o-", markersize=3, color=_COLOURS[who], label=TITLES[who])


def _first_calls(panel: Any, name: str, row: Row) -> None:
    for place, (who, times) in enumerate(row.items()):
        for offset, call, alpha in ((-0.2, "first", 0.45), (0.2, "later", 1.0)):
            bar = panel.bar(
                place + offset, 1e3 * times[call], 0.4, color=_COLOURS[who], alpha=alpha
            )
            panel.bar_label(bar, [ms(times[call])], fontsize=8)
    panel.set_xticks(range(len(row)), [TITLES[who] for who in row])
    panel.set(yscale="log", ylabel=f"ms for 100 iterations on {name}")
    panel.set_title("First call (pale) and later calls")
    panel.grid(False, axis="x")


def _size(record: Row) -> Figure | None:
    curves = sweep_curves(record)
    methods = list(dict.fromkeys(method for method, _ in curves))
    if not methods:
        return None
    first = [item for item in record["results"].get("first", {}).items() if item[1]][:1]
    figure, panels = _panels([1.0] * len(methods) + [0.8] * len(first))
    for panel, method in zip(panels, methods, strict=False):
        for who in TITLES:
            if (method, who) in curves:
                _line(panel, who, curves[method, who], 1e6)
        panel.set(title=method.upper(), xlabel="entries", ylabel="µs an iteration")
        panel.legend(frameon=False)
    for name, row in first:
        _first_calls(panels[-1], name, row)
    return figure


def _bandwidth(record: Row) -> Figure | None:
    rows = record["results"].get("iteration", {})
    if not rows:
        return None
    figure, (panel,) = _panels([2.4])
    solvers = [who for who in TITLES if any(who in row for row in rows.values())]
    width = 0.8 / max(len(solvers), 1)
    for index, who in enumerate(solvers):
        rates = [
            record["problems"][name]["floor_bytes"] / row[who] / 1e9 if who in row else 0
            for name, row in rows.items()
        ]
        places = [place - 0.4 + width * (index + 0.5) for place in range(len(rows))]
        panel.bar(places, rates, width, color=_COLOURS[who], label=TITLES[who])
    if limit := record["machine"].get("bandwidth"):
        panel.axhline(limit / 1e9, color="black", linestyle="--", label="measured copy bandwidth")
    panel.set_xticks(range(len(rows)), list(rows), rotation=25, ha="right")
    panel.set(ylabel="GB/s", title="Bytes of a fused iteration on plain CSR, over its time")
    panel.grid(False, axis="x")
    figure.legend(frameon=False, loc="outside upper center", ncols=4)
    return figure


def _residual(record: Row) -> Figure | None:
    rows = record["results"].get("residual", {})
    if not rows:
        return None
    figure, panels = _panels([1.0] * len(rows))
    for panel, (name, row) in zip(panels, rows.items(), strict=True):
        for who, points in row.items():
            if any(residual for _, residual in points):
                _line(panel, who, points)
        method = record["problems"][name]["method"]
        norm = r"$\|r\| / \|b\|$" if method == "minres" else r"$\|A^H r\| / \|A^H b\|$"
        panel.set(title=f"{method.upper()} on {name}", xlabel="seconds", ylabel=f"true {norm}")
        panel.legend(frameon=False)
    return figure


def draw(record: Row, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, plot in (("size", _size), ("bandwidth", _bandwidth), ("residual", _residual)):
        if figure := plot(record):
            figure.supxlabel(heading(record), fontsize=7, color="#555555")
            figure.savefig(folder / f"{name}.png", dpi=130)
