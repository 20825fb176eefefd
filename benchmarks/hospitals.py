"""The heart disease data of four hospitals, in bins, with a graph for them."""

import numpy as np
import pandas as pd

from benchmarks.harness import public_file

SIGNS = ["cp", "exang", "thalach", "oldpeak", "slope", "ca", "thal", "restecg"]
EDGES = [
    *((cause, "disease") for cause in ("age", "sex", "chol")),
    *(("disease", sign) for sign in SIGNS),
    *[("age", "thalach"), ("age", "trestbps"), ("age", "fbs"), ("cp", "exang"), ("oldpeak", "slope")],
]
CUTS = {"age": [55], "chol": [240], "trestbps": [140], "thalach": [125, 150], "oldpeak": [0.1, 2]}


def load():
    """The patients with all their holes, and each one's site; None if the file is absent."""
    if not (path := public_file("heart_disease.csv")):
        return None
    raw = pd.read_csv(path)
    raw = raw.assign(chol=raw.chol.replace(0, np.nan), disease=raw.pop("num") > 0)
    for name, cuts in CUTS.items():
        raw[name] = pd.cut(raw[name], [-np.inf, *cuts, np.inf], right=False, labels=False)
    return raw.drop(columns="site").astype("category"), raw.site
