"""Finds rows whose numbers are the sums of other rows' numbers, beyond what chance would give.

A total adds up the run of rows above or below it, or all rows with one key. Some such sum often comes near a row's
number by chance, so each match is weighed: p = the width of the match * the density of the sums that were tried.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

LONGEST_RUN = 3000
MOST_SUSPECTS = 40
MOST_MISSES = 3  # In a row.
LEADING_COLUMNS = 4
FURTHER_COLUMNS = 2
UNLIKELY = 0.2  # A likelier match is a miss.
# The rows under a total of subtotals add up to a multiple of it. By multiple: the factor on p, for the many tries.
TRIES = {1: 4, 2: 24, 3: 24}


class Match(NamedTuple):
    chance: float
    row: int
    column: str
    parts: np.ndarray  # The rows that it adds up.


class Summands:
    """A column of numbers, with 0 for a missing one."""

    def __init__(self, name: str, values: np.ndarray) -> None:
        self.name, self.values, self.sizes = name, values, np.abs(values)

    @cached_property
    def mean_size(self) -> float:
        return self.sizes.sum() / max(np.count_nonzero(self.sizes), 1)

    @cached_property
    def step(self) -> float:
        """That of its last decimal."""
        some = self.values[:: len(self.values) // 500 + 1]
        steps = (10.0**-digits for digits in range(7))
        fits = (one for one in steps if np.abs(some / one - np.round(some / one)).max() < 1e-4 and some.any())
        return max(next(fits, 1e-6 * self.mean_size), 1e-12 * self.mean_size)

    def chance(self, row: int, parts: np.ndarray, multiple: int, density: float = 0) -> float:
        """That the row would come as near to the sum of these by accident."""
        total, values = self.values[row] * multiple, self.values[parts]
        values = values[values != 0]
        error = abs(values.sum() - total)
        # Each part may have been rounded.
        if not total or len(values) < 2 * multiple or error > self.step * len(values) ** 0.5:
            return 1
        # Multiples of one price, and values that are all alike, add up to each other readily.
        grain = self.step * np.gcd.reduce(np.round(np.r_[values, total] / self.step).astype(np.int64))
        spread = 2.5 * values.std() * len(values) ** 0.5
        return min(1, (2 * error + max(grain, self.step)) * max(density, 1 / spread)) if spread else 1


class SumFinder:
    """`keys` hold a small whole number for each row's group. `odd` rows may stand between groups."""

    def __init__(self, columns: list[Summands], keys: list[np.ndarray], odd: np.ndarray) -> None:
        count = len(columns[0].values)
        self._columns, self._keys = columns, keys
        self._key_sums: dict[str, list[np.ndarray]] = {}
        self._breaks = np.zeros(count + 1, bool)  # Before each row, and after the last.
        self._breaks[np.r_[0, odd, odd + 1, count]] = True
        self._running = np.cumsum([np.r_[0, one.values[:LONGEST_RUN]] for one in columns], axis=1)
        for changes in (key[1:] != key[:-1] for key in keys):
            if 2 * np.count_nonzero(changes) < len(changes):
                self._breaks[1:-1] |= changes

    def totals_among(self, rows: np.ndarray, least_odds: float) -> list[Match]:
        """Totals are large, so the largest of these rows are tried, in the columns where they stand out most."""
        is_all = len(rows) == len(self._breaks) - 1
        sizes = [
            (one, one.sizes if is_all else one.sizes[rows]) for one in self._columns if one.mean_size and len(rows)
        ]
        for column, own in sorted(sizes, key=lambda pair: -pair[1].max() / pair[0].mean_size)[:LEADING_COLUMNS]:
            largest = np.argpartition(own, -min(len(own), MOST_SUSPECTS))[-MOST_SUSPECTS:]
            matches, log_odds = self._weigh(column, rows[largest[np.argsort(-own[largest], kind="stable")]])
            if log_odds > np.log(least_odds):
                return sorted(matches, key=lambda match: match.row)
        return []

    def totals_between(self, marked: np.ndarray, least_odds: float) -> list[Match]:
        """Whether the first of these rows add up the rows between them. With so few sums to try, small numbers tell."""
        marked = marked[:MOST_SUSPECTS][marked[:MOST_SUSPECTS] < LONGEST_RUN]
        if len(marked) < 3:
            return []
        running = self._running
        sides = (marked, np.r_[0, marked[:-1] + 1], marked), (marked[:-1], marked[:-1] + 1, marked[1:])
        for rows, starts, ends in sides:
            totals = running[:, rows + 1] - running[:, rows]
            are_equal = np.isclose(running[:, ends] - running[:, starts], totals, rtol=1e-6, atol=0)
            for at in np.flatnonzero(are_equal.mean(axis=1) >= 0.75):
                column = self._columns[at]
                runs = zip(rows, map(np.arange, starts, ends), strict=True)
                tried = (Match(column.chance(row, parts, 1), row, column.name, parts) for row, parts in runs)
                matches = [match for match in tried if match.chance < 1]
                if 2 * len(matches) > len(rows) and np.prod([match.chance for match in matches]) < 1 / least_odds:
                    return matches
        return []

    def _weigh(self, column: Summands, suspects: np.ndarray) -> tuple[list[Match], float]:
        """The likelihood ratio of "half of these are totals" to "none is", at its highest."""
        breaks, values = self._breaks.copy(), column.values[suspects]
        fences = suspects[: len(column.values) // 4]
        breaks[fences] = breaks[fences + 1] = True
        matches: list[Match] = []
        log_odds, highest, misses = 0.0, 0.0, 0
        for row, value in zip(suspects, values, strict=True):
            match = min(self._matches(column, row, breaks), key=lambda one: one.chance, default=None) if value else None
            # A value that recurs, such as the price of a bundle, is no sum of its neighbours.
            chance = max(match.chance, (np.count_nonzero(values == value) - 1) / 8) if match else 1
            if match and chance < UNLIKELY:
                matches, misses = [*matches, match], 0
            elif (misses := misses + 1) == MOST_MISSES:
                break
            log_odds += np.log(0.5 if misses else 0.5 + 0.5 / chance)
            highest = max(highest, log_odds)
        return matches, highest

    def _matches(self, column: Summands, row: int, breaks: np.ndarray) -> Iterator[Match]:
        total = column.values[row]
        above = np.arange(row - 1, max(row - LONGEST_RUN, 0) - 1, -1)
        below = np.arange(row + 1, min(row + LONGEST_RUN, len(column.values)))
        runs = np.concatenate([np.cumsum(column.values[above]), np.cumsum(column.values[below])])
        whole_runs = np.flatnonzero(np.concatenate([breaks[above], breaks[below + 1]]))
        groups = self._sums_by_key(column, row)

        def run(at: int) -> np.ndarray:
            return above[: at + 1] if at < len(above) else below[: at - len(above) + 1]

        def group(at: int) -> np.ndarray:
            for key, sums in zip(self._keys, groups, strict=False):
                if at < len(sums):
                    return np.setdiff1d(np.flatnonzero(key == at), row, assume_unique=True)
                at -= len(sums)
            return np.delete(np.arange(len(column.values)), row)

        tried = [(runs, run), (runs[whole_runs], lambda at: run(int(whole_runs[at]))), (np.concatenate(groups), group)]
        for sums, parts_at in (one for one in tried if len(one[0])):
            for multiple, tries in TRIES.items():
                errors = np.abs(sums - multiple * total)
                nearest = int(errors.argmin())
                if errors[nearest] > min(100 * column.step, abs(total) * UNLIKELY / tries):
                    continue
                parts, density = parts_at(nearest), np.count_nonzero(errors <= abs(total) / 2) / abs(total)
                if (chance := column.chance(row, parts, multiple, density)) < 1:
                    yield Match(chance * tries * self._others(column, row, parts, multiple), row, column.name, parts)

    def _sums_by_key(self, column: Summands, row: int) -> list[np.ndarray]:
        """Without this row. The last is the sum of all."""
        if column.name not in self._key_sums:
            sums = [np.bincount(key, column.values) for key in self._keys]
            self._key_sums[column.name] = [*sums, column.values.sum(keepdims=True)]
        sums = [one.copy() for one in self._key_sums[column.name]]
        for one, own in zip(sums, [*(key[row] for key in self._keys), 0], strict=True):
            one[own] -= column.values[row]
        return sums

    def _others(self, leading: Summands, row: int, parts: np.ndarray, multiple: int) -> float:
        """The chance of the matches in other columns. One that is in proportion, as a tax is, tells nothing new."""
        chance, counted = 1.0, [leading.values[parts]]
        for column in self._columns:
            own = 1 if len(counted) > FURTHER_COLUMNS or column is leading else column.chance(row, parts, multiple)
            if own < 1 and not any(_are_proportional(column.values[parts], other) for other in counted):
                chance, counted = chance * own, [*counted, column.values[parts]]
        return chance


def _are_proportional(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(abs(one @ other) > 0.9999 * np.linalg.norm(one) * np.linalg.norm(other))
