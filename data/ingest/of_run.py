"""The ingestion of a run, which another process may do ahead of it and hand over."""

from dataclasses import dataclass
from pathlib import Path

from tfx_linear.data.examples import keys_path
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.ingest.parallel.jobs import IN_TURN, FileWorkers
from tfx_linear.data.ingest.sharding import SPLITS
from tfx_linear.data.schema.layout import Ingested, Layout
from tfx_linear.data.shards import shards
from tfx_linear.spec.keys import DataSpec, EvaluateSpec, FeaturesSpec, ModelSpec
from tfx_linear.store.cache import Cache, are_intact, load, save

SHARDS_CACHE = "shards"


@dataclass(frozen=True)
class RunIngestion:
    data: DataSpec
    features: FeaturesSpec
    model: ModelSpec
    evaluate: EvaluateSpec
    seed: int
    cache: Path
    live: Layout | None
    accept_data: bool

    def run(self, copies: Path | None = None, workers: FileWorkers = IN_TURN) -> Ingested:
        return ingest(
            self.data,
            self.features,
            self.model.type,
            seed=self.seed,
            cache=self.cache,
            copies=copies,
            carry=self.evaluate.slices,
            live=self.live,
            accept_data=self.accept_data,
            workers=workers,
        )

    def hand_over(self, ingested: Ingested, fingerprint: str) -> None:
        save(self._entry(fingerprint), ingested)

    def take_over(self, fingerprint: str) -> Ingested | None:
        """Once, and only for a run of the same inputs."""
        ingested = load(entry := self._entry(fingerprint))
        entry.unlink(missing_ok=True)
        written = shards(ingested.files, *SPLITS) if ingested else []
        return ingested if all(are_intact(shard, keys_path(shard)) for shard in written) else None

    def _entry(self, fingerprint: str) -> Path:
        return Cache(self.cache).entry("handover", vars(self) | {"cache": bytes(self.cache)}, fingerprint)
