"""Threads for compiled work, which releases the GIL."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from humanbandit.arguments import worker_count


@contextmanager
def threads(n_jobs: Any) -> Iterator[ThreadPoolExecutor]:
    """On an error or Ctrl-C, work that has not started is dropped."""
    pool = ThreadPoolExecutor(worker_count(n_jobs))
    with threadpool_limits(1, user_api="blas"):  # whose idle threads would spin on our cores
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
