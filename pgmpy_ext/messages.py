"""The package's warning class, and the wording that its errors share."""

import difflib
import sys
import warnings
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from types import FrameType
from typing import Any

import numpy as np


class PgmpyExtWarning(UserWarning):
    """Something in the data or the settings deserves a look, although a result was returned."""


def warn(message: str) -> None:
    """Issue a warning that points at the user's line, however deep the call."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("pgmpy_ext", "pgmpy", "sklearn"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, PgmpyExtWarning, stacklevel=level)


def spelling(label: Any) -> str:
    """A label's text without the differences that typing introduces."""
    return str(label).strip().casefold()


def near_match(label: Any, known: Iterable[Any]) -> str:
    """A sentence that suggests the closest known label, or nothing."""
    spellings = {spelling(other): other for other in known}
    close = difflib.get_close_matches(spelling(label), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def listing(labels: Collection[Any], most: int = 12) -> str:
    """A list's text, cut short if it is long."""
    shown = [repr(label) for label in islice(labels, most)]
    return "[" + ", ".join(shown + [f"... {len(labels) - most} more"] * (len(labels) > most)) + "]"


def position(label: Any, known: Collection[Any], what: str) -> int:
    """Where `label` stands in `known`. Raises ValueError, calling the known labels `what`, if it is absent."""
    try:
        return list(known).index(label)
    except ValueError:
        raise ValueError(f"{label!r} is not among {what} {listing(known)}.{near_match(label, known)}") from None


def check_method(method: str, options: Mapping[str, Collection[str]], **given: Any) -> None:
    """Refuse an unknown method, and any option that is set although the method would ignore it.

    `options` maps each method to the names, among those `given`, that it reads.
    """
    position(method, options, "the methods")
    for name, value in given.items():
        if value is not None and name not in options[method]:
            users = " or ".join(f"method={other!r}" for other in options if name in options[other])
            raise ValueError(f"{name}={value!r} has no effect with method={method!r}. Leave it out, or use {users}.")


def check_number(
    name: str, value: Any, low: float, high: float = sys.float_info.max, whole: bool = False, required: bool = False
) -> None:
    """Refuse a setting that is not a number from `low` to `high`. None will do unless one is `required`."""
    if value is None and not required:
        return
    if isinstance(value, bool) or not hasattr(value, "__index__" if whole else "__float__") or not low <= value <= high:
        span = f"from {low:g} to {high:g}" if high < sys.float_info.max else f"of at least {low:g}"
        raise ValueError(f"{name} is {value!r}. Give a {'whole ' * whole}number {span}.")


def check_folds(cv: int | None, name: str, value: float | None) -> None:
    """Refuse a bad number of folds, or any if the setting that they would choose is fixed."""
    check_number("cv", cv, 2, 100, whole=True)
    if cv is not None and value is not None:
        raise ValueError(f"cv={cv} has no effect when {name} is fixed. Give one of the two.")


def seed_of(random_state: Any) -> int:
    """A `random_state` as a whole number, which can seed the same draws again later."""
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(7), "little")
    check_number("random_state", random_state, 0, whole=True)
    return int(random_state)
