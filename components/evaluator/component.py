"""The LinearEvaluator component."""

from functools import partial

import pyarrow.compute as pc
from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.checks import verdict
from tfx_linear.checks.leaks import leak_warning
from tfx_linear.checks.sums import Sums
from tfx_linear.checks.trend import decline
from tfx_linear.components.evaluator.contest import FORCE_ADVICE, Contest, scores_since_force
from tfx_linear.components.evaluator.evaluation import EVALUATION_FILE, Evaluation
from tfx_linear.components.evaluator.findings import findings
from tfx_linear.components.evaluator.rival import find_rival
from tfx_linear.components.evaluator.scoring import Scoring
from tfx_linear.components.evaluator.tfma_files import write_tfma_files
from tfx_linear.components.run import say
from tfx_linear.components.shards import Part, parts, read_manifest, sampled_parts, sampled_rows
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
from tfx_linear.data.names import Names
from tfx_linear.data.schema.layout import Ingested, Layout
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import EvaluateSpec, InputError
from tfx_linear.spec.load import load_keys

TRAIN_SAMPLE_ROWS = 10_000
LEAK_SAMPLE_ROWS = 5000
MAX_SLICES = 1000


class EvaluatorExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, settings = read_manifest(step.input("examples")), step.section("evaluate", EvaluateSpec)
        candidate, training = StoredModel(step.input("model") / SERVING_FOLDER), Training.read(step.input("model"))
        load_keys(model={"type": candidate.card.model.type}, evaluate=settings)  # Only now is the type known.
        rival, obstacle = find_rival(step, ingested, candidate.card)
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

        evaluation = findings(sums, reasons)
        training_rows = partial(sampled_rows, parts(ingested.files, "train"), LEAK_SAMPLE_ROWS)
        influence = Influence.of(candidate)
        evaluation.leak = leak_warning(influence, evaluation.metrics, evaluation.constant_metrics, training_rows)
        if obstacle:
            evaluation.reasons.append(
                f"The model cannot be compared with the live one, because {obstacle}. {FORCE_ADVICE}"
            )
        elif rival and step.run:
            evaluation.comparison, objection = Contest(step.run, scoring, candidate, constant).judge(sums, evaluation)
            evaluation.reasons += [objection] if objection else []

        (step.output("evaluation") / EVALUATION_FILE).write_text(evaluation.model_dump_json())
        write_tfma_files(evaluation, test.rows, candidate.card.label, candidate.path, step.output("evaluation"))
        _write_blessing(step, evaluation.reasons)
        say("evaluate", _headline(evaluation))
        warnings = [evaluation.leak]
        if step.run and rival and not evaluation.reasons:
            earlier = scores_since_force(step.run)
            warnings.append(decline(evaluation.metrics, evaluation.intervals, evaluation.constant_metrics, earlier))
        step.notice(filter(None, warnings))
        step.record(metrics=evaluation.metrics, warnings=list(filter(None, warnings)))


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
    forms = {first: ".3f", second: ".3f" if second == "auc" else ",.6g"}
    if second in evaluation.metrics:
        text += f", {second} {evaluation.metrics[second]:{forms[second]}}"
    theirs = evaluation.live_metrics
    live = [f"{name} {theirs[name]:{form}}" for name, form in forms.items() if name in theirs]
    return text + (f"; the live model has {', '.join(live)}" if live else "")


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
    converge, or is not shown to be as good as the `live` one. TFMA's loader opens the `evaluation`.
    """

    SPEC_CLASS = LinearEvaluatorSpec
    EXECUTOR_SPEC = BeamExecutorSpec(EvaluatorExecutor)

    def __init__(
        self, examples: Channel, model: Channel, evaluate: Section = None, live: Channel | None = None
    ) -> None:
        super().__init__(examples=examples, model=model, evaluate=as_json(EvaluateSpec, evaluate), live=live)
