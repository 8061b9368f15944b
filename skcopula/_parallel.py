"""Independent tasks, run through joblib behind a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed

T = TypeVar("T")


def with_progress(items: Iterable[T], verbose: bool, total: int | None = None) -> Iterable[T]:
    """Return the items, behind a progress bar if `verbose`."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, total=total)


def run_tasks(
    function: Callable[[Any], T],
    tasks: Iterable[Any],
    n_jobs: int | None = None,
    verbose: bool = False,
    total: int | None = None,
) -> Iterator[T]:
    """Yield ``function(task)`` for each task, in order; tasks are taken only as needed."""
    results = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(function)(task) for task in tasks
    )
    yield from with_progress(results, verbose, len(tasks) if isinstance(tasks, Sized) else total)
