"""The LinearEvaluator component."""

from functools import partial

import numpy as np
import pyarrow.compute as pc
from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.checks import verdict
from tfx_linear.checks.metrics import Mean
from tfx_linear.checks.sums import Sums
from tfx_linear.components.baseline import gather_training_keys
from tfx_linear.components.evaluator.evaluation import EVALUATION_FILE, Evaluation
from tfx_linear.components.evaluator.findings import findings
from tfx_linear.components.evaluator.scoring import Rival, Scoring
from tfx_linear.components.evaluator.tfma_files import write_tfma_files
from tfx_linear.components.run import Run, say
from tfx_linear.components.shards import Part, class_positions, parts, read_manifest, sampled_parts
from tfx_linear.components.step import (
    Channel,
    LiveModel,
    Section,
    Step,
    StepComponent,
    StepExecutor,
    as_json,
    optional,
    parameters,
    required,
)
from tfx_linear.components.trainer.training import SERVING_FOLDER, Training
from tfx_linear.data.layout import Ingested, Layout
from tfx_linear.data.names import Names
from tfx_linear.serving.card import Card, StoredModel
from tfx_linear.spec import EvaluateSpec, InputError

TRAIN_SAMPLE_ROWS = 10_000
MAX_SLICES = 1000
FORCE_ADVICE = "Pass --force to push it all the same."


class EvaluatorExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, settings = read_manifest(step.input("examples")), step.section("evaluate", EvaluateSpec)
        candidate, training = StoredModel(step.input("model") / SERVING_FOLDER), Training.read(step.input("model"))
        rival, obstacle = _rival(step, ingested.layout, candidate.card)
        slices = _slice_columns(settings, ingested.layout)
        scoring = Scoring(ingested.layout, candidate.path, training.class_weights, slices, rival)
        sums = _score(step, scoring, ingested)

        model, test, loss = candidate.card.model, sums["test"], sums["loss"]
        constant = verdict.constant_loss(model, test, training.class_weights)
        reasons = verdict.missed_requirements(settings.require, test.metrics())
        # An SVM answers with a class, and can be right far more often than a constant whose loss is lower.
        if model.type != "svm" or not verdict.is_right_more_often(test, training.class_weights, loss.effective_rows):
            reasons += verdict.no_better_than_constant(model, loss.value, constant)
        if training.solver == "auto" and not training.converged:
            reasons.append(f"The fit did not converge in {training.iterations} steps. A larger model.l2 would help.")
        comparison = ""
        if obstacle:
            reasons.append(f"The model cannot be compared with the live one, because {obstacle}. {FORCE_ADVICE}")
        elif rival:
            live, excess = sums.get("live loss", Mean()), sums.get("excess", Mean())
            outcome = verdict.Comparison.of(live, excess, rival.by_loss, constant, bool(ingested.layout.classes))
            comparison = str(outcome)
            reasons += [comparison] if outcome.is_worse else []

        evaluation = findings(sums, reasons, comparison)
        (step.output("evaluation") / EVALUATION_FILE).write_text(evaluation.model_dump_json())
        write_tfma_files(evaluation, test.rows, candidate.card.label, candidate.path, step.output("evaluation"))
        _write_blessing(step, reasons)
        say("evaluate", _headline(evaluation))
        step.record(metrics=evaluation.metrics)


def _slice_columns(settings: EvaluateSpec, layout: Layout) -> list[str]:
    """As the examples spell them."""
    stored = [column.name for column in (*layout.features, layout.label, *layout.carried)]
    names = Names([*stored, *filter(None, [layout.weight])])
    if lacking := [name for name in settings.slices if not names.find(name)]:
        raise InputError(
            f'evaluate.slices: the examples lack "{lacking[0]}". Give TableExampleGen this `evaluate` too.'
        )
    return list(dict.fromkeys(names.find(name) or name for name in settings.slices))


def _score(step: Step, scoring: Scoring, ingested: Ingested) -> Sums:
    test = parts(ingested.files, "test")
    for column in scoring.slices:
        if len(set().union(*step.beam_map(partial(_some_values, column=column), test))) > MAX_SLICES:
            raise InputError(f'evaluate.slices: "{column}" has more than {MAX_SLICES:,} values')
    train = sampled_parts(ingested.files, "train", rows=TRAIN_SAMPLE_ROWS)
    sums = step.beam_sum(scoring, [("test", part) for part in test] + [("train", part) for part in train])
    if not sums["test"].rows:
        raise InputError("data.weight: every test row has a weight of 0")
    return sums


