"""scikit-learn's `X` and `y` as a frame and a Series.

Its own `validate_data` would turn a frame into one array, and refuse columns in another order.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from pgmpy_ext.data.encoding import aligned, labels


@dataclass
class FittedColumns:
    """The columns that a fit saw."""

    names: list[Hashable]
    from_frame: bool

    def frame(self, X: Any, estimator_name: str) -> pd.DataFrame:
        """New rows as a frame. Columns go by name if both they and the fit's had names, and otherwise by position."""
        data = as_frame(X)
        if self.from_frame and isinstance(X, pd.DataFrame):
            return data
        if data.shape[1] != len(self.names):
            raise ValueError(
                f"X has {data.shape[1]} features, but {estimator_name} is expecting {len(self.names)} "
                "features as input. Give the same columns as to fit."
            )
        return data.set_axis(labels(self.names), axis=1)


def remember_columns(estimator: Any, X: Any, names: list[Hashable]) -> FittedColumns:
    """Set an estimator's `n_features_in_` and `feature_names_in_`, as scikit-learn asks."""
    columns = FittedColumns(names, isinstance(X, pd.DataFrame))
    estimator.n_features_in_ = len(names)
    vars(estimator).pop("feature_names_in_", None)
    if columns.from_frame and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)
    return columns


def as_frame(X: Any) -> pd.DataFrame:
    """A frame as it is; anything else with the columns x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, list) and all(isinstance(row, list | tuple) for row in X):
        X = np.array(X, object)  # numpy would turn the numbers to text if any cell were text
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).add_prefix("x")


def as_target(y: Any, data: pd.DataFrame) -> pd.Series:
    """The classes as a Series in the order of the frame's rows."""
    target = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if isinstance(target, pd.Series):
        target = aligned(target, data)
    elif isinstance(target, pd.api.extensions.ExtensionArray) or (isinstance(target, list) and np.ndim(target) == 1):
        target = pd.Series(target)
    else:
        target = pd.Series(column_or_1d(target, warn=True))
    if len(target) != len(data):
        raise ValueError(f"y has {len(target)} values for {len(data)} rows. Give one class per row.")
    return target
