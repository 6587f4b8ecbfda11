"""A measure's rows, their verdicts, and the files that keep them between runs."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from math import floor, inf, log10
from statistics import median

from harness import BUILD

RATE = "jobs/s"

PEERS = ("bare queue", "graphile-worker", "pg_cron", "pgbench")
BARE_QUEUE, GRAPHILE, PG_CRON, PGBENCH = PEERS


def rounded(value: float) -> str:
    """Three significant digits, never with an exponent."""
    decimals = max(0, 2 - floor(log10(abs(value)))) if value else 0
    return f"{float(f'{value:.3g}'):,.{decimals}f}"


@dataclass
class Row:
    """One comparison. `ours` and `theirs` hold a value for each round."""

    label: str
    unit: str
    ours: list[float]
    reference: str = ""
    theirs: list[float] = field(default_factory=list)
    # A bound on ours / theirs, or on ours itself where there is no reference.
    target: float | None = None

    @property
    def more_is_better(self) -> bool:
        return self.unit == RATE

    @property
    def ratio(self) -> float | None:
        return median(self.ours) / median(self.theirs) if self.theirs else None

    @property
    def advantage(self) -> float | None:
        """The ratio, turned so that above 1 pg_recur is ahead."""
        if self.ratio is None or self.more_is_better:
            return self.ratio
        return 1 / self.ratio if self.ratio else inf

    @property
    def is_against_peer(self) -> bool:
        return self.reference in PEERS

    @property
    def met(self) -> bool | None:
        figure = self.ratio if self.reference else median(self.ours)
        if self.target is None or figure is None:
            return None
        return figure >= self.target if self.more_is_better else figure <= self.target


@dataclass
class Result:
    rows: list[Row]
    machine: str


def save(measure: str, result: Result) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    (BUILD / f"{measure}.json").write_text(json.dumps(asdict(result), indent=1) + "\n")


def load(measure: str) -> Result | None:
    path = BUILD / f"{measure}.json"
    if not path.exists():
        return None
    saved = json.loads(path.read_text())
    return Result([Row(**row) for row in saved["rows"]], saved["machine"])


def load_all(measures: Iterable[str]) -> list[Result]:
    return [result for result in map(load, measures) if result]


def borrow_peers(result: Result, saved: Result | None) -> None:
    """Fills in the figures of peers that were not run."""
    known = {(row.label, row.reference): row.theirs for row in saved.rows} if saved else {}
    for row in result.rows:
        row.theirs = row.theirs or known.get((row.label, row.reference), [])
