import pytest
import torch

from mhp.core.errors import InputError
from mhp.models.devices import count_usable_gpus, resolve_device


@pytest.mark.parametrize("is_available", [False, True], ids=["old driver", "old card"])
def test_unusable_gpu_falls_back_to_the_cpu(is_available, monkeypatch, request):
    def launch_kernel(*_, **__):
        raise RuntimeError("no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
    monkeypatch.setattr(torch, "ones", launch_kernel)
    count_usable_gpus.cache_clear()
    request.addfinalizer(count_usable_gpus.cache_clear)
    assert resolve_device("auto") == torch.device("cpu")
    with pytest.raises(InputError, match="can use 0 CUDA devices"):
        resolve_device("cuda")
