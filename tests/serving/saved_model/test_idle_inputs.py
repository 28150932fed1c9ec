"""The clients of a first model are served by the next, which uses more of what they send."""

import numpy as np
import pandas as pd
import pytest
from running import coefficients, live_path, run, write_spec
from served import write

from tfx_linear.serving.saved_model.scorer import Scorer


def day(number):
    random, varies = np.random.default_rng(number), number > 1
    x, promo, rebate = random.normal(size=400), random.integers(0, 2, 400) * varies, random.integers(1, 9, 400) / 2
    table = pd.DataFrame({"x": x, "promo": np.where(promo, "on", "off"), "rebate": rebate if varies else None})
    mail = random.choice([f"zorbix{index}@example.com" for index in range(9)], 400)
    y = x + 0.3 * promo + 0.1 * (rebate - 2) * varies + random.normal(0, 0.001, 400)
    return table.assign(site=7, mail=mail, y=y)


def test_columns_come_into_use_under_the_same_signature(tmp_path):
    data = {"path": "days", "label": "y", "csv": {"decimal": ",", "delimiter": ";"}}
    spec = write_spec(tmp_path, data=data, model={"type": "linear", "l2": 0})
    request = {"x": [0.0, 0.0], "promo": ["off", "on"], "rebate": ["2", "4,5"], "site": [7.0, 7.0]}
    for number, terms, scores in [(1, {"x"}, [0, 0]), (2, {"x", "promo=on", "rebate"}, [0, 0.55])]:
        write(day(number), tmp_path / f"days/{number}.csv", sep=";", decimal=",")
        record = run(spec)
        assert (record.version, record.metrics["r2"]) == (number, pytest.approx(1, abs=1e-4))
        assert set(coefficients(spec).std_error.dropna().index) - {"(intercept)", "rebate=(missing)"} == terms
        signature = Scorer(live_path(spec)).saved_model.signatures["serving_default"]
        answer = signature(**{name: np.array(cells) for name, cells in request.items()})["prediction"]
        assert answer.numpy() == pytest.approx(scores, abs=1e-3)
    published = [*live_path(spec).rglob("*"), *tmp_path.rglob("*.html")]
    assert not [path for path in published if path.is_file() and b"zorbix" in path.read_bytes()]
