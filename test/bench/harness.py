"""What every measure shares: interleaved rounds, waiting, and refusing work that was not done."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from server import Server

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build" / "bench"

# One run of one system. It returns its figures by name.
Trial = Callable[[], dict[str, float]]


class Failure(Exception):
    """A system did not do what it was given, so there is no figure."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: expected {wanted}, found {found}")


def wait_until(what: str, condition: Callable[[], object], patience: float = 120,
               pause: float = 0.05) -> None:
    """Polls with at most 1% of a core, since the systems under test need the rest."""
    deadline = time.monotonic() + patience
    while True:
        asked = time.monotonic()
        if condition():
            return
        if asked > deadline:
            raise Failure(f"waited {patience:.0f} s for {what}")
        time.sleep(min(max(pause, 100 * (time.monotonic() - asked)), 0.5))


@dataclass(frozen=True)
class Bench:
    server: "Server"
    rounds: int
    quick: bool
    alone: bool

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def interleave(self, ours: Sequence[Trial], peers: Sequence[Trial] = (),
                   rounds: int | None = None) -> dict[str, list[float]]:
        """Runs each trial once a round. Each round starts one further on, so none is always first.

        Returns each figure's value in every round; that of a peer left out is empty.
        """
        trials = [*ours, *([] if self.alone else peers)]
        figures = defaultdict(list)
        for turn in range(rounds or self.rounds):
            for position in range(len(trials)):
                for name, value in trials[(turn + position) % len(trials)]().items():
                    figures[name].append(value)
                print(" .", end="", file=sys.stderr, flush=True)
        return figures
