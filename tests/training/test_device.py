import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.errors import UserError
from genpapers.training.device import Hardware, choose, fixed_linear, largest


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
