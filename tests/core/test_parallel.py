import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mhp.core.parallel import WeightedSemaphore, map_threaded, map_with_progress


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def compute_absolute_values(items):
    return list(map_threaded(abs, items))


def test_semaphore_never_exceeds_its_capacity(rng):
    semaphore, weights = WeightedSemaphore(10), []

    def get_total_weight(weight):
        with semaphore.acquire(weight):
            weights.append(weight)
            time.sleep(0.001)
            total = sum(weights.copy())
            weights.remove(weight)
        return total

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(get_total_weight, rng.integers(1, 11, 200).tolist())) == 10


def test_map_threaded_leaves_blas_threads_unchanged():
    with threadpool_limits(2, user_api="blas"):
        expected = get_blas_thread_counts()
        for _ in zip(map_threaded(abs, [1]), map_threaded(abs, [1, 2]), strict=False):
            assert get_blas_thread_counts() == expected
        assert map_with_progress(lambda _: get_blas_thread_counts(), [0], "test") == [{1}]
        assert get_blas_thread_counts() == expected


def test_map_threaded_yields_results_before_an_iterator_error():
    results = map_threaded(abs, (1 // item for item in (-1, 1, 0)))
    assert [next(results), next(results)] == [1, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_map_threaded_works_after_fork():
    unfinished = map_threaded(abs, range(100))
    next(unfinished)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(compute_absolute_values, [[-1, -2]]).get(60) == [1, 2]
    assert list(unfinished) == list(range(1, 100))
