"""numba's compiler with this package's settings. Only modules that are imported on first use may import it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _cached(function, OPTIONS)


def filler(function: Function) -> Function:
    """As `kernel`, for a function that only fills in arrays that it is given, and so needs no reference counts.

    Its sums may be taken in any order, so that the processor can add several terms at once.
    """
    return _cached(function, {**OPTIONS, "_nrt": False, "fastmath": {"reassoc", "contract"}})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # numba renews its cache when the kernel's own file changes, but a kernel also holds the code of its neighbours.
    function.__qualname__ += f"_{_last_change(Path(function.__code__.co_filename).parent)}"
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # neither the package's folder nor the user's cache folder is writable
        return cast(Function, numba.njit(function, **options))


@cache
def _last_change(folder: Path) -> int:
    return max((int(file.stat().st_mtime) for file in folder.glob("*.py")), default=0)


def inner(function: Function) -> Function:
    """Compile a function that allocates nothing and that only kernels of the same folder call.

    It needs no entry point for Python and no reference counts, which would cost more than a short loop does.
    """
    return cast(Function, numba.njit(function, **OPTIONS, **INNER_OPTIONS))


def inlined(function: Function) -> Function:
    """As `inner`, for a short function whose many arguments would cost more to pass than its work does."""
    return cast(Function, numba.njit(function, forceinline=True, **OPTIONS, **INNER_OPTIONS))
