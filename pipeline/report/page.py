"""One self-contained HTML file per run."""

from pathlib import Path

import jinja2

from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing import plot
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.headline import headline, key_figures, subject
from tfx_linear.pipeline.report.panels import Listing, PageSection
from tfx_linear.pipeline.report.sections import (
    classes,
    columns,
    geometry,
    history,
    images,
    learning,
    lift,
    metrics,
    request,
    residuals,
    settings,
    slices,
)
from tfx_linear.pipeline.report.sections.effects.section import effects_section
from tfx_linear.pipeline.report.threshold import decision_rule
from tfx_linear.spec import Spec
from tfx_linear.store import Output
from tfx_linear.store.copies import Copies
from tfx_linear.store.files import write_atomically

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["canvas"] = f"0 0 {plot.WIDTH} {plot.HEIGHT}"


def write_report(spec: Spec, run: int, facts: Facts | None) -> Path:
    """A run that stopped before its evaluation has no facts. Its page has the verdict, reasons and history."""
    output = Output.of(spec)
    record = output.history.read(run)
    records, live = history.records_up_to(output.history, run), facts and facts.live
    past = [settings.section(records, live.card.run if live else None), history.section(records)]
    notes = [Listing("From reading the data", wording.bounded(record.notices))] if record.notices else []
    sections = _sections(facts, record.notices, past) if facts else [PageSection("Notes", notes), *past]
    page = TEMPLATES.get_template("page.html").render(
        name=wording.name(spec.name),
        record=record,
        headline=headline(spec, record, (facts and facts.version) or output.versions.live(), facts),
        subject=facts and subject(facts),
        rule=facts and decision_rule(facts),
        figures=facts and key_figures(facts),
        warning=facts.evaluation.leak if facts else None,
        sections=[section for section in sections if section.panels],
    )
    mode = Copies(output).report_mode(history.LISTED_RUNS)
    write_atomically(output.report(run), page.encode(errors="replace"), mode)  # A path need not be valid Unicode.
    return output.report(run)


def _sections(facts: Facts, notices: list[str], past: list[PageSection]) -> list[PageSection]:
    return [
        metrics.section(facts),
        slices.section(facts),
        images.section(facts) if facts.model.encoding.pixels else geometry.section(facts),
        effects_section(facts),
        lift.section(facts),
        classes.section(facts) if facts.classes else residuals.section(facts),
        columns.section(facts, notices),
        *past,
        learning.section(facts),
        request.section(facts),
    ]
