"""All that is measured of typed rows: the summary that terms learn from, and what TFDV's protos need beside it.

Each shard is measured once, in pieces that are cached. The figures of a file or a split are sums of those.
"""

import math
import operator
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, batched, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from tfx_linear.data.hashing import distinct, mix
from tfx_linear.data.parsing.cells import as_counter, count_texts
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.shards import Part, content_name
from tfx_linear.data.threads import in_threads
from tfx_linear.features.summary import Summary, names_of, summarise
from tfx_linear.store.cache import Cache, are_intact, cache_key, load, save

# The sizes of TFDV's own sketches.
COMMONEST, HASHES = 1024, 16_384
# Larger pieces make the cache smaller, as each has a sample of rows. More spread a shard over more workers.
PIECE_GROUPS, MOST_PIECES = 4, 16


@dataclass(frozen=True)
class ValueSketch:
    """A string column in bounded space. All figures are exact while it has at most `COMMONEST` values."""

    count: int
    size: int  # In bytes.
    commonest: Counter[str]  # Misra and Gries's: each true count is at most `error` higher.
    error: int
    hashes: np.ndarray  # The lowest of the distinct values'.

    @classmethod
    def of(cls, texts: pa.Array, counts: np.ndarray) -> "ValueSketch":
        encoded = texts.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
        hashes = distinct(mix(np.fromiter(map(zlib.crc32, encoded), np.uint64)))
        size, top = counts @ np.fromiter(map(len, encoded), int), np.argsort(-counts, kind="stable")[: COMMONEST + 1]
        return cls._cut(int(counts.sum()), int(size), as_counter(texts.take(top), counts[top]), 0, hashes)

    @classmethod
    def _cut(cls, count: int, size: int, commonest: Counter[str], error: int, hashes: np.ndarray) -> "ValueSketch":
        if len(commonest) > COMMONEST:
            *kept, (_, floor) = commonest.most_common(COMMONEST + 1)
            commonest, error = Counter({value: times - floor for value, times in kept}), error + floor
        return cls(count, size, commonest, error, hashes[:HASHES].copy())

    def __add__(self, other: "ValueSketch") -> "ValueSketch":
        commonest, hashes = self.commonest.copy(), distinct(np.r_[self.hashes, other.hashes])
        commonest.update(other.commonest)
        return self._cut(self.count + other.count, self.size + other.size, commonest, self.error + other.error, hashes)

    @property
    def distinct(self) -> int:
        if len(self.hashes) < HASHES:
            return max(len(self.hashes), len(self.commonest))
        return min(round((HASHES - 1) * 2**64 / int(self.hashes[-1])), self.count)


@dataclass(frozen=True)
class TableStatistics:
    summary: Summary
    unweighted: Summary | None  # By `unweighted_layout`.
    sketches: dict[str, ValueSketch]  # Of the string columns whose values the summary does not count.
    pixel_counts: np.ndarray  # By value, from 0 to 255.

    @classmethod
    def of(cls, batch: pa.RecordBatch, keys: np.ndarray, layout: Layout) -> "TableStatistics":
        summary, numbers = summarise(batch, keys, layout, with_pixels=True), unweighted_layout(layout)
        carried = [column.name for column in layout.carried if column.type != "number"]
        strings = [*names_of(layout, "date"), *names_of(layout, "text"), *carried]
        images = [np.bincount(batch[name].flatten().to_numpy(), minlength=256) for name in names_of(layout, "image")]
        return cls(
            summary,
            summarise(batch, keys, numbers) if numbers else None,
            {name: ValueSketch.of(*count_texts(batch[name])) for name in strings},
            sum(images, np.zeros(256, int)),
        )

    def __add__(self, other: "TableStatistics") -> "TableStatistics":
        return TableStatistics(
            self.summary + other.summary,
            self.unweighted + other.unweighted if self.unweighted and other.unweighted else None,
            {name: sketch + other.sketches[name] for name, sketch in self.sketches.items()},
            self.pixel_counts + other.pixel_counts,
        )


def unweighted_layout(layout: Layout) -> Layout | None:
    """TFDV counts each row once, and in every stored column. None where the summary does so for the numbers."""
    if not layout.weight_columns() and all(column.type != "number" for column in layout.carried):
        return None
    numbers = [column for column in layout.stored_columns() if column.type == "number" and column != layout.label]
    return layout.model_copy(update={"features": numbers, "weight": None, "exposure": None})


def summarise_part(part: Part, layout: Layout) -> Summary:
    return summarise(part.rows(), part.ids().row, layout)


@dataclass(frozen=True)
class Piece:
    parts: Sequence[Part]
    entry: Path


@dataclass(frozen=True)
class StoredStatistics:
    cache: Cache
    layout: Layout

    def update(
        self, splits: Sequence[Sequence[Part]], map_pieces: Callable[..., Iterable[int]] = in_threads
    ) -> list[TableStatistics]:
        """The total of each split's parts. The cache is left with those totals and their pieces, and no others."""
        pieces = {piece.entry: piece for parts in splits for piece in self._pieces(parts)}
        if missing := [piece for piece in pieces.values() if not are_intact(piece.entry)]:
            list(map_pieces(self._measure_and_save, missing))
        totals = list(map(self.total, splits))
        for parts, total in zip(splits, totals, strict=True):
            if not are_intact(entry := self.cache.keep(self._sums(self._pieces(parts))[-1])):
                save(entry, total)
        self.cache.prune()
        return totals

    def measure(self, parts: Iterable[Part]) -> None:
        """Ahead of `update`, which then finds their pieces in the cache."""
        for piece in self._pieces(parts):
            self._measure_and_save(piece)

    def stored_total(self, parts: Iterable[Part]) -> TableStatistics | None:
        return load(self._sums(self._pieces(parts))[-1])

    def total(self, parts: Iterable[Part]) -> TableStatistics:
        """It starts from the longest sum in the cache, and measures what the cache lacks. It writes nothing."""
        pieces = self._pieces(parts)
        sums = self._sums(pieces)
        known = next((index for index in range(len(sums) - 1, 0, -1) if are_intact(sums[index])), 0)
        rest = (load(piece.entry) or self._measure(piece) for piece in pieces[known + 1 :])
        return reduce(operator.add, rest, load(sums[known]) or self._measure(pieces[0]))

    def _pieces(self, parts: Iterable[Part]) -> list[Piece]:
        pieces = []
        for shard, found in groupby(parts, lambda part: part.shard):
            for its in batched(every := list(found), max(PIECE_GROUPS, math.ceil(len(every) / MOST_PIECES))):
                rows = [(part.group, part.start, part.stop) for part in its]
                pieces.append(Piece(its, self.cache.entry("sketch", self._columns_key, content_name(shard), rows)))
        return pieces

    def _sums(self, pieces: Sequence[Piece]) -> list[Path]:
        """Where the first piece lies, then the sum of the first two, and so on."""
        entries = (piece.entry for piece in pieces)
        return list(accumulate(entries, lambda known, more: more.with_name(f"{cache_key(known.stem, more.stem)}.sum")))

    @cached_property
    def _columns_key(self) -> str:
        return cache_key(self.layout.features, self.layout.label, self.layout.weight_columns(), self.layout.carried)

    def _measure(self, piece: Piece) -> TableStatistics:
        return reduce(operator.add, (TableStatistics.of(one.rows(), one.ids().row, self.layout) for one in piece.parts))

    def _measure_and_save(self, piece: Piece) -> int:
        save(piece.entry, measured := self._measure(piece))
        return measured.summary.rows
