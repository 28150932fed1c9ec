"""A real SavedModel from files, by the pipeline's own steps but without a runner, and the ways to ask it."""

import operator
from functools import reduce

import numpy as np
import pyarrow as pa
import tensorflow as tf

from tfx_linear.components.trainer.job import Job
from tfx_linear.components.trainer.training import SERVING_FOLDER
from tfx_linear.components.transform import write_transform_graph
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.data.shards import MANIFEST, parts
from tfx_linear.features.encoding import learn_encoding
from tfx_linear.features.statistics import summarise_part
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.spec import load_spec


class Served:
    """Trained on the files in `folder/data`, as the successor of `live`."""

    def __init__(self, folder, data=None, live=None, **sections):
        data = {"path": folder / "data", "label": "y"} | (data or {})
        self.spec = spec = load_spec({"data": data, "model": {"type": "linear", "l2": 1e-6}} | sections)
        work = live.work / "next" if live else folder / "work"
        ingested = ingest(
            spec.data, spec.features, spec.model.type, seed=0, cache=work / "cache", live=live and live.layout
        )
        (work / MANIFEST).write_text(ingested.model_dump_json())
        self.work, self.layout, self.path = work, ingested.layout, work / SERVING_FOLDER
        summaries = (summarise_part(part, self.layout) for part in parts(ingested.files, "train"))
        write_transform_graph(learn_encoding(reduce(operator.add, summaries), self.layout, spec.features), work)
        places = dict.fromkeys(("examples", "transform_graph", "scratch", "output"), work)
        start = {"seed": 0, "live": live and live.path, "checkpoints": None}
        Job(label=None, model=spec.model, train=spec.train, **places, **start).work(0, lambda _: None)
        self.scorer = Scorer(self.path)

    def read(self, path):
        batches = [rows for rows, _ in read_for_prediction(path, self.layout, self.spec.data.csv)]
        return pa.Table.from_batches(batches).combine_chunks().to_batches()[0]

    def predict(self, path):
        return self.scorer(self.read(path)).scores[:, -1]

    def by_columns(self, rows):
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return self._ask("serving_default", **{name: tf.constant(values) for name, values in columns.items()})

    def by_examples(self, rows):
        return self._ask("examples", examples=tf.constant([_example(row) for row in rows]))

    def _ask(self, signature, **tensors):
        return self.scorer.saved_model.signatures[signature](**tensors)["scores"].numpy()[:, -1]


def write(table, path, **options):
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False, **options)
    return path


def _example(row):
    example = tf.train.Example()
    for name, value in row.items():
        feature = example.features.feature[name]
        values = {str: feature.bytes_list, int: feature.int64_list, float: feature.float_list}[type(value)].value
        values.append(value.encode() if isinstance(value, str) else value)
    return example.SerializeToString()
