from unittest.mock import Mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.backend import device
from genpapers.backend.device import Hardware, choose, fixed_linear, largest
from genpapers.errors import UserError


def install_cards(monkeypatch, capability, *faults):
    """Pretend to have a card for each of `faults`: the error that it raises, or None."""

    def ones(size, device):
        if fault := faults[torch.device(device).index or 0]:
            raise fault
        return torch.zeros(size)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)


@pytest.mark.parametrize(
    ("cuda", "mps", "cpu_bfloat16", "expected"),
    [
        ((9, 0), False, False, Hardware("cuda", "bfloat16")),
        ((7, 5), False, True, Hardware("cuda", "float32")),
        (None, True, True, Hardware("cpu", "bfloat16")),
        (None, False, True, Hardware("cpu", "bfloat16")),
        (None, False, False, Hardware("cpu", "float32")),
    ],
)
def test_the_choice_follows_the_hardware(monkeypatch, cuda, mps, cpu_bfloat16, expected):
    install_cards(monkeypatch, cuda, *[None] * bool(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": cpu_bfloat16})
    assert choose() == expected
    assert choose("cpu", "float32") == Hardware("cpu", "float32")


def test_mps_is_used_when_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose("mps") == Hardware("mps", "float32")


@pytest.mark.parametrize(
    "fault",
    [
        RuntimeError("The NVIDIA driver on your system is too old"),
        torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging..."),
        torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
    ],
)
def test_a_card_that_cannot_compute_is_passed_over(monkeypatch, fault):
    monkeypatch.setattr(device, "_warn_once", warn := Mock())
    reason = str(fault).splitlines()[0]
    install_cards(monkeypatch, (6, 1), fault)
    assert choose("cpu").device == "cpu"
    warn.assert_not_called()
    assert choose().device == "cpu"
    assert reason in warn.call_args.args[0]
    with pytest.raises(UserError, match=rf"cuda:0 \({reason}\). Set the device to cpu"):
        choose("cuda:0")
    install_cards(monkeypatch, (8, 0), fault, None)
    assert choose() == Hardware("cuda:1", "bfloat16")


def test_what_is_not_there_is_refused():
    with pytest.raises(UserError, match=r"no device 'cuda:99'.*cpu"):
        choose("cuda:99")
    with pytest.raises(UserError, match="float32 or bfloat16"):
        choose("cpu", "float16")


@given(st.integers(4000, 9000), st.integers(1, 12), st.sampled_from([0.0, 0.5, 0.9995]))
def test_largest_is_topk(columns, count, banned):
    rows = torch.randn(17, columns).masked_fill(torch.rand(17, columns) < banned, -torch.inf)
    rows[0, -1], rows[1, 64 : 64 + count] = 9, 9  # past the last block, and all in one block
    values, picked = largest(rows, count)
    assert torch.equal(values, rows.topk(count).values)
    assert torch.equal(rows.gather(1, picked), values)
    assert all(len(set(own)) == count for own in picked.tolist())


@pytest.mark.parametrize("outputs", [16, 9000])
@pytest.mark.parametrize("shape", [(0,), (1,), (3, 1), (40, 30)])
@pytest.mark.parametrize("has_onednn", [True, False])
def test_a_fixed_product_is_torchs_linear(monkeypatch, outputs, shape, has_onednn):
    if not has_onednn:
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    layer, states = torch.nn.Linear(64, outputs), torch.randn(*shape, 64)
    torch.testing.assert_close(fixed_linear(layer.weight, layer.bias)(states), layer(states))
