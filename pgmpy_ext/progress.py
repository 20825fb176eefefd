"""Progress bars that honour pgmpy's configuration and appear only when a job turns out long."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pgmpy import config
from tqdm.auto import tqdm

Step = TypeVar("Step")
PATIENCE = 2.0  # seconds before a bar appears


def progress(steps: Iterable[Step], total: int | None, label: str, show: bool) -> Iterator[Step]:
    """Yield the steps. The bar is built late, since building one costs as much as a small fit."""
    start = time.perf_counter()
    remaining = iter(steps)
    for done, step in enumerate(remaining, 1):
        yield step
        if show and config.SHOW_PROGRESS and time.perf_counter() - start > PATIENCE:
            yield from tqdm(remaining, desc=label, total=total, initial=done, leave=False)
            return
