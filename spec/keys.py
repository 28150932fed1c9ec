"""Every key of a spec, with its default, range and description."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.spec.rules import (
    csv_rules,
    data_rules,
    features_rules,
    model_rules,
    rules_across_sections,
    split_rules,
    train_rules,
)
from tfx_linear.spec.section import Section
from tfx_linear.spec.urls import Url
from tfx_linear.spec.values import (
    Address,
    Auto,
    Character,
    Count,
    CountOrZero,
    DatabaseUrl,
    Duration,
    Fraction,
    Location,
    Metric,
    Name,
    NonNegative,
    Number,
    Place,
    Positive,
    Size,
    needs,
)

ColumnType = Literal["number", "category", "date", "text"]


class SplitSpec(Section):
    rules = split_rules

    test: Annotated[Fraction | Duration, needs("a number between 0 and 1, or a length such as 7d")] = 0.2
    """The share of rows to test on. With `time`, also a length in hours, days or weeks, such as `7d`."""
    by: Name | None = None
    """Rows that share this column's value stay on one side. Default: the identifier column, if there is one."""
    time: Name | None = None
    """Test on the latest rows by this column."""


class CsvSpec(Section):
    rules = csv_rules

    delimiter: Annotated[Character | Literal["tab", "whitespace"], needs("one character, tab or whitespace")] | None = (
        None
    )
    """One character, `tab`, or `whitespace` for runs of spaces. Default: found from the header."""
    quote: Annotated[Character | Literal["none"], needs("one character, or none")] | None = None
    """The quote character, or `none` where quotes are ordinary text. Default: the double quote."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Default: the one that fits each column."""
    thousands: Character | None = None
    """The mark between thousands. Default: the one that fits each column, if any."""
    encoding: str = "utf-8"
    """The text encoding, such as `gbk`, `windows-1252` or `utf-16`."""
    skip_rows: CountOrZero = 0
    """Lines to pass over at the top of each file."""
    columns: list[Name] | None = None
    """The column names, for files without a header."""
    missing: list[Name] = []
    """Further cell values that mean "missing"."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`. Default: ISO 8601, or a form that is not ambiguous."""
    totals: Literal["refuse", "keep"] = "refuse"
    """What to do with rows that are sums of other rows, in files of any format. `keep` reads them as examples."""

    def with_missing(self, values: Sequence[str]) -> "CsvSpec":
        """The settings for a column that has these missing values of its own."""
        return self.model_copy(update={"missing": [*self.missing, *values]}) if values else self

    def __hash__(self) -> int:
        """Pydantic's own fails on the lists, and parsing is cached by these settings."""
        return hash((self.decimal, self.thousands, self.date_format, *self.missing))


class SqlSpec(Section):
    url: DatabaseUrl
    """`postgresql://USER:PASSWORD@HOST/DATABASE` or `sqlite:///FILE`. `${VARIABLE}` is taken from the environment."""
    query: Annotated[str, Field(pattern=r"\S"), needs("a query, such as select * from churn")]
    """One query, which is run read-only."""
    timeout: Positive = 600
    """The seconds to wait for the first rows, and for each further batch."""


class DataSpec(Section):
    rules = data_rules

    dataset: Literal["iris", "mnist", "penguins"] | None = None
    """A bundled data set, with its usual label."""
    path: Place | None = None
    """A file, folder or glob of tables, a Delta table, or a folder of IDX files. Also a URL, as `s3://bucket/rows/`."""
    sql: SqlSpec | None = None
    """The rows of a database, in place of `path`."""
    test_path: Place | None = None
    """Given test rows. Without it they are split off. MNIST and IDX folders bring their own."""
    label: Name | None = None
    """The column to predict."""
    positive: Name | None = None
    """This class against the rest. Default, of two classes: yes, true or 1, else the rarer one."""
    classes: Annotated[list[Name], Field(min_length=2)] | None = None
    """Keep only the rows of these classes."""
    label_map: dict[Name, Name] = {}
    """Labels to rename before anything else, as `{old: new}`."""
    weight: Name | None = None
    """A column of row weights."""
    exposure: Name | None = None
    """For `poisson` and `tweedie`: a column with the time or volume that each row's label is a total over."""
    split: SplitSpec = SplitSpec()
    window: Count | None = None
    """Use only the last N periods that have rows: dates, runs or partitions in the paths, or files. Default: all."""
    csv: CsvSpec = CsvSpec()


