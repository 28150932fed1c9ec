import numpy as np
import pytest

from tfx_linear.models import family_of
from tfx_linear.spec import InputError, ModelSpec, load_spec
from tfx_linear.spec.settings import settings_of
from tfx_linear.store import Record, fingerprint
from tfx_linear.store.history import changes

COSTS = "model.threshold={false_positive: 1, false_negative: 9}"


def spec(*overrides):
    return load_spec({"data": {"path": "rows.csv", "label": "y"}, "model": {"type": "logistic"}}, overrides)


def record(*overrides):
    return Record.model_validate_json(Record(run=1, settings=settings_of(spec(*overrides))).model_dump_json())


def test_settings_leave_out_defaults_places_and_secrets():
    found = settings_of(spec("model.l1=0", "beam=[--key=secret]", "push.path=there", "features.buckets.age=5", COSTS))
    assert found == {
        "data.label": "y",
        "features.buckets": {"age": 5},
        "model.type": "logistic",
        "model.threshold": {"false_positive": 1, "false_negative": 9},
    }


def test_changes_name_both_values_even_where_one_is_the_default():
    before, after = record("features.ignore=[a, b]"), record("model.l2=0.1", "features.kernel={}")
    assert changes(after, before) == [
        "features.ignore: [a, b] → []",
        "features.kernel.size: null → 2000",
        "features.kernel.gamma: null → auto",
        "model.l2: auto → 0.1",
    ]
    assert changes(after, after) == changes(after, None) == changes(after, Record(run=0)) == []


def test_a_refit_is_new_work_and_another_push_path_is_not():
    plain, moved, refitted = (fingerprint(spec(*one), []) for one in ([], ["push.path=there"], ["push.refit=true"]))
    assert plain == moved != refitted


def test_costs_give_the_threshold_with_the_least_expected_cost():
    model = ModelSpec.model_validate_json(spec(COSTS).model.model_dump_json())
    probability = np.linspace(0.005, 0.995, 100)
    found = family_of(model).answers(np.log(probability / (1 - probability))[:, None])["prediction"]
    assert model.cutoff_probability == pytest.approx(0.1)
    assert found.tolist() == (9 * probability > 1 - probability).tolist()


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (["model.threshold={false_positive: 1}"], "needs a number between 0 and 1, or {false_positive"),
        (["model.threshold={false_positive: 0, false_negative: 1}"], "with costs from"),
        ([COSTS, "model.type=svm"], "applies to logistic only"),
        ([COSTS, "model.class_weight=balanced"], "model.class_weight distorts"),
    ],
)
def test_costs_that_give_no_sound_threshold_are_refused(overrides, reason):
    with pytest.raises(InputError, match="^--set model.threshold") as caught:
        spec(*overrides)
    assert reason in str(caught.value)
