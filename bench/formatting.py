"""Numbers and tables as text."""

from collections.abc import Sequence


def number(value: float | None, scale: float = 1.0) -> str:
    """Three significant digits; empty for what was not measured."""
    if value is None:
        return ""
    value *= scale
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if abs(value) >= 0.01 else f"{value:.0e}"


def us(seconds: float | None) -> str:
    return number(seconds, 1e6)


def ms(seconds: float | None) -> str:
    return number(seconds, 1e3)


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


def judged(value: float | None, limit: float | None, at_least: bool = False) -> str:
    """A figure, with its target and whether that is met."""
    if value is None or limit is None:
        return number(value)
    if value >= limit if at_least else value <= limit:
        return f"{number(value)} {'≥' if at_least else '≤'} {limit:g}"
    return f"{number(value)} MISSES {limit:g}"


def table(head: Sequence[str], rows: Sequence[Sequence[str]], markdown: bool = False) -> str:
    """Leaves out columns that are empty throughout."""
    kept = [index for index in range(len(head)) if any(row[index] for row in rows)]
    lines = [[line[index] for index in kept] for line in (head, *rows)]
    if markdown:
        lines.insert(1, ["---", *["---:"] * (len(kept) - 1)])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )
