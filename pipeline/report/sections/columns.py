"""Each column's type, missing values and drift, and all that was left out."""

from collections import defaultdict

from tfx_linear.data.names import counted, listed, quoted
from tfx_linear.data.schema.layout import Column
from tfx_linear.data.shards import parts, sampled_rows
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, Listing, PageSection, heads

MOST_COLUMNS = 200
SAMPLE_ROWS = 5000


def section(facts: Facts, notices: list[str]) -> PageSection:
    lines = _left_out(facts, notices)
    notes = [Listing("Left out, and other notes", lines)] if lines else []
    files = [file.name for file in facts.ingested.files]
    source = listed(files) if len(files) <= 4 else f"{len(files):,} files, {quoted(files[0])} to {quoted(files[-1])}"
    lead = f"{counted(facts.rows('train') + facts.rows('test'), 'row')} from {source}."
    return PageSection("Data", [_table(facts), *notes], lead + " No column was left out." * (not facts.layout.ignored))


def _shown(facts: Facts) -> list[Column]:
    """By influence. Of too many, half the places go to those that drifted most."""
    sizes = facts.influence.by_column
    ranked = sorted(facts.layout.features, key=lambda column: -sizes.get(column.name, 0))
    drifted = set(sorted(facts.drift, key=lambda name: -facts.drift[name])[: MOST_COLUMNS // 2])
    kept = {column.name for column in sorted(ranked, key=lambda column: column.name not in drifted)[:MOST_COLUMNS]}
    return [column for column in ranked if column.name in kept]


def _table(facts: Facts) -> DataTable:
    shown, label = _shown(facts), facts.layout.label
    profiles, sizes = _profiles(facts, shown), facts.influence.by_column
    # A kernel mixes the columns, and its part of the score cannot be shared out among them.
    largest = 0 if facts.model.encoding.kernel else max(sizes.values(), default=0)
    rows = []
    for column in (label, *shown):
        holds, missing = profiles[column.name]
        kind = f"label, {column.type}" if column is label else column.type
        row = [Cell(wording.name(column.name), f"{kind}: {holds}", "words")]
        row += [Cell(wording.ABSENT if missing is None else wording.percent(missing), style="quiet" * (not missing))]
        row += [Cell(wording.metric("drift", facts.drift.get(column.name)))] * bool(facts.drift)
        row += [Cell() if column is label else Cell(bar=Bar.of(sizes.get(column.name, 0), largest))] * bool(largest)
        rows.append(row)
    header = heads("Column", "Missing", *["Drift"] * bool(facts.drift))
    header += [Cell("Influence", style="words")] * bool(largest)
    return DataTable("Columns", _note(facts, len(shown), bool(largest)), header, rows, wide=True, unfolded=12)


def _note(facts: Facts, shown: int, has_influence: bool) -> str:
    count = len(facts.layout.features)
    note = "As found in the training rows."
    note += " Influence is how widely a column's part of the score varies." * has_influence
    if facts.drift:
        note += (
            " Drift sets the new files against the live model's data, from 0 to 1: the Jensen-Shannon divergence of"
            " a number, or the largest change in the share of a category's value."
        )
    else:
        note += " Drift is measured when there are new files and a live model to compare them with."
    return note + f" These are {shown} of {count:,} features." * (shown < count)


def _profiles(facts: Facts, shown: list[Column]) -> dict[str, tuple[str, float | None]]:
    """What each column holds, and its share of missing values."""
    encoding, label = facts.model.encoding, facts.layout.label.name
    profiles = {c.name: (" × ".join(map(str, c.shape)), 0.0) for c in shown if c.type == "image"}
    for number in encoding.numbers:
        profiles[number.column] = _range(number.quantiles, is_date=number.name != number.column), number.missing
    for factor in encoding.categories:
        missing = sum(count for level, count in zip(factor.levels, factor.counts, strict=True) if not level)
        level = wording.commonest_level(factor)
        holds = counted(len(factor.levels) - bool(missing), "value") + f", most often {quoted(level)}" * bool(level)
        profiles[factor.column] = holds, missing / encoding.rows
    if texts := [column.name for column in shown if column.type == "text"]:
        sample = sampled_rows(parts(facts.ingested.files, "train"), SAMPLE_ROWS, texts)
        words = {text.column: len(text.words) for text in encoding.texts}
        profiles |= {name: (counted(words[name], "word"), sample[name].null_count / len(sample)) for name in texts}
    holds = _range(encoding.label.quantiles, is_date=False) if encoding.label else listed(facts.classes)
    return profiles | {label: (holds, None)}


def _range(quantiles: list[float], is_date: bool) -> str:
    if not quantiles:
        return "no values"
    low, median, high = (
        wording.date(value)[:10] if is_date else wording.number(value)
        for value in (quantiles[0], quantiles[len(quantiles) // 2], quantiles[-1])
    )
    return f"{low} to {high}, median {median}"


def _left_out(facts: Facts, notices: list[str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in facts.layout.ignored.items():
        by_reason[reason].append(name)
    # The run's notices name only the first few ignored columns, and the fit's stand beside the coefficients.
    said = tuple(f"left out {listed(names)}" for names in by_reason.values())
    others = [notice for notice in notices if not notice.startswith(said) and notice not in facts.training.notices]
    ignored = [f"left out {listed(names, 40)}: {reason}" for reason, names in by_reason.items()]
    return wording.bounded([*ignored, *others])