class KernelSpec(Section):
    size: Annotated[int, Field(ge=1, le=20_000), needs("a whole number from 1 to 20000")] = 2000
    """The number of random features."""
    gamma: Annotated[Auto | Positive, needs("auto or a number above 0")] = "auto"
    """The kernel is exp(-gamma * squared distance). `auto` is one over the total variance of the scaled numbers."""
    blur: Annotated[Annotated[float, Field(ge=0, le=10)] | None, needs("a number from 0 to 10")] = None
    """The distance is that between images after a Gaussian blur of so many pixels, so a small shift counts for less."""


Buckets = Annotated[
    Annotated[int, Field(ge=2, le=1000)] | Annotated[list[Number], Field(min_length=1, max_length=1000)],
    needs("a whole number from 2 to 1000, or a list of edges"),
]
Pairs = Annotated[
    Literal["none", "auto"] | CountOrZero | list[Annotated[list[Name], Field(min_length=2, max_length=2)]],
    needs("none, auto, a whole number or a list of pairs of columns"),
]


class FeaturesSpec(Section):
    rules = features_rules

    use: Annotated[list[Name], Field(min_length=1)] | None = None
    """The columns to learn from. Default: all but the label, weight and exposure, identifiers and constants."""
    ignore: list[Name] = []
    """Columns to leave out."""
    types: dict[Name, ColumnType] = {}
    """Column types, as `{column: number | category | date | text}`. Default: inferred."""
    scale: Literal["standard", "none"] = "standard"
    """Whether numbers are standardised. Pixels are divided by 255 instead."""
    curves: Annotated[Literal["none", "auto"] | list[Name], needs("none, auto or a list of columns")] = "none"
    """Columns that get a curve in place of a straight line, where the rows show one: a list, `auto` (all) or `none`."""
    pairs: Pairs = "none"
    """Smooth effects of two columns: `none`, `auto`, at most this many, or a list such as `[[age, region]]`."""
    monotone: dict[Name, Literal["increasing", "decreasing"]] = {}
    """The way that the score must go as a number rises, as `{column: increasing | decreasing}`."""
    buckets: dict[Name, Buckets] = {}
    """`{column: count}` for quantile buckets beside the straight line, or `{column: [edges]}` in its place."""
    missing: dict[Name, list[Name]] = {}
    """Values that mean "missing" in one column, as `{column: [-999]}`."""
    crosses: list[Annotated[list[Name], Field(min_length=2, max_length=4)]] = []
    """Lists of columns whose combinations each get a term."""
    kernel: KernelSpec | None = None
    """Random features of a Gaussian kernel, beside the numbers. `kernel: {}` takes the defaults below."""


Cost = Annotated[float, Field(ge=1e-6, le=1e9)]  # So that no threshold rounds to 0 or 1.


class ErrorCosts(Section):
    false_positive: Cost
    """What it costs to predict the positive class wrongly, from 0.000001 to 1000000000."""
    false_negative: Cost
    """What it costs to miss the positive class, in the same unit."""


class ModelSpec(Section):
    rules = model_rules

    type: Literal[tuple(MODEL_TYPES)]  # type: ignore[valid-type]
    """The model. Required."""
    loss: Literal["hinge", "squared_hinge"] = "hinge"
    """The loss of an `svm`."""
    power: Annotated[
        float, Field(gt=1, lt=2), needs("a number between 1 and 2 (for 1 use poisson, and for 2 gamma)")
    ] = 1.5
    """For `tweedie`: the variance grows as the mean to this power, between 1 and 2."""
    l2: Annotated[Auto | NonNegative, needs("auto or a number of 0 or more")] = "auto"
    """The strength of the L2 penalty. `auto` chooses it on training rows alone."""
    l1: NonNegative = 0
    """The strength of the L1 penalty."""
    class_weight: Annotated[
        Literal["none", "balanced"] | dict[Name, Positive], needs("none, balanced or {class: weight above 0}")
    ] = "none"
    """`none`, `balanced`, or `{class: weight}`."""
    threshold: Annotated[
        Fraction | ErrorCosts,
        needs("a number between 0 and 1, or {false_positive: COST, false_negative: COST} with costs from 1e-6 to 1e9"),
    ] = 0.5
    """For `logistic`, the probability from which the positive class is predicted, or the costs of the two errors."""
    interval: Fraction | None = None
    """For a numeric label: also serve `low` and `high`, which hold this share of the labels."""
    errors: Literal["classical", "robust"] = "classical"
    """The standard errors. `robust` ones are the sandwich's, clustered by `data.split.by` where that is set."""

    @property
    def most_classes(self) -> float:
        """0 where the label is a number."""
        return MODEL_TYPES[self.type].most_classes

    @property
    def cutoff_probability(self) -> float:
        """Under costs, the p at which (1 - p) * false_positive = p * false_negative."""
        if isinstance(costs := self.threshold, ErrorCosts):
            return costs.false_positive / (costs.false_positive + costs.false_negative)
        return costs

    def check_class_names(self, classes: Sequence[str]) -> None:
        named = self.class_weight if isinstance(self.class_weight, dict) else {}
        if unknown := [name for name in named if name not in classes]:
            raise InputError(
                *(f'model.class_weight: there is no class "{name}".{did_you_mean(name, classes)}' for name in unknown)
            )


