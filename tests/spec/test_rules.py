"""Keys that suit only some models, or do not go together."""

import pytest

from tfx_linear.models import family_of
from tfx_linear.spec import InputError, ModelSpec, load_spec
from tfx_linear.spec.model_types import MODEL_TYPES


def load(tmp_path, model, features="{}", data=""):
    path = tmp_path / "s.yaml"
    path.write_text(f"data: {{path: a.csv, label: y, {data}}}\nfeatures: {features}\nmodel: {{type: {model}}}\n")
    return load_spec(path)


@pytest.mark.parametrize(
    ("keys", "start", "way_out"),
    [
        (("gamma", "{}", "exposure: years"), "1 data.exposure: applies to poisson and tweedie", "data.weight"),
        (("logistic", "{}", "exposure: years"), "1 data.exposure", "data.weight"),
        (("tweedie, power: 2",), "3 model.power: needs a number between 1 and 2", "gamma"),
        (("tweedie, power: 1",), "3 model.power", "poisson"),
        (("logistic, interval: 0.9",), "3 model.interval", "Remove"),
        (("svm, errors: robust",), "3 model.errors: model.type svm has no standard errors", "logistic"),
        (("softmax", "{monotone: {a: increasing}}"), "2 features.monotone", "logistic"),
        (("linear", "{monotone: {a: increasing}, kernel: {}}"), "2 features.monotone.a", "Keep one"),
        (("linear", "{monotone: {a: increasing}, pairs: [[b, A]]}"), "2 features.monotone.a", "features.pairs"),
        (("linear", "{monotone: {a: increasing}, crosses: [[b, a]]}"), "2 features.monotone.a", "features.crosses"),
        (("linear", "{pairs: [[a, A]]}"), "2 features.pairs[0]: needs two different", "features.curves"),
        (("linear", "{buckets: {a: [9, 10, 10]}}"), "2 features.buckets.a: needs edges that rise", "Sort"),
        (("linear", "{buckets: {a: [1, x]}}"), "2 features.buckets.a: needs", "list of edges"),
    ],
)
def test_a_fault_has_its_line_and_the_way_out(tmp_path, keys, start, way_out):
    with pytest.raises(InputError) as caught:
        load(tmp_path, *keys)
    [reason] = caught.value.reasons
    assert f"s.yaml:{start}" in reason and way_out in reason


def test_automatic_pairs_suit_every_spec(tmp_path):
    spec = load(tmp_path, "svm", "{pairs: auto, monotone: {a: increasing}, buckets: {b: [9, 10, 1e2]}}")
    assert (spec.features.pairs, spec.features.buckets) == ("auto", {"b": [9, 10, 100]})


@pytest.mark.parametrize("name", MODEL_TYPES)
def test_the_spec_knows_which_families_have_standard_errors(name):
    assert MODEL_TYPES[name].has_errors == family_of(ModelSpec(type=name)).has_standard_errors
