"""Two sides, timed in turns so that a busy spell hits both, and judged by their medians."""

import math
import statistics
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass

from harness.goals import Figure
from harness.processes import Measured

# Each `next` is one turn. What comes before the first, such as a warm-up, is not timed.
type Side = Generator[Measured]


def every_turn(turn: Callable[[], Measured]) -> Side:
    while True:
        yield turn()


@dataclass(frozen=True)
class Race:
    """Its goal is to be `as_fast` times as fast as the peer, or to take at most `as_long` times as long."""

    ours: Side
    peer: Side
    peer_name: str
    as_fast: float | None = None
    as_long: float = math.inf
    gigabytes: float | None = None  # The most that we may take.
    more: Callable[[Measured, Measured], list[Figure | str]] = lambda ours, peer: []  # From the first turn.

    def run(self, repeats: int, on_turn: Callable[[Measured], object] = id) -> tuple[str, bool]:
        """One line, and whether all goals are met."""
        ours, peer = list[Measured](), list[Measured]()
        with closing(self.ours), closing(self.peer):
            for side, turns in [(self.ours, ours), (self.peer, peer)] * repeats:
                turns.append(next(side))
                on_turn(turns[-1])
        parts = [*self._figures(ours, peer), *self.more(ours[0], peer[0])]
        line = f"{', '.join(map(str, parts))}; {_summary(ours)} against {_summary(peer)}"
        return line, all(part.is_met for part in parts if isinstance(part, Figure))

    def _figures(self, ours: list[Measured], peer: list[Measured]) -> list[Figure]:
        ratio = _median(ours) / _median(peer)
        if self.as_fast is None:
            speed = Figure(ratio, f"times as long as {self.peer_name}", most=self.as_long)
        else:
            speed = Figure(1 / ratio, f"times as fast as {self.peer_name}", least=self.as_fast)
        return [speed, Figure(_peak(ours), "GB", most=self.gigabytes)] if self.gigabytes else [speed]


def _median(turns: list[Measured]) -> float:
    return statistics.median(turn.seconds for turn in turns)


def _peak(turns: list[Measured]) -> float:
    return max(turn.gigabytes for turn in turns)


def _summary(turns: list[Measured]) -> str:
    low, *_, high = sorted(turn.seconds for turn in turns * 2)
    spread = f" ({low:.2f} to {high:.2f})" if turns[1:] else ""
    return f"{_median(turns):.2f} s{spread}" + (f" in {_peak(turns):.2f} GB" if _peak(turns) else "")
