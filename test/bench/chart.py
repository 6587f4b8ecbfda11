"""Draws pg_recur beside its peers as SVG: a pair of bars for each comparison."""

from html import escape
from statistics import median

from results import Row, rounded

WIDTH, MARGIN = 860, 20
PANEL_WIDTH, PANEL_HEIGHT = (WIDTH - 2 * MARGIN) // 2, 78
NAME_WIDTH, LONGEST_BAR, BAR_HEIGHT = 105, 190, 16
TOP = 52
OURS, THEIRS, INK, FAINT = "#1f6feb", "#aab2bd", "#1f2328", "#59636e"


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(content)}</text>'


def bar(x: int, y: int, name: str, values: list[float], row: Row, colour: str) -> list[str]:
    scale = LONGEST_BAR / max(row.ours + row.theirs)
    left = x + NAME_WIDTH
    low, middle, high = (round(scale * pick, 1)
                         for pick in (min(values), median(values), max(values)))
    parts = [text(x, y + 12, name),
             f'<rect x="{left}" y="{y}" width="{max(middle, 1):g}" height="{BAR_HEIGHT}" '
             f'fill="{colour}"/>',
             text(left + high + 6, y + 12, f"{rounded(median(values))} {row.unit}")]
    if high > low:
        parts.append(f'<path d="M{left + low:g} {y + BAR_HEIGHT // 2}H{left + high:g}" '
                     f'stroke="{INK}"/>')
    return parts


def panel(x: int, y: int, row: Row) -> list[str]:
    return [text(x, y + 12, f"{row.label} {'↑' if row.more_is_better else '↓'}",
                 'font-weight="bold"'),
            *bar(x, y + 22, "pg_recur", row.ours, row, OURS),
            *bar(x, y + 42, row.reference, row.theirs, row, THEIRS)]


def draw(rows: list[Row]) -> str:
    shown = [row for row in rows if row.is_against_peer]
    height = TOP + (len(shown) + 1) // 2 * PANEL_HEIGHT
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
             f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" '
             f'font-size="12" fill="{INK}">',
             "<title>pg_recur beside its peers</title>",
             '<rect width="100%" height="100%" fill="white"/>',
             text(MARGIN, 28, "↑ more is better, ↓ less is better. A bar is the median, and its "
                  "line spans the rounds. Each pair has its own scale.", f'fill="{FAINT}"')]
    for index, row in enumerate(shown):
        line, column = divmod(index, 2)
        parts += panel(MARGIN + column * PANEL_WIDTH, TOP + line * PANEL_HEIGHT, row)
    return "\n".join([*parts, "</svg>", ""])