class TrainSpec(Section):
    rules = train_rules

    solver: Literal["auto", "sgd", "adam"] = "auto"
    """`auto` runs to the optimum. `sgd` and `adam` run as told."""
    learning_rate: Positive | None = None
    """For `sgd` and `adam`. Default: 0.01 and 0.001."""
    batch_size: Annotated[Literal["all"] | Count, needs("all or a whole number of 1 or more")] = 128
    """For `sgd` and `adam`: the rows of a step, or `all`."""
    steps: Count | None = None
    """For `sgd` and `adam`: how many steps to take. Default: 1,000."""
    epochs: Count | None = None
    """For `sgd` and `adam`, in place of `steps`: how many passes over the rows to make."""
    shuffle: bool = True
    """For `sgd` and `adam`: whether each epoch takes the rows in a new order."""
    init: Literal["zeros", "normal", "truncated_normal"] = "zeros"
    """For `sgd` and `adam`: the starting weights."""
    stop_below: Positive | None = None
    """For `sgd` and `adam`: stop once the objective is below this."""
    log_every: Count | None = None
    """Steps between two lines of progress. Default: 50, or without `stop_below` up to an epoch in a long fit."""
    checkpoint_every: Count | None = None
    """Steps between two checkpoints. Default: about every 30 seconds."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """`auto` uses every GPU that it finds. `gpu` without one is an error."""
    cluster: list[Address] = []
    """The workers, as `host:port`, this process first. Default: this process alone."""
    memory: Size | None = None
    """Features larger than this are streamed from disk. Default: half of the free memory."""

    def alone(self) -> "TrainSpec":
        """For a fit that the workers take no part in. A process can join a cluster only once."""
        return self.model_copy(update={"cluster": []})


class ValidateSpec(Section):
    schema_file: Location | None = Field(default=None, alias="schema")
    """A curated TFDV schema, as text. Default: learned from the data of the live model."""


class EvaluateSpec(Section):
    require: dict[Metric, Number] = {}
    """`{metric: bound}`: a floor, or a ceiling for a metric where less is better."""
    slices: list[Name] = []
    """Columns for each of whose values the metrics are given too."""


class PushSpec(Section):
    path: Place | None = None
    """Where versions are published: a folder, or a URL such as `s3://bucket/churn`. Default: `<output>/serving`."""
    refit: bool = False
    """After the verdict, fit the same terms and penalties to all rows, the test rows too, and push that."""


class Spec(Section):
    rules = rules_across_sections

    name: Annotated[Name, Field(pattern=r"^[^/\x00]+$"), needs("a name without a slash")] = "model"
    """The pipeline's name. Default: the spec file's stem."""
    output: Location = Path()
    """The folder for everything that runs write. Default: `runs/<name>`."""
    seed: CountOrZero = 0
    """Seeds the split, the solvers and the random features."""
    data: DataSpec
    features: FeaturesSpec = FeaturesSpec()
    model: ModelSpec
    train: TrainSpec = TrainSpec()
    validation: ValidateSpec = Field(ValidateSpec(), alias="validate")
    evaluate: EvaluateSpec = EvaluateSpec()
    push: PushSpec = PushSpec()
    beam: list[str] = []
    """Beam's pipeline options, such as `--direct_num_workers=4`."""

    @property
    def push_path(self) -> Path | Url:
        return self.push.path or self.output / "serving"
