"""Each column's type, missing values, stability and drift, and all that was left out."""

from collections import defaultdict

from tfx_linear.checks.metrics.stability import FEWEST_ROWS, MOVED, MOVED_FAR, Stability, stability
from tfx_linear.data.names import counted, listed, quoted
from tfx_linear.data.schema.layout import Column
from tfx_linear.data.shards import parts, sampled_rows
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, Listing, PageSection, heads

MOST_COLUMNS = 200
SAMPLE_ROWS = 5000
STABILITY_ROWS = 20_000

type Stabilities = dict[str, dict[str, Stability]]  # By the head of the table's column, and by feature.


def section(facts: Facts, notices: list[str]) -> PageSection:
    lines = _left_out(facts, notices)
    notes = [Listing("Left out, and other notes", lines)] if lines else []
    files = [file.name for file in facts.ingested.files]
    source = listed(files) if len(files) <= 4 else f"{len(files):,} files, {quoted(files[0])} to {quoted(files[-1])}"
    lead = f"{counted(facts.rows('train') + facts.rows('test'), 'row')} from {source}."
    lead += " No column was left out." * (not facts.layout.ignored)
    shown = _shown(facts)
    stabilities = _stabilities(facts, shown)
    return PageSection("Data", [_table(facts, shown, stabilities), *notes], lead + _moved(stabilities))


def _stabilities(facts: Facts, shown: list[Column]) -> Stabilities:
    files = facts.ingested.files
    names = [column.name for column in (facts.layout.label, *shown) if column.type not in ("text", "image")]
    sides = {"PSI, test": (facts.model, parts(files, "test"))} if facts.rows("test") >= FEWEST_ROWS else {}
    if live := facts.live:
        new = [file for file in files if file.digest not in live.card.files]
        sides["PSI, new files"] = live, parts(new, "train", "test")
    found = {
        head: stability(model.encoding, sampled_rows(rows, STABILITY_ROWS, names), facts.layout)
        for head, (model, rows) in sides.items()
        if rows
    }
    return {head: by_column for head, by_column in found.items() if by_column}


def _moved(stabilities: Stabilities) -> str:
    """Here, because the table may fold such a column away."""
    moved = {name: None for side in stabilities.values() for name, found in side.items() if found.exceeds(MOVED)}
    if not stabilities:
        return f" Population stability needs {FEWEST_ROWS} test rows."
    return (
        f" The population has moved in {listed(map(wording.name, moved))}."
        if moved
        else " By PSI, no column has moved."
    )


def _stability_cell(found: Stability | None) -> Cell:
    if not found:
        return Cell(wording.ABSENT)
    if found.exceeds(MOVED_FAR):
        return Cell(f"{found.index:.3f}", "moved far", "bad")
    return Cell(f"{found.index:.3f}", "moved", "forced") if found.exceeds(MOVED) else Cell(f"{found.index:.3f}")


def _shown(facts: Facts) -> list[Column]:
    """By influence. Of too many, half the places go to those that drifted most."""
    sizes = facts.influence.by_column
    ranked = sorted(facts.layout.features, key=lambda column: -sizes.get(column.name, 0))
    drifted = set(sorted(facts.drift, key=lambda name: -facts.drift[name])[: MOST_COLUMNS // 2])
    kept = {column.name for column in sorted(ranked, key=lambda column: column.name not in drifted)[:MOST_COLUMNS]}
    return [column for column in ranked if column.name in kept]


def _table(facts: Facts, shown: list[Column], stabilities: Stabilities) -> DataTable:
    label = facts.layout.label
    profiles, sizes = _profiles(facts, shown), facts.influence.by_column
    # A kernel mixes the columns, and its part of the score cannot be shared out among them.
    largest = 0 if facts.model.encoding.kernel else max(sizes.values(), default=0)
    rows = []
    for column in (label, *shown):
        holds, missing = profiles[column.name]
        kind = f"label, {column.type}" if column is label else column.type
        row = [Cell(wording.name(column.name), f"{kind}: {holds}", "words")]
        row += [Cell(wording.ABSENT if missing is None else wording.percent(missing), style="quiet" * (not missing))]
        row += [_stability_cell(side.get(column.name)) for side in stabilities.values()]
        row += [Cell(wording.metric("drift", facts.drift.get(column.name)))] * bool(facts.drift)
        row += [Cell() if column is label else Cell(bar=Bar.of(sizes.get(column.name, 0), largest))] * bool(largest)
        rows.append(row)
    header = heads("Column", "Missing", *stabilities, *["Drift"] * bool(facts.drift))
    header += [Cell("Influence", style="words")] * bool(largest)
    note = _note(facts, len(shown), bool(largest), stabilities)
    return DataTable("Columns", note, header, rows, wide=True, style="columns", unfolded=12)


def _note(facts: Facts, shown: int, has_influence: bool, stabilities: Stabilities) -> str:
    count = len(facts.layout.features)
    note = "As found in the training rows."
    note += " Influence is how widely a column's part of the score varies." * has_influence
    if stabilities:
        note += " PSI is the population stability index of the test rows against the training rows"
        note += ", and of the new files against the live model's" * ("PSI, new files" in stabilities)
        note += f". From {MOVED} a column has moved, and from {MOVED_FAR} far, unless so few rows give that by chance."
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
