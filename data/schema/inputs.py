"""What clients send to a model. TensorFlow refuses a request with one input too many or too few, so the list holds."""

from collections.abc import Iterator

from tfx_linear.data.names import listed
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.evidence import CONSTANT, EMPTY, IDENTIFIER
from tfx_linear.data.schema.layout import Choices, Column, Layout, Reading


def choose_inputs(
    catalog: Catalog, choices: Choices, readings: list[Reading], ignored: dict[str, str], live: Layout | None
) -> list[Column]:
    """The features, and unused inputs: columns that may come to vary, and those that clients already send."""
    features = [_input(reading, catalog) for reading in readings]
    if not live:
        idle = (name for name, reason in ignored.items() if reason in (CONSTANT, EMPTY))
        return [*features, *(_idle_input(name, ignored[name], catalog, choices) for name in idle)]
    now, before = {one.name: one for one in readings}, {one.name: one for one in live.features}
    inputs = {}
    for sent in live.served_inputs():
        if feature := now.get(sent.name):
            # Unless the type itself has changed, a number that clients send as a string stays one.
            was_number = before.get(sent.name, feature).type == "number" or bool(feature.clock)
            is_numeral = feature.type == "number" != sent.type and was_number
            kind = "text" if is_numeral else feature.type
            inputs[sent.name] = Column(name=sent.name, type=kind, shape=feature.shape)
        elif _is_open(sent.name, choices) and (
            sent.name not in before or ignored.get(sent.name) in (CONSTANT, EMPTY, IDENTIFIER)
        ):
            inputs[sent.name] = sent
    return [*inputs.values(), *(column for column in features if column.name not in inputs)]


def notices_of_inputs(
    inputs: list[Column], ignored: dict[str, str], withdrawn: list[str], live: Layout | None
) -> Iterator[str]:
    idle = {one.name for one in live.served_inputs()} - {one.name for one in live.features} if live else set()
    if woken := [one.name for one in inputs if one.name in idle and one.name not in ignored]:
        yield f"now used, having begun to vary: {listed(woken)}"
    if unused := [one.name for one in inputs if one.name in ignored]:
        yield f"serving_default takes {listed(unused)} all the same, so that its inputs stay as they are"
    if live and (changes := _dtypes(inputs) ^ _dtypes(live.served_inputs())):
        names = listed(sorted({name for name, _ in changes}))
        yield f"serving_default differs from the live model's in {names}, so its clients must change their requests"
    if withdrawn:
        yield (
            f"the live model holds values of {listed(withdrawn)}. New models do not, but earlier versions and their"
            " reports keep them until you delete those"
        )


def _input(reading: Reading, catalog: Catalog) -> Column:
    """Times are sent as the files write them, as dates are."""
    is_written = reading.clock and catalog.evidence[reading.name].whole.clocks
    return Column(name=reading.name, type="text" if is_written else reading.type, shape=reading.shape)


def _dtypes(inputs: list[Column]) -> set[tuple[str, bool]]:
    return {(one.name, one.type in ("number", "image")) for one in inputs}


def _idle_input(name: str, reason: str, catalog: Catalog, choices: Choices) -> Column:
    """A string can carry whatever an empty column turns out to hold."""
    evidence = catalog.evidence[name]
    inferred = "text" if reason == EMPTY or evidence.whole.sure_clocks else evidence.type
    return Column(name=name, type=choices.types.get(name, inferred))


def _is_open(name: str, choices: Choices) -> bool:
    roles = choices.label, choices.weight, choices.exposure, choices.by
    return choices.use is None and name not in (*choices.ignore, *roles)
