"""The network in torch, for GPUs and for models that have no ONNX graph."""

import os

import numpy as np
import torch
from torch import nn

from mhp.backends.base import split_batch
from mhp.models.devices import autocast_context, get_compute_dtype
from mhp.models.network import MHParserNetwork
from mhp.structures.dense_outputs import DenseOutputs


class TorchBackend:
    """Takes ownership of `network`, which it converts in place."""

    def __init__(self, network: MHParserNetwork, device: torch.device) -> None:
        network.eval().requires_grad_(False)
        for module in network.modules():
            if isinstance(module, nn.Linear | nn.Conv2d):
                module.to(get_compute_dtype(device))  # once, instead of in every autocast call
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.spec, self.device, self._process_id = network.spec, device, os.getpid()

    @torch.no_grad()
    def predict(self, images: np.ndarray) -> list[DenseOutputs]:
        if os.getpid() != self._process_id:
            torch.set_num_threads(1)  # OpenMP's thread pool deadlocks after a fork
        with autocast_context(self.device):
            logits, embedding, density = self.network(torch.from_numpy(images).to(self.device))
        return split_batch(*(t.cpu().numpy() for t in (logits, embedding, density.sum(dim=(1, 2)))))
