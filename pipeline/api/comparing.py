"""`compare` on a frame, or on the specs' own files."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tfx_linear.data.sources.frames import FRAME, Frame, NativeFrame
from tfx_linear.pipeline.api.request import frame_as_file, in_place_of_files
from tfx_linear.pipeline.commands.compare import compare_variants
from tfx_linear.pipeline.experiments.results import Experiment
from tfx_linear.pipeline.experiments.variants import Varied, variants_of
from tfx_linear.spec import Spec, SpecSource


def compare_on(
    frame: NativeFrame | None, specs: SpecSource | Sequence[SpecSource], varied: Varied, folds: int, metric: str | None
) -> Experiment:
    sources = [specs] if isinstance(specs, str | os.PathLike | Mapping | Spec) else specs
    with ExitStack() as stack:
        overrides = []
        if frame is not None:
            path = Path(stack.enter_context(TemporaryDirectory(prefix="tfx-linear-")), FRAME)
            stack.enter_context(frame_as_file(Frame(frame).table(), path))
            overrides = in_place_of_files(path)
        variants = variants_of(sources, varied, overrides)
        return compare_variants(variants, varied, folds, metric)