def _some_values(part: Part, column: str) -> set[object]:
    return set(pc.unique(part.rows([column])[column])[: MAX_SLICES + 1].to_pylist())


def _rival(step: Step, layout: Layout, card: Card) -> tuple[Rival | None, str | None]:
    """The live model to compare with, or what stands in the way."""
    run = step.run
    if not run or not run.live:
        return None, None
    if obstacle := _obstacle(run, layout):
        return None, obstacle
    live = run.live.card
    keys = gather_training_keys(run.output, live, step.scratch)
    if keys is None:
        return None, f"the record of its training rows is gone from {run.output.baselines}"
    same_loss = all(getattr(live.model, key) == getattr(card.model, key) for key in ("type", "loss", "class_weight"))
    same_classes = len(live.classes) == len(card.classes) and np.all(class_positions(card.classes, live.classes) >= 0)
    by_loss = not card.classes or (same_loss and same_classes and run.live.encoding.layout.weight == layout.weight)
    # Hinges of one class against the rest favour an empty model, which says no to every class.
    is_misleading = card.model.type == "svm" and card.model.loss == "hinge" and len(card.classes) > 2
    return Rival(run.live.path, keys, bool(by_loss) and not is_misleading), None


def _obstacle(run: Run, layout: Layout) -> str | None:
    assert run.live
    live = run.live.encoding.layout
    if live.label.name != layout.label.name:
        return f'that predicts "{live.label.name}" and this predicts "{layout.label.name}"'
    if live.origin.split_by != layout.origin.split_by:
        return "the rows are now split by another column, so it is not known which of them the live model trained on"
    if bool(live.classes) != bool(layout.classes):
        return "one predicts a number and the other a class"
    shared = np.sum(class_positions(layout.classes, live.classes) >= 0)
    if layout.classes and shared < 2:
        return f"their classes differ: {', '.join(live.classes[:5])} against {', '.join(layout.classes[:5])}"
    if [c for c in live.features if c.type == "image"] != [c for c in layout.features if c.type == "image"]:
        return "they read images of different shapes"
    return None


def _write_blessing(step: Step, reasons: list[str]) -> None:
    blessing, model = step.outputs["blessing"], step.inputs["model"]
    (step.output("blessing") / ("NOT_BLESSED" if reasons else "BLESSED")).touch()
    blessing.set_int_custom_property("blessed", not reasons)
    blessing.set_string_custom_property("current_model", model.uri)
    blessing.set_int_custom_property("current_model_id", model.id)
    blessing.set_string_custom_property("blessing_message", "\n".join(reasons))


def _headline(evaluation: Evaluation) -> str:
    first, second = ("accuracy", "auc") if "accuracy" in evaluation.metrics else ("r2", "rmse")
    if first not in evaluation.metrics:
        return f"rmse {evaluation.metrics['rmse']:.4g}"
    text = "{} {:.3f} ({:.3f} to {:.3f})".format(first, evaluation.metrics[first], *evaluation.intervals[first])
    if second in evaluation.metrics:
        text += f", {second} {evaluation.metrics[second]:{'.3f' if second == 'auc' else ',.6g'}}"
    if first in evaluation.live_metrics:
        text += f"; the live model has {evaluation.live_metrics[first]:.3f}"
    return text


class LinearEvaluatorSpec(types.ComponentSpec):
    PARAMETERS = parameters(evaluate=str)
    INPUTS = {
        "examples": required(standard_artifacts.Examples),
        "model": required(standard_artifacts.Model),
        "live": optional(LiveModel),
    }
    OUTPUTS = {
        "evaluation": required(standard_artifacts.ModelEvaluation),
        "blessing": required(standard_artifacts.ModelBlessing),
    }


class LinearEvaluator(StepComponent):
    """Scores a LinearTrainer's SavedModel on the raw test rows of a TableExampleGen, on Beam.

    The `blessing` is withheld from a model that misses `evaluate.require`, is no better than a constant, did not
    converge, or is worse than the `live` one. TFMA's loader opens the `evaluation`.
    """

    SPEC_CLASS = LinearEvaluatorSpec
    EXECUTOR_SPEC = BeamExecutorSpec(EvaluatorExecutor)

    def __init__(
        self, examples: Channel, model: Channel, evaluate: Section = None, live: Channel | None = None
    ) -> None:
        super().__init__(examples=examples, model=model, evaluate=as_json(EvaluateSpec, evaluate), live=live)
