"""The run's settings, and how they differ from those of the run before and of the live model."""

from tfx_linear.data.names import shorten
from tfx_linear.data.schema.personal import masked
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.panels import Cell, DataTable, Listing, PageSection, Panel
from tfx_linear.spec.settings import as_yaml
from tfx_linear.store import Record
from tfx_linear.store.history import changes

_LONGEST_VALUE = 600


def section(records: list[Record], live_run: int | None) -> PageSection:
    """`records` are newest first, from this run."""
    record, *earlier = records
    if not record.settings:
        return PageSection("Settings")
    known = [one for one in earlier if one.settings]
    others = [(one, "the run before") for one in known[:1]]
    others += [(one, "the live model's") for one in known[1:] if one.run == live_run]
    panels: list[Panel] = [
        Listing(f"Changed from run {other.run}, {role}", wording.bounded(lines), is_literal=True)
        for other, role in others
        if (lines := changes(record, other))
    ]
    lead = f"They are those of run {known[0].run}." if known and not changes(record, known[0]) else ""
    return PageSection("Settings", [*panels, _table(record)], lead)


def _table(record: Record) -> DataTable:
    rows = [
        [Cell(key, style="words term"), Cell(shorten(masked(as_yaml(value)), _LONGEST_VALUE), style="words")]
        for key, value in record.settings.items()
    ]
    header = [Cell("Key", style="words"), Cell("Value", style="words")]
    return DataTable("Of this run", "Other keys have their defaults. Paths are left out.", header, rows, True, "keys")
