"""Limit BLAS threads: NumPy's and SciPy's pools busy-wait, and so compete for the cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_get_thread_pools = cache(ThreadpoolController)  # discovering the pools takes milliseconds


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Run BLAS on one thread, for work that alternates between the libraries or is parallel."""
    with _get_thread_pools().limit(limits=1, user_api="blas"):
        yield
