"""The table of figures, for a terminal and for docs/performance.md."""

from statistics import median

import chart
from harness import CHECKOUT
from results import Result, Row, rounded

HEADINGS = ["Measure", "pg_recur", "Compared with", "Ratio", "Target", "Verdict"]
BEGIN = "<!-- figures: written by scripts/bench --write-docs -->\n"
END = "<!-- end of figures -->\n"


def figure(values: list[float], unit: str) -> str:
    if not values:
        return "not run"
    spread = f" ({rounded(min(values))}–{rounded(max(values))})" if len(values) > 1 else ""
    return f"{rounded(median(values))} {unit}{spread}"


def target(row: Row) -> str:
    if row.target is None:
        return ""
    return (f"{'≥' if row.more_is_better else '≤'} {row.target:.3g}"
            + ("×" if row.reference else f" {row.unit}"))


def cells(row: Row) -> list[str]:
    return [row.label,
            figure(row.ours, row.unit),
            f"{row.reference}: {figure(row.theirs, row.unit)}" if row.reference else "",
            "" if row.ratio is None else f"{rounded(row.ratio)}×",
            target(row),
            {True: "met", False: "MISSED", None: ""}[row.met]]


def rows_of(results: list[Result]) -> list[Row]:
    return [row for result in results for row in result.rows]


def machines(results: list[Result]) -> str:
    return f"Measured on {'; '.join(dict.fromkeys(result.machine for result in results))}."


def summary(results: list[Result]) -> str:
    verdicts = [row.met for row in rows_of(results) if row.met is not None]
    return f"{sum(verdicts)} of {len(verdicts)} targets met. {machines(results)}"


def as_text(results: list[Result]) -> str:
    if not results:
        return "There are no figures."
    table = [HEADINGS, *map(cells, rows_of(results))]
    widths = [max(map(len, column)) for column in zip(*table)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    return "\n".join(["", *lines, "", summary(results)])


def where_peers_win(rows: list[Row]) -> list[str]:
    """Written from the figures, so that the page cannot claim what they do not show."""
    losses = [f"- {row.label}: {row.reference} has {rounded(median(row.theirs))} {row.unit}, "
              f"and pg_recur {rounded(median(row.ours))}."
              for row in rows if row.is_against_peer and (row.advantage or 1) < 1]
    if not losses:
        return ["No peer is ahead in these figures."]
    return ["A peer is ahead here:", "", *losses]


def as_markdown(results: list[Result]) -> str:
    rows = rows_of(results)
    # Targets are for those who tune it, and stay out of the manual.
    table = [line[:HEADINGS.index("Target")]
             for line in (HEADINGS, ["---"] * len(HEADINGS), *map(cells, rows))]
    return "\n".join([machines(results), "",
                      "![pg_recur beside its peers](performance.svg)", "",
                      *(f"| {' | '.join(line)} |" for line in table), "",
                      *where_peers_win(rows), ""])


def write_docs(results: list[Result]) -> None:
    page = CHECKOUT / "docs" / "performance.md"
    before, rest = page.read_text(encoding="utf-8").split(BEGIN)
    _, after = rest.split(END)
    page.write_text(f"{before}{BEGIN}\n{as_markdown(results)}\n{END}{after}", encoding="utf-8")
    page.with_suffix(".svg").write_text(chart.draw(rows_of(results)), encoding="utf-8")
    print(f"Wrote {page.relative_to(CHECKOUT)} and its chart.")
