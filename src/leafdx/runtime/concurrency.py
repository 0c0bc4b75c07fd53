"""Ordered parallel mapping with bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like ``map``, on one thread for each core, with a bounded read-ahead."""
    pool = ThreadPoolExecutor(get_cpu_count())
    try:
        yield from pool.map(function, items, buffersize=4 * get_cpu_count())
    finally:
        pool.shutdown(cancel_futures=True)


def multiply_matrices(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return ``rows @ matrix``. One row bypasses BLAS, whose threads would spin on the backbone's cores."""
    return np.einsum("ij,jk->ik", rows, matrix) if len(rows) == 1 else rows @ matrix
