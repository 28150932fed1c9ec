"""The artifacts of a run without the run: real rows and a real encoding, with made-up weights and scores."""

import re
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from made_up_models import MadeUpModel, made_up_fit

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.shards import parts
from tfx_linear.features.encoding import learn_encoding
from tfx_linear.features.summary import summarise
from tfx_linear.models import family_of
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.page import write_report
from tfx_linear.serving.card import COEFFICIENTS, WEIGHTS, Card, Input, input_names
from tfx_linear.spec import load_spec
from tfx_linear.store import Output, Record


class Page(HTMLParser):
    """A report as a browser would parse it."""

    def __init__(self, path):
        super().__init__()
        self.path, self.source = path, path.read_text(encoding="utf-8")
        self.elements, self._pieces, self._open = [], [], None
        self.feed(self.source)
        self.text = " ".join(" ".join(piece for tag, piece in self._pieces if tag not in ("style", "title")).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open = tag

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        self._pieces.append((self._open, data))

    def texts(self, wanted):
        return [piece for tag, piece in self._pieces if tag == wanted]


def drawn(plot, label=None, style=None):
    """The points of the marks with this legend entry or style, or of the first mark, back in the units of the axes."""
    like = dict(plot.legend)[label] if label else next(mark for mark in plot.marks if style in (None, mark.style))
    paths = " ".join(mark.path for mark in plot.marks if (mark.colour, mark.style) == (like.colour, like.style))
    across, down = (np.array(re.findall(r"(-?\d+\.\d) (-?\d+\.\d)", paths), float) / plot.frame).T
    return plot.x.low + across * (plot.x.high - plot.x.low), plot.y.high - down * (plot.y.high - plot.y.low)


class MadeUpRun:
    """A test changes any attribute, and then asks for the `page` or the `facts`."""

    def __init__(self, folder, columns, model="logistic", features=None, **data):
        """The last of the `columns` is the label."""
        pq.write_table(pa.table(columns), folder / "rows.parquet")
        data = {"path": folder / "rows.parquet", "label": list(columns)[-1], **data}
        spec = {"output": folder / "output", "data": data, "features": features or {}, "model": {"type": model}}
        self.folder, self.spec = folder, load_spec(spec)
        self.ingested = ingest(self.spec.data, self.spec.features, model, seed=0, cache=folder / "shards")
        [part], layout = parts(self.ingested.files, "train"), self.ingested.layout
        self.encoding = learn_encoding(summarise(part.rows(), part.ids().row, layout), layout, self.spec.features)
        self.record = Record(run=1, status="pushed", version=1, rows=self.ingested.files[0].rows)
        self.drift, self.notes, self.coefficients = {}, [], pa.table({"term": ["(intercept)"]})
        self.model, self.version = self.spec.model, 1
        self.make_up_fit()

    def make_up_fit(self):
        """Again after a change to the encoding."""
        random, layout = np.random.default_rng(0), self.encoding.layout
        terms = self.encoding.dense_count + self.encoding.sparse_count
        outputs = family_of(self.model).outputs(len(layout.classes))
        self.weights, self.intercept = random.normal(size=(terms, outputs)), np.zeros(outputs)
        self.term_means = np.full(terms, 0.25)
        self.training, self.evaluation = made_up_fit(), made_up_evaluation(layout, outputs, random)
        self.record.metrics = self.evaluation.metrics

    def page(self):
        Output.of(self.spec).history.write(self.record)
        return Page(write_report(self.spec, self.record.run, self.facts()))

    def facts(self):
        folder, layout = self.folder, self.encoding.layout
        names = input_names(column.name for column in layout.features)
        inputs = [Input(name=name, column=c.name, type=c.type) for name, c in zip(names, layout.features, strict=True)]
        card = Card(inputs=inputs, label=layout.label.name, classes=layout.classes, model=self.model, notes=self.notes)
        (folder / WEIGHTS).parent.mkdir(exist_ok=True)
        np.savez(folder / WEIGHTS, coefficients=self.weights, intercept=self.intercept, term_means=self.term_means)
        pq.write_table(self.coefficients, folder / COEFFICIENTS)
        return Facts(
            spec=self.spec,
            ingested=self.ingested.model_copy(update={"layout": layout}),
            drift=self.drift,
            model=MadeUpModel(folder, card, self.encoding),
            training=self.training,
            evaluation=Evaluation.model_validate_json(self.evaluation.model_dump_json()),
            version=self.version,
        )


def made_up_evaluation(layout, outputs, random, rows=20):
    count = len(layout.classes)
    first, second = ("accuracy", "auc") if count else ("r2", "rmse")
    numbers = sum(column.type == "number" for column in layout.features)
    sample = {
        "label": (np.arange(rows) % (count or rows)).tolist(),
        "scores": random.normal(size=(rows, outputs)).tolist(),
        "x": random.normal(size=(rows, numbers if numbers == len(layout.features) <= 2 else 0)).tolist(),
    }
    return Evaluation(
        metrics={first: 0.812, second: 0.845},
        intervals={first: (0.785, 0.826)},
        train_metrics={first: 0.834},
        constant_metrics={first: 0.5},
        confusion=(1 + 8 * np.eye(count)).tolist(),
        ranking={"scores": [-2, 0, 2], "positive": [1, 3, 6], "negative": [6, 3, 1]} if count == 2 else {},
        samples={"train": sample, "test": dict(sample)},
    )


def customers(rows=120):
    random = np.random.default_rng(1)
    return {
        "Monthly Charge": random.normal(50, 10, rows),
        "plan": random.choice(["basic", "plus", "gold"], rows, p=[0.6, 0.3, 0.1]),
        "churn": random.choice(["yes", "no"], rows),
    }


SCRIPT, FORMULA, SHELL = "<script>alert(1)</script>", "价格 $x$ {{7*7}}", 'O\'Brien "北京" $(echo a) `echo b` \\'


def hostile_columns(rows=120):
    random = np.random.default_rng(2)
    return {
        SCRIPT: random.normal(size=rows),
        FORMULA: random.choice([SHELL, "</td></table><hr>"], rows, p=[0.8, 0.2]),
        "long" * 200: random.normal(size=rows),
        '结果"><hr>': random.choice(["流失", "</svg><hr>", "$y$"], rows),
    }
