"""A variable: its name, its states and their order, and which state a user's label stands for."""

import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pgmpy_ext.messages import position

Kind = Literal["categories", "measurement", "identifier"]
Number = Real | Decimal  # databases hand out the latter


@dataclass
class Variable:
    """A column as the methods see it.

    Attributes
    ----------
    states : in the order of a table's axis. A measurement or an identifier has none.
    scale : the categories of an ordered categorical, from low to high. `state_names` may list them otherwise.
    latent : whether the model says that it is never observed, so that its states mean whatever EM finds.
    """

    name: Hashable
    states: list[Any]
    scale: list[Any] | None = None
    kind: Kind = "categories"
    latent: bool = False

    @property
    def ordered(self) -> bool:
        """Whether the user has declared an order. That of numbers is only a hypothesis, since they may be codes."""
        return self.scale is not None and set(self.states) <= {*self.scale, *self._scale_states()}

    @cached_property
    def ranks(self) -> NDArray[np.intp] | None:
        """Each state's place from low to high: in the declared order, else as a number. None if there is no order."""
        if self.ordered:
            scale = self._scale_states()
            return np.argsort(np.argsort([scale.index(state) for state in self.states]))
        if all(isinstance(state, Number) for state in self.states):
            return np.argsort(np.argsort(np.array(self.states, float)))
        return None

    def _scale_states(self) -> list[Any]:
        """The state that each label of the scale stands for."""
        codes = [self.match(label) for label in self.scale or ()]
        return [self.states[code] for code in codes if code >= 0]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _codes_by_text(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = {}
        for code, state in enumerate(self.states):
            for text in texts(state):
                codes.setdefault(text, []).append(code)
        return codes

    def match(self, label: Any) -> int:
        """The code of the state that a label stands for, or -1.

        An equal state comes first. Otherwise it is the only state that prints as the label does, apart from
        surrounding spaces and Unicode form. So 1 is the state "1" of a model that was read from a file.
        """
        if not isinstance(label, Hashable):
            return -1
        if label in self._codes:
            return self._codes[label]
        alike = {code for text in texts(label) for code in self._codes_by_text.get(text, ())}
        return alike.pop() if len(alike) == 1 else -1

    def code(self, label: Any) -> int:
        """As `match`, but raises ValueError, with the near match, if no state fits."""
        code = self.match(label)
        return code if code >= 0 else position(label, self.states, f"the states of {self.name!r}, which are")


def tidy(text: str) -> str:
    """Text without surrounding spaces, and with accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def texts(label: Any) -> set[str]:
    """How a label may have been written to a file. A whole number has two forms, since a hole makes it a float."""
    if isinstance(label, Real) and not isinstance(label, bool) and float(label).is_integer():
        return {str(int(float(label))), str(float(label)), str(label)}
    return {tidy(str(label))}
