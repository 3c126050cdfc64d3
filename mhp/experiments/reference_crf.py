"""The paper's solver, pydensecrf. It visits every pixel and label, on one core."""

from dataclasses import dataclass

import numpy as np

from mhp.core.errors import InputError
from mhp.postprocessing.crf.energy import Pairwise, get_active_kernels
from mhp.serialization.metadata import KernelWeights


@dataclass(frozen=True)
class PyDenseCrf:
    pairwise: Pairwise

    def solve(self, unary: np.ndarray, weights: KernelWeights) -> np.ndarray:
        try:
            from pydensecrf.densecrf import DenseCRF
        except ImportError:
            raise InputError(
                'crf.engine: pydensecrf is not installed; run pip install ".[pydensecrf]"'
            ) from None
        pixels = np.arange(unary[0].size)
        crf = DenseCRF(len(pixels), len(unary))
        crf.setUnaryEnergy(np.ascontiguousarray(-unary.reshape(len(unary), -1), np.float32))
        for kernel, weight in get_active_kernels(weights).items():
            features = self.pairwise.compute_features(kernel, pixels).T
            crf.addPairwiseEnergy(np.ascontiguousarray(features, np.float32), compat=weight)
        labels = np.argmax(crf.inference(self.pairwise.settings.iterations), axis=0)
        return labels.astype(np.uint8).reshape(unary.shape[1:])
