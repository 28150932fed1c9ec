"""What all our components share: their declaration, and their executor's frame."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

from pydantic import BaseModel
from tfx import types
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from tfx_linear.components.beam.jobs import BeamJobs
from tfx_linear.components.driver import ContentDriver
from tfx_linear.components.privacy import as_private_as_inputs
from tfx_linear.components.run import RUN_FILE, Run, log, say
from tfx_linear.spec import InputError
from tfx_linear.spec.load import key_of, load_keys
from tfx_linear.store.files import link_or_copy

Channel = types.BaseChannel
Section = BaseModel | Mapping[str, Any] | None


class LiveModel(types.Artifact):
    """The model being served when a run began, if any, with the run's number and output folder."""

    TYPE_NAME = "LiveModel"


def as_json(kind: type[BaseModel], section: Section) -> str:
    """A section of the spec as a parameter. It is checked first."""
    key = key_of(kind)
    return as_parameters(**{key: section})[key]


def as_parameters(**keys: Any) -> dict[str, Any]:
    """Keys of the spec as parameters. They are checked together, since some rules span sections."""
    checked = load_keys(**keys)
    return {key: value.model_dump_json() if isinstance(value, BaseModel) else value for key, value in checked.items()}


class StepComponent(BaseBeamComponent):
    """A subclass declares these four, and gets TFX's specs from them. It takes a `live` too, unless it gives one."""

    EXECUTOR: ClassVar[type["StepExecutor"]]
    PARAMETERS: ClassVar[dict[str, type]] = {}
    INPUTS: ClassVar[dict[str, Any]] = {}  # An artifact's type, with `| None` where it is optional.
    OUTPUTS: ClassVar[dict[str, Any]]
    DRIVER_CLASS = ContentDriver

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "EXECUTOR" in vars(cls):
            inputs = ({} if "live" in cls.OUTPUTS else {"live": LiveModel | None}) | cls.INPUTS
            declared = {
                "PARAMETERS": {name: ExecutionParameter(kind, optional=True) for name, kind in cls.PARAMETERS.items()},
                "INPUTS": {name: _channel(kind) for name, kind in inputs.items()},
                "OUTPUTS": {name: _channel(kind) for name, kind in cls.OUTPUTS.items()},
            }
            spec = type(f"{cls.__name__}Spec", (types.ComponentSpec,), {"__module__": cls.__module__, **declared})
            setattr(sys.modules[cls.__module__], spec.__name__, spec)  # TFX serialises a class by its name.
            cls.SPEC_CLASS, cls.EXECUTOR_SPEC = spec, BeamExecutorSpec(cls.EXECUTOR)

    def __init__(self, **arguments: Any) -> None:
        outputs = {name: types.Channel(type=channel.type) for name, channel in self.SPEC_CLASS.OUTPUTS.items()}
        given = {name: value for name, value in arguments.items() if value is not None}
        super().__init__(spec=self.SPEC_CLASS(**given, **outputs))


@dataclass(frozen=True)
class Step:
    """One execution of a component."""

    inputs: Mapping[str, types.Artifact]
    outputs: Mapping[str, types.Artifact]
    parameters: Mapping[str, Any]
    run: Run | None  # Absent in a pipeline that has no LiveModelResolver.
    scratch: Path
    beam_arguments: Sequence[str]

    def section[T: BaseModel](self, name: str, kind: type[T]) -> T:
        return kind.model_validate_json(self.parameters[name])

    def input(self, name: str) -> Path:
        return Path(self.inputs[name].uri)

    def output(self, name: str) -> Path:
        return Path(self.outputs[name].uri)

    def work_folder(self, name: str) -> Path:
        """For what a later run may use again."""
        if not self.run:
            return self.scratch / name
        cache = self.run.output.work / name
        if not (self.run.no_push and self.run.live_version):
            return cache
        # A run prunes what it did not use, which the next scheduled one would have to make again.
        if cache.exists():
            shutil.copytree(cache, self.scratch / name, copy_function=_link, dirs_exist_ok=True)
        return self.scratch / name

    def record(self, **facts: Any) -> None:
        if self.run:
            self.run.record(**facts)

    def notice(self, notices: Iterable[str]) -> None:
        notices = list(notices)
        for notice in notices:
            say("note", notice)
        self.record(notices=notices)

    @property
    def beam(self) -> BeamJobs:
        return BeamJobs(self.beam_arguments, self.scratch)


class StepExecutor(BaseBeamExecutor):
    def __init__(self, context: BaseBeamExecutor.Context | None = None) -> None:
        # Given Beam arguments, the base class would build a TFX sdist and have absl parse sys.argv.
        super().__init__()
        self.context = context or BaseBeamExecutor.Context()

    def execute(self, step: Step) -> None:
        raise NotImplementedError

    def Do(
        self,
        input_dict: dict[str, list[types.Artifact]],
        output_dict: dict[str, list[types.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        node = self.context.pipeline_node
        name = node.node_info.id if node else type(self).__name__
        inputs, outputs = _one_each(input_dict, name), _one_each(output_dict, name)
        run = _run_of(inputs["live"], name) if "live" in inputs else None
        log.debug("started", extra={"component": name})
        # Beside the outputs, because that is a place that remote Beam workers reach too.
        shared = Path(next(iter(outputs.values())).uri)
        with (
            run.step(name) if run else nullcontext(),
            as_private_as_inputs(inputs, outputs, exec_properties),
            tempfile.TemporaryDirectory(dir=shared) as scratch,
        ):
            arguments = list(map(str, self.context.beam_pipeline_args or []))
            self.execute(Step(inputs, outputs, exec_properties, run, Path(scratch), arguments))


def _link(source: str, target: str) -> None:
    link_or_copy(Path(source), Path(target))


def _channel(kind: Any) -> ChannelParameter:
    artifact, *or_none = get_args(kind) or [kind]
    return ChannelParameter(artifact, optional=bool(or_none))


def _one_each(channels: Mapping[str, Sequence[types.Artifact]], component: str) -> dict[str, types.Artifact]:
    for name, artifacts in channels.items():
        if len(artifacts) > 1:
            raise InputError(
                f"{component} takes one artifact in `{name}`, and was given {len(artifacts)}. Resolve the channel to "
                "one. To learn from several exports, name their folder in one TableExampleGen."
            )
    return {name: artifacts[0] for name, artifacts in channels.items() if artifacts}


def _run_of(live: types.Artifact, component: str) -> Run:
    if not Path(live.uri, RUN_FILE).exists():
        raise InputError(
            f"{component} was given a `live` without an open run, as when the inputs already have a verdict. "
            "Run it only where the custom property `has_work` of `live` is 1."
        )
    return Run.read(live.uri)
