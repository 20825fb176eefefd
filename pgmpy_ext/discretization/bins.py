"""A column's bins, and what they are called in files and for readers."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from itertools import pairwise
from typing import Any

import numpy as np

from pgmpy_ext.discretization.measurements import SortedValues
from pgmpy_ext.tables.layout import Floats, Ints

FULL_DIGITS = 8  # a cut with no more digits than this is written in full
FEWEST_DIGITS = 4
MOST_DIGITS = 17  # enough for any float
LABEL_ERROR = 1e-3  # how far a rounded label may be from its cut, as a share of the bins on either side
NUMERAL = r"m?[0-9]+(?:p[0-9]+)?(?:em?[0-9]+)?"
RANGE_LABELS = {
    re.compile(f"below_({NUMERAL})"): "< {}",
    re.compile(f"from_({NUMERAL})_to_({NUMERAL})"): "{} to {}",
    re.compile(f"from_({NUMERAL})"): "≥ {}",
}


@dataclass
class Bins:
    """One column's bins. Each includes its lower edge, and the outer two are open."""

    cuts: Floats
    labels: list[str]
    counts: Floats  # of the training rows

    @property
    def was_empty(self) -> bool:
        """Whether nothing showed that the column holds numbers."""
        return not len(self.cuts) and not self.counts.any()

    def codes(self, values: Floats) -> Ints:
        """Each value's bin, with -1 for a hole."""
        return np.where(np.isnan(values), -1, self.cuts.searchsorted(values, "right"))


def readable(label: Any) -> str:
    """A bin's label as a reader wants it. The text of any other label is left as it is.

    Examples
    --------
    >>> [readable(label) for label in ("below_m1", "from_m1_to_27p85", "from_27p85", "from_home")]
    ['< -1', '-1 to 27.85', '≥ 27.85', 'from_home']
    """
    for pattern, template in RANGE_LABELS.items():
        if match := pattern.fullmatch(str(label)):
            return template.format(*(numeral.replace("p", ".").replace("m", "-") for numeral in match.groups()))
    return str(label)


def range_labels(edges: list[float]) -> list[str]:
    """Names such as `below_2p5`, `from_2p5_to_10` and `from_10`, which survive pgmpy's file formats.

    A point is written p and a minus sign m.
    """
    if not edges:
        return ["all"]
    texts = [repr(edge + 0.0).removesuffix(".0").replace(".", "p").replace("-", "m").replace("+", "") for edge in edges]
    return [f"below_{texts[0]}", *(f"from_{low}_to_{high}" for low, high in pairwise(texts)), f"from_{texts[-1]}"]


def shortened(cuts: Floats, column: SortedValues) -> list[float]:
    """Learnt cuts for labels: with the fewest digits that leave each of the column's values on its side."""
    exact = cuts.tolist()
    if all(with_digits(cut, FULL_DIGITS) == cut for cut in exact):
        return exact
    widths = np.diff([column.finite[0], *exact, column.finite[-1]])
    slack = LABEL_ERROR * np.minimum(widths[:-1], widths[1:])
    below, above = column.around(cuts)
    lows = np.maximum(below, cuts - slack).tolist()
    highs = np.minimum(above, cuts + slack).tolist()
    return [_shortest(cut, low, high) for cut, low, high in zip(exact, lows, highs)]


def _shortest(cut: float, low: float, high: float) -> float:
    """A short decimal near `cut`, above `low` and not above `high`."""
    if with_digits(cut, FULL_DIGITS) == cut:
        return cut
    for digits in range(FEWEST_DIGITS, MOST_DIGITS):
        rounded_down = float(Context(digits, ROUND_FLOOR).create_decimal(cut))  # for a value that lies on the cut
        for rounded in (with_digits(cut, digits), rounded_down):
            if low < rounded <= high:
                return rounded
    return cut


def with_digits(number: float, digits: int) -> float:
    """A number rounded to so many significant digits."""
    return float(f"{number:.{digits}g}")


def check_labels(name: Hashable, labels: Any, n_bins: int) -> list[str]:
    """A user's names for a column's bins. Raises ValueError unless they fit, and can be saved."""
    if isinstance(labels, str) or not hasattr(labels, "__len__") or not len(set(labels)) == len(labels) == n_bins:
        raise ValueError(f"{name!r} has {n_bins} bins, and the labels {labels!r}. Give one distinct label per bin.")
    for label in labels:
        if not isinstance(label, str) or not re.fullmatch(r"[A-Za-z0-9_]+", label):
            raise ValueError(
                f"The label {label!r} of {name!r} would not survive pgmpy's file formats. Use letters, digits and _."
            )
    return [str(label) for label in labels]


def check_cuts(name: Hashable, cuts: Any, most_bins: int) -> Floats:
    """A user's cuts for a column. Raises ValueError unless they are finite numbers that increase."""
    given = np.atleast_1d(np.array(cuts, object))
    if given.ndim > 1 or not all(hasattr(cut, "__float__") and not isinstance(cut, str | bool) for cut in given):
        raise ValueError(f"The cuts of {name!r} are {cuts!r}. Give a list of numbers, such as [18, 65].")
    numbers = np.array([float(str(cut) if isinstance(cut, np.floating) else cut) for cut in np.atleast_1d(cuts)])
    if not np.isfinite(numbers).all() or (np.diff(numbers) <= 0).any():
        raise ValueError(
            f"The cuts of {name!r} are {cuts!r}. Give finite numbers that increase; the outer bins are open already."
        )
    if len(numbers) >= most_bins:
        raise ValueError(f"{name!r} has {len(numbers):,} cuts, past the limit of {most_bins:,} bins. Give fewer.")
    return numbers
