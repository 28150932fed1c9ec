"""The LinearEvaluator component."""

from functools import partial

import numpy as np
from tfx.types import standard_artifacts as artifacts

from tfx_linear.checks.evaluation.baseline import Baseline, learned_ids, measure, obstacle
from tfx_linear.checks.evaluation.scoring import Scoring
from tfx_linear.checks.gate.known_rows import load_ids
from tfx_linear.checks.metrics.sums import Sums
from tfx_linear.checks.verdict.decision import BaselineHistory, Candidate
from tfx_linear.checks.verdict.trend import pushes_since_force
from tfx_linear.components.evaluator.evaluation import write_evaluation
from tfx_linear.components.evaluator.tasks import computed, score_part, served
from tfx_linear.components.run import Run, say
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_json
from tfx_linear.components.trainer.training import SERVING_FOLDER, Training
from tfx_linear.data.ids import Ids
from tfx_linear.data.names import Names
from tfx_linear.data.schema.layout import Ingested, Layout, Split
from tfx_linear.data.shards import Part, parts, read_manifest, sampled_parts, sampled_rows
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.saved_model.agreement import check_agreement
from tfx_linear.serving.saved_model.scorer import shared_scorer
from tfx_linear.spec import EvaluateSpec, InputError, ModelSpec
from tfx_linear.spec.load import load_keys

TRAIN_SAMPLE_ROWS = 10_000
LEAK_SAMPLE_ROWS = 5000
MOST_SHARED = 0.9  # Of the given test rows. Where columns take few values, many equal a training row by chance.


class EvaluatorExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, settings = read_manifest(step.input("examples")), step.section("evaluate", EvaluateSpec)
        model, training = StoredModel(step.input("model") / SERVING_FOLDER), Training.read(step.input("model"))
        load_keys(model={"type": model.card.model.type}, evaluate=settings)  # Only now is the type known.
        newest = next(part for part in reversed(parts(ingested.files, "test")) if part.group == 0)
        check_agreement(shared_scorer(model.path), newest.rows())
        baseline, slices = _read_baseline(step, ingested, model.card.model), _slice_columns(settings, ingested.layout)
        score = partial(served, model.path)
        scoring = Scoring(ingested.layout, score, training.class_weights, slices, baseline, model.interval)
        sums = _score(step, scoring, ingested)
        training_rows = partial(sampled_rows, parts(ingested.files, "train"), LEAK_SAMPLE_ROWS)
        candidate = Candidate(scoring, sums, Influence.of(model), training_rows, training)
        evaluation = candidate.judged(settings.require, _read_history(step.run))

        write_evaluation(evaluation, sums["test"].rows, model.card.label, model.path, step.output("evaluation"))
        _write_blessing(step, evaluation.reasons)
        say("evaluate", evaluation.headline())
        warnings = list(filter(None, [evaluation.leak, evaluation.decline]))
        step.notice(warnings + (_overlap(step, ingested) if step.run and step.run.spec.data.test_path else []))
        step.record(metrics=evaluation.metrics, warnings=warnings)


def _overlap(step: Step, ingested: Ingested) -> list[str]:
    test = Ids.write((part.ids().row for part in parts(ingested.files, "test")), step.scratch / "test.npy")
    shared = sum(np.count_nonzero(test.has_row(part.ids())) for part in parts(ingested.files, "train"))
    if shared <= MOST_SHARED * (rows := sum(file.rows["test"] for file in ingested.files)):
        return []
    return [
        f"data.test_path: {min(shared, rows):,} of its {rows:,} rows are training rows too. "
        "If they are the same cases, the scores are too good: take them out of the training data."
    ]


def _read_baseline(step: Step, ingested: Ingested, candidate: ModelSpec) -> Baseline | None:
    if not step.run or not (live := step.run.live) or obstacle(live.encoding.layout, ingested.layout):
        return None
    output, card, trained_on = step.run.output, live.card, None
    if (ids := load_ids(output, card.trained_on, step.scratch / "trained.npy")) is None:
        lost = f"the record of the live model's training rows is gone from {output.baselines}"
        step.notice([f"{lost}, so it is scored on all test rows. Any that it trained on count in its favour"])
    else:
        test = (part.ids() for part in parts(ingested.files, "test"))
        tested = partial(load_ids, output, card.tested_on, step.scratch / "tested.npy")
        learned, by_group = learned_ids(card.spec.get("data", {}), ids, tested, test)
        known = Ids.write(learned, step.scratch / "known.npy")
        trained_on = known.has_row_or_group if by_group else known.has_row if any(map(len, known.blocks())) else None
    by = measure(card.model, live.encoding.layout, candidate, ingested.layout)
    if card.refitted:
        step.notice(["the live model is compared as it was before its refit, when it had not seen its test rows"])
    score = partial(computed, live.evaluated.path, card.created)
    return Baseline(score, card.classes, by, trained_on, live.encoding.layout.exposure)


def _read_history(run: Run | None) -> BaselineHistory | None:
    if not run or not run.live:
        return None
    reference, records = run.output.references.path(run.live.card.run), run.output.history.newest_first()
    return BaselineHistory(run.live, reference, pushes_since_force(records), run.spec.model_dump(mode="json"))


def _slice_columns(settings: EvaluateSpec, layout: Layout) -> list[str]:
    """As the examples spell them."""
    stored = [column.name for column in (*layout.features, layout.label, *layout.carried)]
    names = Names([*stored, *layout.weight_columns()])
    if lacking := [name for name in settings.slices if not names.find(name)]:
        raise InputError(
            f'evaluate.slices: the examples lack "{lacking[0]}". Give TableExampleGen this `evaluate` too.'
        )
    return list(dict.fromkeys(names.find(name) or name for name in settings.slices))


def _score(step: Step, scoring: Scoring, ingested: Ingested) -> Sums:
    test = parts(ingested.files, "test")
    train = sampled_parts(ingested.files, "train", rows=TRAIN_SAMPLE_ROWS)
    jobs: list[tuple[Split, Part]] = [*(("test", part) for part in test), *(("train", part) for part in train)]
    sums = step.beam.sum(partial(score_part, scoring), jobs).sums
    if not sums["test"].rows:
        raise InputError("data.weight: every test row has a weight of 0")
    return sums


def _write_blessing(step: Step, reasons: list[str]) -> None:
    blessing, model = step.outputs["blessing"], step.inputs["model"]
    (step.output("blessing") / ("NOT_BLESSED" if reasons else "BLESSED")).touch()
    blessing.set_int_custom_property("blessed", not reasons)
    blessing.set_string_custom_property("current_model", model.uri)
    blessing.set_int_custom_property("current_model_id", model.id)
    blessing.set_string_custom_property("blessing_message", "\n".join(reasons))


class LinearEvaluator(StepComponent):
    """Scores a LinearTrainer's SavedModel on the raw test rows of a TableExampleGen, on Beam.

    The `blessing` is withheld from a model that misses `evaluate.require`, is no better than a constant, did not
    converge, or is not shown to be as good as the `live` one. TFMA's loader opens the `evaluation`.
    """

    EXECUTOR = EvaluatorExecutor
    PARAMETERS = {"evaluate": str}
    INPUTS = {"examples": artifacts.Examples, "model": artifacts.Model}
    OUTPUTS = {"evaluation": artifacts.ModelEvaluation, "blessing": artifacts.ModelBlessing}

    def __init__(
        self, examples: Channel, model: Channel, evaluate: Section = None, live: Channel | None = None
    ) -> None:
        super().__init__(examples=examples, model=model, evaluate=as_json(EvaluateSpec, evaluate), live=live)
