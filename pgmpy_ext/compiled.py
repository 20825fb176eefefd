"""numba's compiler with this package's settings. Only modules that are imported on first use may import it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    try:
        return cast(Function, numba.njit(function, cache=True, **OPTIONS))
    except RuntimeError:  # neither the package's folder nor the user's cache folder is writable
        return cast(Function, numba.njit(function, **OPTIONS))


def inner(function: Function) -> Function:
    """Compile a function that allocates nothing and that only kernels of the same file call.

    It needs no entry point for Python and no reference counts, which would cost more than a short loop does.
    """
    return cast(Function, numba.njit(function, **OPTIONS, **INNER_OPTIONS))
