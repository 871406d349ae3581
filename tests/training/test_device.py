import pytest
import torch

from genpapers.errors import UserError
from genpapers.training.device import Hardware, choose


@pytest.mark.parametrize(
    ("cuda", "mps", "cpu_bfloat16", "expected"),
    [
        ((9, 0), False, False, Hardware("cuda", "bfloat16")),
        ((7, 5), False, True, Hardware("cuda", "float32")),
        (None, True, True, Hardware("mps", "float32")),
        (None, False, True, Hardware("cpu", "bfloat16")),
        (None, False, False, Hardware("cpu", "float32")),
    ],
)
def test_the_choice_follows_the_hardware(monkeypatch, cuda, mps, cpu_bfloat16, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(bool(cuda)))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": cpu_bfloat16})
    assert choose() == expected
    assert choose("cpu", "float32") == Hardware("cpu", "float32")


def test_what_is_not_there_is_refused():
    with pytest.raises(UserError, match=r"no device 'cuda:99'.*cpu"):
        choose("cuda:99")
    with pytest.raises(UserError, match="float32 or bfloat16"):
        choose("cpu", "float16")
