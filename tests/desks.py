"""A folder in which a test writes files and ingests them."""

import csv
import io
import pickle

import numpy as np
import pytest

from tfx_linear.data.examples import read_keys, read_shard, row_groups
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.ingest.parallel.jobs import FileWorkers
from tfx_linear.data.shards import shards
from tfx_linear.pipeline.commands.check import check_data
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.load import load_spec


class Result:
    def __init__(self, ingested):
        self.ingested, self.layout, self.files = ingested, ingested.layout, ingested.files
        self.types = {column.name: column.type for column in self.layout.features}
        self.notices = "\n".join(ingested.notices)

    def shards(self, split):
        return shards(self.files, split)

    def rows(self, split):
        return [row for shard in self.shards(split) for batch in read_shard(shard) for row in batch.to_pylist()]

    def values(self, column, split=None):
        return [row[column] for side in ([split] if split else ["train", "test"]) for row in self.rows(side)]

    def keys(self, split):
        return [read_keys(shard, group) for shard in self.shards(split) for group in range(row_groups(shard))]

    def sides(self):
        return {split: self.rows(split) for split in ("train", "test")}


class Desk:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        self.jobs = []  # Of the last ingest, as (kind, file name).

    def write(self, content, name="table.csv"):
        """`content` is bytes, text, or a dict of columns."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = self.as_text(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def as_text(self, columns, **dialect):
        text = io.StringIO()
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
        return text.getvalue()

    def table(self, rows=60, seed=0, **more):
        rng = np.random.default_rng(seed)
        return {
            "size": [f"{value:.2f}" for value in rng.uniform(1, 90, rows)],
            "colour": rng.choice(["red", "green", "blue"], rows).tolist(),
            "y": rng.choice(["no", "yes"], rows).tolist(),
        } | more

    def spec(self, path=None, model="logistic", features=None, slices=(), seed=0, **data):
        source = {} if "dataset" in data else {"path": path or self.folder / "table.csv", "label": "y"}
        sections = {"features": features or {}, "model": {"type": model}, "evaluate": {"slices": list(slices)}}
        return load_spec({"seed": seed, "data": source | data} | sections)

    def ingest(self, content=None, live=None, accept=False, span_bytes=None, **keys):
        if content is not None:
            self.write(content)
        spec, self.jobs = self.spec(**keys), []
        options = {"seed": spec.seed, "cache": self.cache, "carry": spec.evaluate.slices, "accept_data": accept}
        layout = live and type(live.layout).model_validate_json(live.layout.model_dump_json())
        return Result(
            ingest(
                spec.data,
                spec.features,
                spec.model.type,
                live=layout,
                workers=FileWorkers(self._map, span_bytes),
                **options,
            )
        )

    def column(self, cells, **keys):
        """The result for a table with these cells as its column `a`, all of it on the training side, in order."""
        count = len(cells)
        table = {"a": cells, "size": [index % 7 + 0.5 for index in range(count)], "y": (["no", "yes"] * count)[:count]}
        return self.ingest(table, test_path=self.folder / "table.csv", **keys)

    def refusal(self, content=None, kind=InputError, **keys):
        with pytest.raises(kind) as caught:
            self.ingest(content, **keys)
        return str(caught.value)

    def check(self, content=None, **keys):
        if content is not None:
            self.write(content)
        return check_data(self.spec(**keys), None)

    def _map(self, work, items):
        assert items
        self.jobs += [(type(item).__name__, item.source.name) for item in items]
        work, items = pickle.loads(pickle.dumps((work, items)))
        return pickle.loads(pickle.dumps([work(item) for item in items]))
