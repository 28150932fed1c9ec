"""The first component of a run."""

import time
from pathlib import Path

from tfx_linear.components.run import RUN_FILE, Run, say
from tfx_linear.components.step import LiveModel, Step, StepComponent, StepExecutor
from tfx_linear.data.sources.provenance import former_sources, source_paths
from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.serving.saved_model.scorer import shared_scorer
from tfx_linear.spec import InputError, InvalidData, Spec, SpecSource, load_spec
from tfx_linear.spec.settings import settings_of
from tfx_linear.store import Output, fingerprint
from tfx_linear.store.copies import Copies
from tfx_linear.store.output import check_flags


class LiveModelExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        started = time.perf_counter()
        spec = step.section("spec", Spec)
        force, accept_data, no_push = (bool(step.parameters[name]) for name in ("force", "accept_data", "no_push"))
        output, artifact = Output.of(spec), step.outputs["live"]
        copies = Copies(output)
        with output.hold():
            readers = copies.follow(source_paths(spec.data), former_sources(spec.data))
            files = Snapshot.of(spec).digests()
            inputs = fingerprint(spec, [digest for _, digest in files])
            verdict = None if no_push else output.standing_verdict(inputs, force, accept_data)
            artifact.set_int_custom_property("has_work", verdict is None)
            if verdict and verdict.status == "invalid_data":
                raise InvalidData(*verdict.reasons)
            if verdict:
                say("unchanged", f"the inputs are those of run {verdict.run}, which was {verdict.status}")
                return
            with copies.made_for(readers):
                record = output.start_run(
                    fingerprint=inputs,
                    forced=force,
                    accept_data=accept_data,
                    no_push=no_push,
                    settings=settings_of(spec),
                    files=[name for name, _ in files],
                )
            output.prune(keep=step.output("live"))
            copies.reopen(readers)
            version = output.versions.live()
            run = Run(
                spec=spec,
                number=record.run,
                fingerprint=inputs,
                live_version=version,
                live_path=None,
                force=force,
                accept_data=accept_data,
                no_push=no_push,
                readers=readers,
            )
            with run.step("LiveModelResolver"):
                if version is not None:
                    run.live_path = _tried(run, version, output.versions.on_disk(version, step.output("live")))
                (step.output("live") / RUN_FILE).write_text(run.model_dump_json())
            run.record(seconds={"LiveModelResolver": round(time.perf_counter() - started, 3)})
        artifact.set_string_custom_property("model", str(run.live_path or ""))


def _tried(run: Run, version: int, live_path: Path) -> Path | None:
    try:
        scorer = shared_scorer(live_path)
        scorer.answer_sample_row()
        _ = scorer.stored.encoding
    except InputError as error:
        fault = run.output.versions.fault(error, version, live_path)
        if not run.force:
            advice = (
                "That is the live model. Restore it, roll back, or pass --force to replace it without a comparison."
            )
            raise InputError(*fault.reasons, advice) from error
        run.record(notices=[f"--force passed over the live model: {fault}"])
        return None
    return live_path


class LiveModelResolver(StepComponent):
    """Finds the model being served, and opens a run in the spec's output folder.

    Its output `live` has the custom property `has_work`, which is 0 where the inputs already have a verdict.
    A component that is given `live` locks the output folder while it works, and writes to the run's record.
    With `no_push` the run always has work, serves nothing, and leaves nothing that a later run depends on.
    """

    EXECUTOR = LiveModelExecutor
    PARAMETERS = {"spec": str, "force": int, "accept_data": int, "no_push": int}
    OUTPUTS = {"live": LiveModel}

    def __init__(self, spec: SpecSource, force: bool = False, accept_data: bool = False, no_push: bool = False) -> None:
        check_flags(force, no_push)
        flags = {"force": int(force), "accept_data": int(accept_data), "no_push": int(no_push)}
        super().__init__(spec=load_spec(spec).model_dump_json(), **flags)
