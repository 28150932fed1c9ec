"""From the summary of the training rows to their encoding."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tfx_linear.data.names import Names
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.schema.personal import without_strays
from tfx_linear.features.dates import PART_LEVELS
from tfx_linear.features.encoding import Encoding, Factor, Kernel, Number, Slot, Text
from tfx_linear.features.summary import Summary, measured_columns, names_of
from tfx_linear.features.text import fold_all
from tfx_linear.spec import FeaturesSpec, InputError, did_you_mean

QUANTILES = 101
MAX_WORDS = 100_000
MAX_CROSS_TERMS = 1_000_000
# In a cross, a number with at most this many values has a level for each, and any other gets ten buckets.
MAX_NUMBER_LEVELS = 60
CROSS_BUCKETS = 10
# In total variances of the numbers. At a height of 1, the small penalty that the kernel needs lets those overfit.
KERNEL_HEIGHT = 10


def learn_encoding(summary: Summary, layout: Layout, features: FeaturesSpec, seed: int = 0) -> Encoding:
    measured = measured_columns(layout)
    date_names = names_of(layout, "date")
    numbers = [
        _number(summary, index, name, name in date_names, features.scale == "standard")
        for index, name in enumerate(measured)
    ]
    label = None if layout.classes else numbers.pop()
    samples = {name: values[~np.isnan(values)] for name, values in zip(measured, summary.sample.T, strict=True)}
    buckets = {Names(measured).find(name) or name: count for name, count in features.buckets.items()}
    named = {*summary.values} if features.use else {*layout.origin.choices.derived}
    factors = [
        *(_category(name, counts, name in named) for name, counts in summary.values.items()),
        *(part for name in date_names for part in _date_parts(name, samples[name])),
        *(_buckets(name, samples[name], count) for name, count in buckets.items()),
    ]
    gappy = {number.column for number in numbers if number.missing}
    factors = [_with_gaps(factor, gappy) for factor in factors]
    crossable = {name: samples[name] for name in names_of(layout, "number")}
    crosses = [_cross(names, factors, crossable, gappy) for names in dict.fromkeys(map(tuple, features.crosses))]
    return Encoding(
        layout=layout,
        rows=summary.rows,
        numbers=numbers,
        slots=[*(Slot(factors=[factor]) for factor in factors), *crosses],
        texts=[_text(name, counts) for name, counts in summary.words.items()],
        kernel=_kernel(summary, numbers, features, seed),
        has_unique_terms=True,
        label=label,
        class_counts=summary.classes,
    )


def _number(summary: Summary, index: int, column: str, is_date: bool, standardise: bool) -> Number:
    moments, sample = summary.numbers, summary.sample[:, index]
    count, low, high = moments.count[index], moments.low[index], moments.high[index]
    varies = low < high
    # Rounding in the sums must not give a constant column a spread.
    mean = low if low == high else moments.mean[index]
    spread = np.sqrt(moments.variance[index]) if varies else 1.0
    if not np.isfinite(spread):
        raise InputError(f'Column "{column}" holds numbers too large to square, up to {max(-low, high):g}.')
    sample = np.sort(sample[~np.isnan(sample)])
    ranks = np.linspace(0, len(sample) - 1, QUANTILES)[1:-1].round().astype(int)
    scaled = standardise or is_date
    return Number(
        column=column,
        name=f"{column}.trend" if is_date else column,
        mean=mean,
        centre=mean if scaled else 0,
        scale=spread if scaled and spread > 0 else 1,
        missing=1 - count / summary.rows,
        quantiles=[low, *sample[ranks], high] if len(sample) else [],
    )


def _category(column: str, counts: Counter[str], is_named: bool) -> Factor:
    """Spellings of one value are merged under the commonest. Levels are sorted, so the first is R's reference."""
    spellings = sorted(
        counts if is_named else without_strays(column, counts), key=lambda value: (-counts[value], value)
    )
    shown: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for spelling, folded in zip(spellings, fold_all(spellings), strict=True):
        shown.setdefault(folded, spelling)
        totals[folded] += counts[spelling]
    order = sorted(shown, key=lambda folded: (not folded, folded))
    levels = [shown[folded] for folded in order]
    return Factor(kind="category", column=column, name=column, levels=levels, counts=[totals[key] for key in order])


