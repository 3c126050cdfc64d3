import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from mhp.backends.batching import BatchingBackend
from tests.fakes import FakeBackend


class BlockedBackend(FakeBackend):
    def __init__(self):
        super().__init__()
        self.started, self.released = Event(), Event()

    def predict(self, images):
        self.started.set()
        assert self.released.wait(timeout=30)
        if images.shape[1] == 12:
            raise MemoryError
        return super().predict(images)


def test_waiting_requests_of_one_shape_share_a_batch_and_its_error(rng):
    backend = BatchingBackend(device := BlockedBackend())
    images = [rng.integers(0, 256, (1, n, 8, 3), np.uint8) for n in (4, 8, 4, 8, 12, 8, 12, 4)]
    with ThreadPoolExecutor(len(images)) as pool:
        futures = [pool.submit(backend.predict, images[0])]
        assert device.started.wait(timeout=30)
        futures += [pool.submit(backend.predict, image) for image in images[1:]]
        while sum(map(len, list(backend._queues.values()))) < len(images) - 1:
            time.sleep(0.001)
        device.released.set()
    assert sorted(device.batch_shapes) == [(1, 4, 8, 3), (2, 4, 8, 3), (3, 8, 8, 3)]
    for image, future in zip(images, futures, strict=True):
        if image.shape[1] == 12:
            with pytest.raises(MemoryError):
                future.result()
        else:
            assert np.array_equal(future.result()[0].logits, FakeBackend().predict(image)[0].logits)


def test_batching_backend_can_be_pickled():
    backend = pickle.loads(pickle.dumps(BatchingBackend(FakeBackend())))
    assert len(backend.predict(np.zeros((2, 4, 4, 3), np.uint8))) == 2
