"""One BLAS thread, for small matrices: more threads add contention, and change the last digits."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context in which NumPy's and SciPy's BLAS use one thread."""
    limiter: AbstractContextManager[object] = _create_controller().limit(limits=1, user_api="blas")
    return limiter


@cache
def _create_controller() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, so it is done once."""
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded before its threads can be limited.

    return ThreadpoolController()
