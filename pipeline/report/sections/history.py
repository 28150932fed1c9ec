"""This run among the earlier ones."""

from itertools import islice

from tfx_linear.checks.metrics.catalog import METRICS, headline_metrics
from tfx_linear.data.names import shorten
from tfx_linear.data.schema.personal import masked
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, GREY, ORANGE, RED, Plot
from tfx_linear.pipeline.report.panels import Cell, DataTable, PageSection
from tfx_linear.store import History, Record
from tfx_linear.store.history import changes

PLOTTED_RUNS = 400
LISTED_RUNS = 50

_SECOND = {"log_loss": "auc", "accuracy": "auc", "d2": "gini"}
_TONES = {"pushed": "good", "passed": "good", "rejected": "bad", "invalid_data": "bad", "error": "bad"}


def records_up_to(history: History, run: int) -> list[Record]:
    """Newest first."""
    return list(islice((record for record in history.newest_first() if record.run <= run), PLOTTED_RUNS))


def section(records: list[Record]) -> PageSection:
    latest = next((record.metrics for record in records if record.metrics), {})
    headline = "log_loss" if "log_loss" in latest else next(iter(headline_metrics(latest)), None)
    keys = [key for key in (headline, _SECOND.get(headline or "", "mae")) if key and key in latest]
    plots = [_plot(records[::-1], key) for key in keys if sum(key in r.metrics for r in records) > 1]
    return PageSection("History", [*plots, _table(records, headline)])


def _plot(records: list[Record], key: str) -> Plot:
    scores = {record.run: record.metrics[key] for record in records if key in record.metrics}
    name = METRICS[key].title
    # The range is at least 5% of the score, so that noise does not look like a trend.
    y = Axis.around(f"{name} on test rows", list(scores.values()), 0.95 * max(scores.values()))
    x = Axis.around("Run", list(scores), whole=True)
    plot = Plot(f"{name} over the runs", "Each run is measured on its own test rows.", x, y)
    served = [record.run for record in records if record.version and record.run in scores]
    plot.line(served, [scores[run] for run in served], BLUE, style="thin")
    for status, colour in (("pushed", BLUE), ("passed", ORANGE), ("rejected", RED), ("rolled_back", GREY)):
        runs = [record.run for record in records if record.status == status and record.run in scores]
        style = "dot small" if len(scores) > 60 and status == "pushed" else "dot solid"
        plot.dots(runs, [scores[run] for run in runs], colour, status.replace("_", " "), style)
    return plot


def _table(records: list[Record], key: str | None) -> DataTable:
    header = [Cell("Run", style="words"), Cell("Verdict", style="words"), Cell("Rows")]
    header += [Cell(METRICS[key].title)] if key else []
    rows = [
        [
            Cell(str(record.run), f"{record.started:%Y-%m-%d %H:%M}", "when"),
            _verdict(record, next((one for one in records[place + 1 :] if one.settings), None)),
            Cell(f"{sum(record.rows.values()):,}" if record.rows else wording.ABSENT),
            *([Cell(wording.metric(key, record.metrics.get(key)))] if key else []),
        ]
        for place, record in enumerate(records[:LISTED_RUNS])
    ]
    note = f"The latest {LISTED_RUNS}. The history command lists them all. " * (len(records) > LISTED_RUNS)
    return DataTable("Runs", f"{note}Times are UTC.", header, rows, wide=True, unfolded=8)


def _verdict(record: Record, before: Record | None) -> Cell:
    text = record.status.replace("_", " ") + (f" as version {record.version}" if record.version else "")
    text += " under --no-push" * record.no_push
    changed = "; ".join(changes(record, before))
    lines = [*record.reasons[:1], *[f"Changed {changed}"] * bool(changed)]
    return Cell(text, "\n".join(shorten(masked(line), 160) for line in lines), f"words {_TONES.get(record.status, '')}")
