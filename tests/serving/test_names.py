import io
import re

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tfx_linear.pipeline.tables import write_csv
from tfx_linear.serving.card import input_names


def test_input_names_are_lower_snake_case():
    headers = ["MonthlyCharges", "customerID", "price ($)", "price", "Größe", "年龄", "2020", "class", "%", "HTTPCode"]
    assert input_names(headers) == [
        *("monthly_charges", "customer_id", "price_2", "price", "gro_u00df_e"),
        *("u5e74_u9f84", "x_2020", "x_class", "column", "http_code"),
    ]


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.text("aA_2 $é年", max_size=4), unique=True, max_size=12))
def test_any_headers_get_legal_and_distinct_names(headers):
    names = input_names(headers)
    assert len(set(names)) == len(headers)
    assert all(re.fullmatch("[a-z][a-z0-9_]*", name) for name in names)


def test_text_that_a_spreadsheet_would_run_stays_text():
    cells = ["=1+1", "+SUM(A1)", "@x", " -a", "-1.5", 'say "a,b"', None]
    write_csv([pa.record_batch({"=name": cells, "value": [-0.5] * 7})], sink := io.BytesIO())
    assert sink.getvalue().decode().splitlines() == [
        "'=name,value",
        *(f"{cell},-0.5" for cell in ("'=1+1", "'+SUM(A1)", "'@x", "' -a", "-1.5", '"say ""a,b"""', "")),
    ]
