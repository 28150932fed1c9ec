"""The same job as a plain pandas and scikit-learn script, which validates nothing. Usage: runs_script.py FILE L2"""

import json
import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

train, test = train_test_split(pd.read_csv(sys.argv[1]), test_size=0.2, random_state=0)
train_label, test_label = train.pop("y"), test.pop("y")
features = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
)
model = make_pipeline(features, LogisticRegression(C=1 / (float(sys.argv[2]) * len(train)), max_iter=1000))
print(json.dumps({"accuracy": model.fit(train, train_label).score(test, test_label)}))
