"""The network in ONNX Runtime, on the CPU."""

import os
from threading import Lock

import numpy as np
import onnx
import onnxruntime

from mhp.backends.base import split_batch
from mhp.backends.onnx_graph import build_onnx_model
from mhp.core.parallel import get_thread_count
from mhp.serialization.model_file import ModelFile
from mhp.structures.dense_outputs import DenseOutputs

MAX_SESSIONS = 4  # in one process

# Sessions live outside the backends, so that a backend can be pickled and its copies share one.
# The key has the process id, since a session's threads do not survive a fork. A child never
# releases the sessions that it inherited: their destructors would wait for those threads.
_sessions: dict[tuple[int, str, bool], onnxruntime.InferenceSession] = {}
_locks: dict[int, Lock] = {}


class OnnxBackend:
    def __init__(self, model: ModelFile) -> None:
        self.model, self.spec = model, model.metadata.network
        self.use_int8 = os.environ.get("MHP_FLOAT32") != "1"

    def predict(self, images: np.ndarray) -> list[DenseOutputs]:
        session = self._get_session()
        results = (session.run(None, {"images": image[None]}) for image in images)
        return [outputs for result in results for outputs in split_batch(*result)]

    def _get_session(self) -> onnxruntime.InferenceSession:
        process_id = os.getpid()
        key = process_id, self.model.checksum, self.use_int8
        with _locks.setdefault(process_id, Lock()):
            if key not in _sessions:
                for stale in [k for k in _sessions if k[0] == process_id][: 1 - MAX_SESSIONS]:
                    del _sessions[stale]
                _sessions[key] = create_session(build_onnx_model(self.model, self.use_int8))
            return _sessions[key]


def create_session(proto: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = get_thread_count()
    options.log_severity_level = 3
    # Spinning threads would take cores from the post-processing of other images.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, providers)
