"""The colours, figures and text handling that the plots share."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

BLUE = "#0072B2"
ORANGE = "#E69F00"
RED = "#D55E00"
GREY = "#999999"
INK = "#333333"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's names are text, even with $ in them


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given Axes, or those of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=(min(width, 40), min(height, 40)), layout="constrained")[1]


def wrapped(name: Any, width: int) -> str:
    """A name on as many lines as it needs, broken at spaces and after underscores."""
    return textwrap.fill(str(name).replace("_", "_\r"), width, replace_whitespace=False).replace("\r", "")


def fitted(estimator: Any, attribute: str, kind: str) -> Any:
    """A fitted attribute of an estimator in either API, or of its prior. Raises ValueError if there is none."""
    for holder in (estimator, getattr(estimator, "estimator_", None), getattr(estimator, "prior_", None)):
        if hasattr(holder, attribute):
            return getattr(holder, attribute)
    raise ValueError(
        f"This plot needs {kind}, and this {type(estimator).__name__} is not one. Pass the estimator after fitting."
    )
