"""A second process reads and measures large or many files while this one imports TFX, which takes seconds.

That process only fills the caches. What it leaves undone the components do, and so they are the ones to report a fault.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfx_linear.data.sources.provenance import needs_copies, source_paths
from tfx_linear.data.sources.source import DIGESTS
from tfx_linear.pipeline.console import importing_quickly
from tfx_linear.pipeline.heap import use_one_heap
from tfx_linear.spec import Spec, UserError
from tfx_linear.store import Output
from tfx_linear.store.cache import Cache
from tfx_linear.store.copies import Copies
from tfx_linear.store.lifeline import end_with_parent
from tfx_linear.store.readers import Readers

LEAST_BYTES = 2**24  # Less is read in the time that a process takes to start.
SOON_BYTES = 2**29  # Less is read in about the time that TFX takes to import.
FILE_BYTES = 2**18  # What a file costs beside its content.


def pays(spec: Spec) -> bool:
    """Beam's workers read for themselves, and only this process has the keys to a bucket or a database."""
    if spec.beam or needs_copies(spec.data) or not isinstance(spec.push_path, Path) or len(os.sched_getaffinity(0)) < 2:
        return False
    return _bytes_of(spec) >= LEAST_BYTES


def _bytes_of(spec: Spec) -> int:
    with suppress(OSError):
        return sum(FILE_BYTES + path.stat().st_size for path in source_paths(spec.data) if isinstance(path, Path))
    return 0


@contextmanager
def reading_ahead(spec: Spec, accept_data: bool, fingerprint: str, readers: Readers) -> Iterator[None]:
    """For a process that holds the output folder. The block ends when the files have been read."""
    command = [sys.executable, "-P", "-m", __name__]
    with Copies(Output.of(spec)).made_for(readers), subprocess.Popen(command, stdin=subprocess.PIPE) as reader:
        assert reader.stdin
        pickle.dump((DIGESTS, spec, accept_data, fingerprint), reader.stdin)
        reader.stdin.flush()
        yield
        reader.wait()


def _read(spec: Spec, accept_data: bool, fingerprint: str) -> None:
    if _bytes_of(spec) < SOON_BYTES:
        os.nice(5)  # The import can use only one core, and should have all of it.
    with importing_quickly():
        from tfx_linear.components.beam.ingestion import STATISTICS_CACHE
        from tfx_linear.data.ingest.of_run import SHARDS_CACHE, RunIngestion
        from tfx_linear.data.shards import TFX_SPLITS, parts
        from tfx_linear.features.statistics import StoredStatistics
        from tfx_linear.serving.card import StoredModel

    output = Output.of(spec)
    version = output.versions.live()
    live = None if version is None else StoredModel(output.versions.on_disk(version, output.work)).encoding.layout
    cache = output.work / SHARDS_CACHE
    ingestion = RunIngestion(spec.data, spec.features, spec.model, spec.evaluate, spec.seed, cache, live, accept_data)
    ingestion.hand_over(ingested := ingestion.run(), fingerprint)
    statistics = StoredStatistics(Cache(output.work / STATISTICS_CACHE), ingested.layout)
    statistics.update([parts(ingested.files, split) for split in TFX_SPLITS])


if __name__ == "__main__":
    use_one_heap()
    digests, *job = pickle.load(sys.stdin.buffer)
    DIGESTS.update(digests)
    gc.set_threshold(700, 10, 1000)  # Few full collections: each file leaves a hundred objects that live to the end.
    end_with_parent()  # With which goes the lock on the cache.
    with suppress(UserError):
        _read(*job)
    os._exit(0)