def _date_parts(column: str, days: np.ndarray) -> list[Factor]:
    has_time = bool(np.any(days % 1))
    return [
        Factor.model_validate({"kind": part, "column": column, "name": f"{column}.{part}", "levels": levels})
        for part, levels in PART_LEVELS.items()
        if part != "hour" or has_time
    ]


def _buckets(column: str, values: np.ndarray, count: int) -> Factor:
    edges = np.empty(0)
    if len(values):
        # A value that fills a bucket alone, such as a gain of 0, gets just one. The other rows share the rest.
        distinct, times = np.unique(values, return_counts=True)
        heavy = times >= len(values) / count
        light = values[~np.isin(values, distinct[heavy])]
        shares = np.linspace(0, 1, max(count - int(heavy.sum()), 1) + 1)[1:-1]
        cuts = np.quantile(light, shares, method="higher") if len(light) else []
        edges = np.unique(np.concatenate([cuts, distinct[heavy], distinct[1:][heavy[:-1]]]))
        edges = edges[edges > distinct[0]]
    bounds = ["-inf", *map(_shortest, edges), "inf"]
    levels = [f"[{low}, {high})" for low, high in pairwise(bounds)]
    return Factor(kind="buckets", column=column, name=column, levels=levels, edges=edges.tolist())


def _number_levels(column: str, values: np.ndarray) -> Factor:
    distinct = np.unique(values)
    if not 0 < len(distinct) <= MAX_NUMBER_LEVELS:
        return _buckets(column, values, CROSS_BUCKETS)
    levels = [_shortest(value) for value in distinct]
    return Factor(kind="buckets", column=column, name=column, levels=levels, edges=distinct[1:].tolist())


def _with_gaps(factor: Factor, gappy: set[str]) -> Factor:
    """The graph gives a gap the index past the last bucket or part. Without a level there, that is the unseen."""
    return factor.model_copy(update={"levels": [*factor.levels, ""]}) if factor.column in gappy else factor


def _shortest(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _cross(names: Sequence[str], factors: list[Factor], numbers: dict[str, np.ndarray], gappy: set[str]) -> Slot:
    known = {factor.name: factor for factor in factors}
    names = [Names([*known, *numbers]).find(name) or name for name in names]
    for name in names:
        if name not in known and name not in numbers:
            raise InputError(
                f'features.crosses: "{name}" is not a category, a number or a part of a date among the features.'
                + did_you_mean(name, [*known, *numbers])
            )
    slot = Slot(factors=[known.get(name) or _with_gaps(_number_levels(name, numbers[name]), gappy) for name in names])
    if slot.size > MAX_CROSS_TERMS:
        raise InputError(f"features.crosses: {slot.name} has {slot.size:,} terms, and the limit is {MAX_CROSS_TERMS:,}")
    return slot


def _text(column: str, rows_per_word: Counter[str]) -> Text:
    # A word of one row teaches nothing, and may be somebody's name or number.
    shared = sorted((-rows, word) for word, rows in rows_per_word.items() if rows > 1)
    return Text(column=column, words=sorted(word for _, word in shared[:MAX_WORDS]))


def _kernel(summary: Summary, numbers: list[Number], features: FeaturesSpec, seed: int) -> Kernel | None:
    if not features.kernel:
        return None
    variance = sum(summary.numbers.variance[index] / number.scale**2 for index, number in enumerate(numbers))
    variance += summary.pixels.variance.sum() if summary.pixels else 0
    if not variance:
        raise InputError("features.kernel: needs a number column or an image that varies")
    gamma = 1 / variance if features.kernel.gamma == "auto" else features.kernel.gamma
    return Kernel(size=features.kernel.size, gamma=gamma, height=KERNEL_HEIGHT * variance, seed=seed)
