"""Dynamic batching: requests that wait for the device at the same time share a forward pass."""

from concurrent.futures import Future
from threading import Lock
from typing import Any

import numpy as np

from mhp.backends.base import Backend
from mhp.structures.dense_outputs import DenseOutputs


class BatchingBackend:
    """Only images of one shape are batched, since padding would change the network's outputs."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.spec = backend, backend.spec
        self._queues: dict[tuple[int, ...], list[tuple[np.ndarray, Future[DenseOutputs]]]] = {}
        self._queue_lock, self._device_lock = Lock(), Lock()

    def predict(self, images: np.ndarray) -> list[DenseOutputs]:
        shape, futures = images.shape[1:], [Future[DenseOutputs]() for _ in images]
        with self._queue_lock:
            self._queues.setdefault(shape, []).extend(zip(images, futures, strict=True))
        with self._device_lock:
            if not futures[0].done():  # otherwise another thread's batch included these images
                self._run_queue(shape)
        return [future.result() for future in futures]

    def _run_queue(self, shape: tuple[int, ...]) -> None:
        with self._queue_lock:
            images, futures = zip(*self._queues.pop(shape), strict=True)
        try:
            for future, outputs in zip(
                futures, self.backend.predict(np.stack(images)), strict=True
            ):
                future.set_result(outputs)
        except BaseException as error:
            for future in futures:
                future.set_exception(error)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchingBackend, (self.backend,)
