"""The LinearRefitter component."""

import shutil
from functools import partial

from tfx.types.standard_artifacts import Examples, Model, ModelBlessing, TransformGraph

from tfx_linear.components.run import say
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.components.trainer.component import show_progress
from tfx_linear.components.trainer.job import Job
from tfx_linear.components.trainer.training import SERVING_FOLDER, TRAINING_FILE, Training
from tfx_linear.data.shards import read_manifest
from tfx_linear.models import in_cluster
from tfx_linear.serving.card import EVALUATED, StoredModel
from tfx_linear.spec import FitFailed, InputError, TrainSpec
from tfx_linear.store import CARD


class RefitExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        evaluated, output, run = step.input("evaluated_model"), step.output("model"), step.run
        is_forced = bool(run and run.force)
        if not (step.inputs["model_blessing"].get_int_custom_property("blessed") or is_forced):
            shutil.copytree(evaluated, output, dirs_exist_ok=True)
            return
        job = Job(
            examples=step.input("examples"),
            transform_graph=step.input("transform_graph"),
            label=None,
            model=StoredModel(evaluated / SERVING_FOLDER).card.model,
            train=step.section("train", TrainSpec),
            seed=step.parameters["seed"],
            live=None,
            checkpoints=None,
            scratch=step.scratch,
            output=output,
            refits=evaluated,
        )
        rows = sum(sum(file.rows.values()) for file in read_manifest(job.examples).files)
        job.work(0, partial(show_progress, job.train))
        training = Training.read(output)
        if training.solver == "auto" and not training.converged and not is_forced:
            raise FitFailed(f"push.refit: the fit to all rows {training.outcome}. A larger model.l2 would help.")
        # The gates need a model that has not seen the test rows, and the report tells how its penalty was chosen.
        shutil.copytree(evaluated / SERVING_FOLDER / CARD.parent, output / SERVING_FOLDER / EVALUATED / CARD.parent)
        shutil.copyfile(evaluated / TRAINING_FILE, output / TRAINING_FILE)
        say("refit", f"the same terms and penalties, on all {rows:,} rows")
        step.record(notices=[f"the model was refitted to all {rows:,} rows. Its metrics are those from before that"])


class LinearRefitter(StepComponent):
    """Fits the terms and penalties of a blessed LinearTrainer `model` to the rows of both splits, in this process.

    Its output `model` carries the one that was evaluated, for later runs to compare with. A model that was not
    blessed is handed on as it is.
    """

    EXECUTOR = RefitExecutor
    PARAMETERS = {"train": str, "seed": int}
    INPUTS = {
        "examples": Examples,
        "transform_graph": TransformGraph,
        "evaluated_model": Model,
        "model_blessing": ModelBlessing,
    }
    OUTPUTS = {"model": Model}

    def __init__(
        self,
        examples: Channel,
        transform_graph: Channel,
        model: Channel,
        model_blessing: Channel,
        train: Section = None,
        seed: int = 0,
        live: Channel | None = None,
    ) -> None:
        keys = as_parameters(train=train, seed=seed)
        alone = TrainSpec.model_validate_json(keys["train"]).alone()
        if in_cluster(alone):
            raise InputError("push.refit: runs on the chief alone, which TF_CONFIG forbids. Use train.cluster instead.")
        super().__init__(
            examples=examples,
            transform_graph=transform_graph,
            evaluated_model=model,
            model_blessing=model_blessing,
            train=alone.model_dump_json(),
            seed=keys["seed"],
            live=live,
        )
