"""`run`: the pipeline, unless these inputs already have a verdict."""

import os
import signal
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

import psutil

from tfx_linear.data.sources.files import PASSED_OVER, passed_over
from tfx_linear.data.sources.provenance import former_sources, needs_copies, source_paths
from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.pipeline import head_start
from tfx_linear.pipeline.console import Console, importing_quickly
from tfx_linear.spec import Spec, UserError
from tfx_linear.spec.errors import INTERRUPTED, Failure, as_user_error
from tfx_linear.store import Output, Record, fingerprint
from tfx_linear.store.copies import Copies
from tfx_linear.store.output import check_flags
from tfx_linear.store.readers import Readers, readers_of

EXIT_CODES = {"pushed": 0, "passed": 0, "unchanged": 0, "invalid_data": 3, "rejected": 4}


@dataclass
class Outcome:
    status: str
    exit_code: int
    reasons: list[str]
    facts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_error(cls, error: UserError) -> "Outcome":
        return cls(error.status, error.exit_code, error.reasons)


def run_pipeline(
    spec: Spec,
    orchestrator: str,
    force: bool,
    accept_data: bool,
    console: Console,
    finish: Callable[[Outcome], NoReturn],
    no_push: bool = False,
) -> Outcome:
    check_flags(force, no_push)
    output, snapshot = Output.of(spec), Snapshot.of(spec)
    copies = Copies(output)
    with ExitStack() as held:
        if needs_copies(spec.data):  # Otherwise a wrong path is found before any folder is made.
            held.enter_context(output.hold())
        with console.showing_progress("running the query" if spec.data.sql else "looking at the files"):
            inputs = fingerprint(spec, [digest for _, digest in snapshot.digests()])
        held.enter_context(output.hold())
        held.enter_context(snapshot.held())
        readers = copies.follow(source_paths(spec.data), former_sources(spec.data))
        verdict = output.standing_verdict(inputs, force, accept_data)
        if verdict and not no_push:
            return _with_fresh_notices(_repeat(verdict, output, console), spec, console)
        number = output.next_run()
        _end_on_signals(output, finish)
        with copies.made_for(readers):
            console.divert_libraries(output.log(number))
        failure = None
        try:
            if not no_push and head_start.pays(spec):
                with (
                    console.showing_progress("reading the files"),
                    head_start.reading_ahead(spec, accept_data, inputs, readers),
                ):
                    _import_tfx()
            with console.showing_progress():
                _launch(spec, orchestrator, force, accept_data, no_push)
        except Exception as error:
            with suppress(OSError):  # The disk may be full.
                traceback.print_exc()
            failure = as_user_error(error)
        _report_early_stop(spec, output, number, readers)
        return _outcome(output, number, failure)


def _import_tfx() -> None:
    with importing_quickly():
        import_module("tfx_linear.pipeline.graph")
        import_module("tfx.orchestration.local.local_dag_runner")


def _launch(spec: Spec, orchestrator: str, force: bool, accept_data: bool, no_push: bool) -> None:
    _import_tfx()
    from tfx.orchestration.beam.beam_dag_runner import BeamDagRunner
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner

    from tfx_linear.pipeline.graph import build_pipeline

    runner = BeamDagRunner() if orchestrator == "beam" else LocalDagRunner()
    runner.run(build_pipeline(spec, force, accept_data, no_push))


def _report_early_stop(spec: Spec, output: Output, number: int, readers: Readers) -> None:
    """Invalid data or a diverged fit ends the pipeline before its Reporter."""
    if output.history.latest_run() != number or output.report(number).exists():
        return
    if output.history.read(number).status in ("invalid_data", "rejected"):
        from tfx_linear.pipeline.report.page import write_report  # Late, because it loads SciPy and Jinja.

        readers &= readers_of(source_paths(spec.data), output.folder)
        with suppress(OSError), Copies(output).made_for(readers):  # The verdict stands without its page.
            write_report(spec, number, None)


def _repeat(verdict: Record, output: Output, console: Console) -> Outcome:
    console.line(f"unchanged  the inputs are those of run {verdict.run}")
    if verdict.status != "pushed":
        return Outcome(verdict.status, EXIT_CODES[verdict.status], verdict.reasons, _facts(verdict, output))
    live = output.versions.live()
    assert live is not None
    # After a rollback, the live model is not the one that these inputs gave. Its own run tells most of it.
    origin = output.versions.card(live).get("version") or live
    matches = (record for record in output.history.newest_first() if record.version in (origin, live))
    record = max(matches, key=lambda record: bool(record.rows), default=verdict)
    return Outcome("unchanged", 0, [], _facts(record.model_copy(update={"version": live, "seconds": {}}), output))


def _with_fresh_notices(outcome: Outcome, spec: Spec, console: Console) -> Outcome:
    """A file that is not read is no change of the inputs, and may still be today's data."""
    fresh = passed_over(spec.data)
    for notice in fresh:
        console.line(f"note       {notice}")
    outcome.facts["notices"] = fresh + [one for one in outcome.facts["notices"] if not one.startswith(PASSED_OVER)]
    return outcome


def _outcome(output: Output, number: int, failure: UserError | None) -> Outcome:
    record = output.history.read(number) if output.history.latest_run() == number else None
    if record and record.status in EXIT_CODES and (not failure or failure.exit_code == 1):
        # The verdict stands even if something after it failed, because a pushed model is being served.
        late = [f"After the verdict: {failure}"] if failure else []
        outcome = Outcome(record.status, EXIT_CODES[record.status], record.reasons + late)
    else:
        # TFX only logs it when it cannot resolve a component's inputs.
        outcome = Outcome.of_error(failure or Failure("The pipeline ended without a verdict."))
    if outcome.exit_code == 1:
        outcome.reasons = [*outcome.reasons, f"The log is {output.log(number)}"]
    outcome.facts = _facts(record, output) if record else {}
    return outcome


def _facts(record: Record, output: Output) -> dict[str, Any]:
    report, model = output.report(record.run), output.model(record)
    return {
        "version": record.version,
        "model": str(model) if model else None,
        "report": str(report) if report.exists() else None,
        **record.model_dump(include={"rows", "metrics", "fit", "seconds", "notices"}),
    }


def _end_on_signals(output: Output, finish: Callable[[Outcome], NoReturn]) -> None:
    """All that a run writes survives a kill, so it ends on the spot, without waiting for Beam's threads."""

    def end(number: int, _: FrameType | None) -> None:
        for child in psutil.Process(os.getpid()).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        output.settle_history()
        finish(Outcome("error", 128 + number, [INTERRUPTED]))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
