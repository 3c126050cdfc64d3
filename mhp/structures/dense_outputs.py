"""The network's outputs for one image, on the host."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class DenseOutputs:
    """The maps are float32, on the network's output grid, and span the whole input."""

    logits: np.ndarray  # (C, h, w), for all heads
    embedding: np.ndarray  # (C_F, h, w), the paper's F
    count: float  # the regressed number of people
