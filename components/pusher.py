"""The only component that changes what is served."""

from functools import partial
from pathlib import Path

from tfx.types.standard_artifacts import Examples, ExampleStatistics, Model, ModelBlessing, ModelEvaluation, PushedModel

from tfx_linear.checks.evaluation.findings import EVALUATION_FILE, Evaluation
from tfx_linear.checks.gate.known_rows import save_ids, take_reference
from tfx_linear.checks.verdict.decision import push_remarks
from tfx_linear.components.run import Run, say
from tfx_linear.components.statistics import STATISTICS_FILE
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_json
from tfx_linear.components.trainer.training import SERVING_FOLDER
from tfx_linear.data.shards import TFX_SPLITS, parts, read_manifest
from tfx_linear.serving.card import Card, StoredModel
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.serving.saved_model.warmup import write_warmup
from tfx_linear.spec import InputError, OutputBusy, PushSpec
from tfx_linear.store import CARD
from tfx_linear.store.bucket import versions_in
from tfx_linear.store.checksums import CHECKSUMS
from tfx_linear.store.files import write_atomically
from tfx_linear.store.remote import located


class PusherExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        run, blessing, pushed = step.run, step.inputs["model_blessing"], step.outputs["pushed_model"]
        has_ours = "evaluation" in step.inputs and (step.input("evaluation") / EVALUATION_FILE).exists()
        evaluation = Evaluation.read(step.input("evaluation")) if has_ours else None
        objections = []
        if not blessing.get_int_custom_property("blessed"):
            objections = (evaluation and evaluation.reasons) or ["The model was not blessed."]
        comparison = evaluation.comparison if evaluation else ""
        if (objections and not (run and run.force)) or (run and run.no_push):
            pushed.set_int_custom_property("pushed", 0)
            remarks = objections or push_remarks([], comparison)
            step.record(status="rejected" if objections else "passed", reasons=remarks)
            if run:
                _keep(run, step.input("model") / SERVING_FOLDER, evaluation)
            return
        push = step.section("push", PushSpec)
        if push.refit and not StoredModel(step.input("model") / SERVING_FOLDER).card.refitted:
            raise InputError(
                "push.refit: AtomicPusher publishes the model that it is given. Give it a LinearRefitter's."
            )
        assert push.path
        path = located(push.path)
        version = versions_in(path).publish(
            step.input("model") / SERVING_FOLDER,
            partial(_prepare, step, evaluation),
            above=run.output.highest_version() if run else 0,
            scratch=step.scratch,
        )
        step.record(status="pushed", version=version, reasons=push_remarks(objections, comparison))
        pushed.set_int_custom_property("pushed", 1)
        pushed.set_string_custom_property("pushed_destination", str(path / str(version)))
        pushed.set_string_custom_property("pushed_version", str(version))
        say("push", str(path / str(version)))


def _keep(run: Run, model: Path, evaluation: Evaluation | None) -> None:
    def describe(staged: Path) -> None:
        (staged / CARD).write_text(_card(staged, run, evaluation).model_dump_json(indent=1))

    run.output.candidates.keep(run.number, model, describe)
    say("model", f"not pushed. It lies in {run.output.candidates.find(run.number)}")


def _card(model: Path, run: Run | None, evaluation: Evaluation | None) -> Card:
    card = StoredModel(model).card
    if evaluation:
        card.metrics = evaluation.metrics
    if run:
        card.run, card.fingerprint, card.spec = run.number, run.fingerprint, run.spec.model_dump(mode="json")
    return card


def _prepare(step: Step, evaluation: Evaluation | None, staged: Path, version: int) -> None:
    """All that must hold before the version appears."""
    run, card = step.run, _card(staged, step.run, evaluation)
    if run and run.output.versions.live() != run.live_version:
        raise OutputBusy("The live model has changed since this run began, so nothing was pushed. Run again.")
    card.version = version
    if run and "examples" in step.inputs:
        ingested = read_manifest(step.input("examples"))
        card.files = {file.digest: file.size for file in ingested.files}
        card.trained_on, card.tested_on = (save_ids(run.output, ingested, split) for split in TFX_SPLITS)
        files = [parts([file], *TFX_SPLITS) for file in ingested.files]
        reference = take_reference(parts(ingested.files, "test"), files, ingested.layout)
        run.output.references.write(run.number, reference.to_bytes())
    if run and "statistics" in step.inputs:
        statistics = (step.input("statistics") / "Split-train" / STATISTICS_FILE).read_bytes()
        write_atomically(run.output.baselines / "statistics" / f"{run.number}.pb", statistics)
    (staged / CARD).write_text(card.model_dump_json(indent=1))
    (staged / CHECKSUMS).unlink(missing_ok=True)  # Of a model that was pushed before, with another card.
    scorer = Scorer(staged)
    scorer.answer_sample_row()
    write_warmup(scorer)


class AtomicPusher(StepComponent):
    """Publishes a blessed LinearTrainer `model` as the next version under `push.path`, a folder or a URL.

    The version appears in one step, after the bytes of its copy have been loaded and have answered a row. The
    `evaluation` gives the model its metrics. With `live`, the `examples` become what later runs compare with, and
    the `statistics` are kept beside them, and a model that is not pushed is kept in the output folder.
    """

    EXECUTOR = PusherExecutor
    PARAMETERS = {"push": str}
    INPUTS = {
        "model": Model,
        "model_blessing": ModelBlessing,
        "evaluation": ModelEvaluation | None,
        "examples": Examples | None,
        "statistics": ExampleStatistics | None,
    }
    OUTPUTS = {"pushed_model": PushedModel}

    def __init__(
        self,
        model: Channel,
        model_blessing: Channel,
        push: Section,
        evaluation: Channel | None = None,
        examples: Channel | None = None,
        statistics: Channel | None = None,
        live: Channel | None = None,
    ) -> None:
        if not PushSpec.model_validate(push).path:
            raise ValueError("AtomicPusher needs push.path")
        super().__init__(
            model=model,
            model_blessing=model_blessing,
            push=as_json(PushSpec, push),
            evaluation=evaluation,
            examples=examples,
            statistics=statistics,
            live=live,
        )
