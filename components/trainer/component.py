"""The LinearTrainer component."""

from functools import partial

from tfx.types.standard_artifacts import Examples, Model, TransformGraph

from tfx_linear.components.run import progress, say
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.components.trainer.job import Job
from tfx_linear.components.trainer.training import Training
from tfx_linear.models import Progress, in_cluster
from tfx_linear.models.distributed.gpu import why_no_gpu
from tfx_linear.spec import InputError, ModelSpec, TrainSpec


class TrainerExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        run = step.run
        job = Job(
            examples=step.input("examples"),
            transform_graph=step.input("transform_graph"),
            label=step.parameters.get("label"),
            model=step.section("model_spec", ModelSpec),
            train=step.section("train", TrainSpec),
            seed=step.parameters["seed"],
            live=run.live_path if run else None,
            checkpoints=run.checkpoints if run else None,
            scratch=step.scratch,
            output=step.output("model"),
        )
        step.notice(device_notices(job.train))
        on_progress = partial(show_progress, job.train)
        if not in_cluster(job.train):
            job.work(0, on_progress)
        elif run:
            from tfx_linear.components.trainer.cluster import lead  # Late, because that module is also a program.

            lead(job, run.output.work, on_progress)
        else:
            raise InputError("train.cluster: needs LinearTrainer's input `live`, whose output folder the workers share")
        training = Training.read(job.output)
        say("train", _account(job.model, training))
        step.notice(training.notices)
        step.record(fit=training.summary())


def device_notices(train: TrainSpec) -> list[str]:
    reason = why_no_gpu() if train.device == "auto" else None
    return [f"training on the CPU. There is an NVIDIA driver, but TensorFlow finds no GPU: {reason}"] if reason else []


def show_progress(train: TrainSpec, state: Progress) -> None:
    text = f"step {state.step:,}" + (f" of {state.total:,}" if state.total else "") + f", loss {state.objective:.6g}"
    if train.solver == "auto":
        progress(f"{state.note}, {text}" if state.note else text)
    else:
        say("train", text + (f", weights {' '.join(f'{w:.6g}' for w in state.weights)}" if state.weights else ""))


def _account(model: ModelSpec, training: Training) -> str:
    outcome = training.outcome if training.solver == "auto" else f"{training.solver} {training.outcome}"
    workers = f" with {training.workers} workers" if training.workers > 1 else ""
    resumed = f", resumed from step {training.resumed_from:,}" if training.resumed_from else ""
    l1 = f", l1 {model.l1:.3g}" if model.l1 else ""
    l2 = "a penalty per term" if model.l2 == "auto" and not training.l2 else f"l2 {training.l2:.3g}"
    return f"{model.type}, {l2}{l1}, {outcome} on {training.device}{workers}{resumed}"


class LinearTrainer(StepComponent):
    """Fits a linear model, and exports it with its preprocessing as a SavedModel.

    It takes TableExampleGen's `examples` with FeatureTransform's `transform_graph`. It also takes tf.Example
    records, raw or transformed, with the graph of a stock Transform, of whose outputs `label` names one.
    With `live` it starts from the live model's weights, and resumes from checkpoints.
    """

    EXECUTOR = TrainerExecutor
    PARAMETERS = {"model_spec": str, "train": str, "label": str, "seed": int}
    INPUTS = {"examples": Examples, "transform_graph": TransformGraph}
    OUTPUTS = {"model": Model}

    def __init__(
        self,
        examples: Channel,
        transform_graph: Channel,
        model: Section,
        train: Section = None,
        label: str | None = None,
        seed: int = 0,
        live: Channel | None = None,
    ) -> None:
        keys = as_parameters(model=model, train=train, seed=seed)
        keys["model_spec"] = keys.pop("model")  # TFX wants a name other than the output's.
        super().__init__(**keys, examples=examples, transform_graph=transform_graph, label=label, live=live)
