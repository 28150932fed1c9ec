"""A client with TensorFlow alone: reads a model's path and rows as JSON, and answers through both signatures."""

import json
import sys

import tensorflow as tf


def as_example(row, as_integers):
    example = tf.train.Example()
    for name, value in row.items():
        feature = example.features.feature[name]
        if isinstance(value, str):
            feature.bytes_list.value.append(value.encode())
        elif value is not None and as_integers and value == int(value):
            feature.int64_list.value.append(int(value))
        elif value is not None:
            feature.float_list.value.append(value)
    return example.SerializeToString()


def as_lists(outputs):
    return {
        name: [cell.decode() for cell in value.numpy().ravel()] if value.dtype == tf.string else value.numpy().tolist()
        for name, value in outputs.items()
    }


def main(path, rows):
    model = tf.saved_model.load(path)
    with open(f"{path}/assets.extra/model.json") as file:
        inputs = json.load(file)["inputs"]

    def column(item, chosen):
        blank, dtype = (float("nan"), tf.float64) if item["type"] == "number" else ("", tf.string)
        return tf.constant([blank if row[item["column"]] is None else row[item["column"]] for row in chosen], dtype)

    def by_columns(chosen):
        return model.signatures["serving_default"](**{item["name"]: column(item, chosen) for item in inputs})

    def by_examples(as_integers):
        return model.signatures["examples"](examples=tf.constant([as_example(row, as_integers) for row in rows]))

    answers = {"columns": by_columns(rows), "floats": by_examples(False), "integers": by_examples(True)}
    graphs = []
    create_graph = tf.Graph.__init__
    tf.Graph.__init__ = lambda *arguments: graphs.append(create_graph(*arguments))  # Any trace makes a graph.
    for call in range(1000):
        by_columns(rows[: call % 7])
    traces = len(graphs)
    tf.function(lambda: 0)()
    others = [name for name in sys.modules if name.startswith(("tfx", "tensorflow_transform", "apache_beam"))]
    facts = {"traces": traces, "counter_works": len(graphs) > traces, "other_modules": others}
    print(json.dumps({name: as_lists(outputs) for name, outputs in answers.items()} | facts))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
