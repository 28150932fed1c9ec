import pandas as pd
import pytest


@pytest.fixture(scope="session")
def telco(reference_data):
    table = pd.read_csv(reference_data / "telco/Telco-Customer-Churn.csv", na_values=" ").drop(columns="customerID")
    return table.sample(frac=1, random_state=0)
