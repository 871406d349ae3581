"""All that depends on the kind of hardware: the choice of it, and its fast paths."""

import ctypes
import functools
import logging
import math
import platform
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from genpapers.errors import UserError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
BLOCK = 64  # columns whose maximum is taken at once
SMALL_PRODUCT = 1 << 19  # multiplications that take as long as a call to oneDNN does
SMALL_STEP = 1 << 22  # multiplications in a step of a search that one thread does quickest

_warn_once = functools.cache(logging.getLogger(__name__).warning)
Step = Callable[..., dict[str, Tensor]]  # trains on a batch, and returns its losses


@dataclass(frozen=True)
class Hardware:
    """A device, and the precision to train in. Decoding is always in float32."""

    device: str = "cpu"
    precision: str = "float32"

    @property
    def decoding_tokens(self) -> int:
        """Return how many source tokens to decode at once."""
        return 32_768 if self.device.startswith("cuda") else 2_048

    def describe(self) -> str:
        """Name the processor, for records and for the key of a timing."""
        if self.device.startswith("cuda"):
            return torch.cuda.get_device_name(self.device)
        name = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
        if self.device == "mps":
            return f"{name} (MPS)"
        vectors = torch.backends.cpu.get_cpu_capability()
        return f"{name} ({vectors}), {torch.get_num_threads()} threads"

    def prepare(self) -> None:
        """Set this process up for the device."""
        if self.device.startswith("cuda"):
            torch.cuda.set_device(torch.device(self.device).index or 0)
            # cuDNN's attention plans anew for every shape, and our batches have many shapes.
            torch.backends.cuda.enable_cudnn_sdp(False)
        else:
            keep_freed_memory()

    def synchronise(self) -> None:
        """Wait until the device has done all the work that it was given."""
        if self.device != "cpu":
            torch.accelerator.synchronize()

    def random_state(self) -> Tensor:
        """Return the state of the generator behind dropout and sampling on this device."""
        if self.device == "cpu":
            return torch.get_rng_state()
        return torch.get_device_module(self.device).get_rng_state(self.device)

    def set_random_state(self, state: Tensor) -> None:
        """Undo every draw since `random_state` returned `state`."""
        if self.device == "cpu":
            torch.set_rng_state(state)
        else:
            torch.get_device_module(self.device).set_rng_state(state, self.device)

    def accelerate(self, step: Step, replay: bool) -> Step:
        """Return a training step that takes CPU tensors and runs on this device."""
        if replay and self.device.startswith("cuda"):
            return _CudaGraphs(step)
        return lambda *batch: step(*(tensor.to(self.device) for tensor in batch))


def choose(device: str = "auto", precision: str = "auto") -> Hardware:
    """Pick a CUDA card that works, else the CPU; and bfloat16 only where it is computed natively.

    Apple's MPS has to be asked for: it keeps memory for each shape, and our batches have many.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = ["cuda"] * bool(gpus) + gpus + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if device not in ("auto", *devices):
        raise UserError(f"This machine has no device {device!r}. It has: {', '.join(devices)}.")
    if precision not in ("auto", *PRECISIONS):
        raise UserError(f"precision must be auto, float32 or bfloat16, not {precision!r}.")
    if device == "auto":
        device = _first_usable(["cuda", *gpus[1:]] if gpus else [])
    elif device.startswith("cuda") and (fault := _fault_of(device)):
        raise UserError(f"{fault} Set the device to cpu.")
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16(device) else "float32"
    return Hardware(device, precision)


def _first_usable(gpus: list[str]) -> str:
    for gpu in gpus:
        if not (fault := _fault_of(gpu)):
            return gpu
        _warn_once(f"{fault} Going on without it.")
    return "cpu"


def _fault_of(gpu: str) -> str | None:
    """Try one operation. Torch also counts a card that is too old for it, or whose driver is."""
    try:
        torch.ones(1, device=gpu).add(1).item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).strip().partition("\n")[0]
        return f"Torch cannot compute on {gpu} ({reason})."
    return None


def _has_bfloat16(device: str) -> bool:
    if device.startswith("cuda"):
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # Emulated bfloat16 is hundreds of times slower than float32.
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from handing large blocks back: the next step wants the same memory again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # parameter numbers from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 25)


def give_back_memory() -> None:
    """Hand back what `keep_freed_memory` kept. Whatever is wanted again is fetched again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on a single CPU thread within this block."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def threads_for(multiplications: int) -> AbstractContextManager:
    """Return a block for steps of this much work. Threads would spend a small one on waiting."""
    return one_thread() if multiplications < SMALL_STEP else nullcontext()


def fused_attention_is_slow(queries: Tensor, keys: Tensor) -> bool:
    """Say whether two plain products beat torch's kernel, for (batch, heads, time, head width).

    On a CPU they do in bfloat16, and in a step of a large search.
    """
    if not queries.is_cpu:
        return False
    batch, _, time, width = queries.shape
    return queries.dtype == torch.bfloat16 or (batch >= 8 >= time and keys.size(2) * width > 400)


def argmax(logits: Tensor) -> Tensor:
    """Return each row's best column. On a CPU, NumPy's search is vectorised and torch's is not."""
    if logits.is_cpu and logits.dtype == torch.float32:
        return torch.from_numpy(logits.detach().numpy().argmax(-1))
    return logits.max(-1).indices


def largest(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return `topk` of (rows, columns). On a CPU, that looks at one number at a time.

    A maximum is vectorised, and the best columns lie in the blocks with the best maxima.
    """
    if not rows.is_cpu or rows.numel() < 1 << 16 or rows.size(1) < 4 * count * BLOCK:
        return rows.topk(count)
    whole = rows.size(1) // BLOCK * BLOCK
    blocks = rows[:, :whole].unflatten(1, (-1, BLOCK)).amax(2).topk(count).indices
    columns = (BLOCK * blocks[:, :, None] + torch.arange(BLOCK)).flatten(1)
    columns = torch.cat([columns, torch.arange(whole, rows.size(1)).expand(len(rows), -1)], dim=1)
    values, picked = rows.gather(1, columns).topk(count)
    return values, columns.gather(1, picked)


def softmax_in_place(logits: Tensor) -> Tensor:
    """Return each row's softmax. A CPU writes it over the logits, which are still in its cache."""
    return torch.softmax(logits, -1, out=logits) if logits.is_cpu else logits.softmax(-1)


def sort_descending(rows: Tensor) -> Tensor:
    """Return each row's values, largest first. On a CPU, NumPy sorts twenty times faster."""
    if rows.is_cpu and rows.dtype == torch.float32:
        return -torch.from_numpy(np.sort(-rows.detach().numpy()))
    return rows.sort(descending=True).values


def fixed_linear(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """Return x -> x Wᵀ + b for weights that will not change, without gradients.

    An ordinary product rearranges the matrix at every call. On x86, oneDNN can do so once. A few
    rows against a small matrix, as in a step of a search, are quicker with a transposed copy.
    """
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    can_pack = weight.is_cpu and x86 and torch.backends.mkldnn.is_available()
    packed = torch.ops.mkldnn._reorder_linear_weight(weight) if can_pack else None
    few = SMALL_PRODUCT // len(weight) if can_pack else math.inf  # numbers in x
    transposed = weight.T.contiguous() if few >= weight.size(1) else None

    def linear(states: Tensor) -> Tensor:
        if transposed is None or states.numel() > few:
            return torch.ops.mkldnn._linear_pointwise.default(states, packed, bias, "none", [], "")
        return states.matmul(transposed) if bias is None else states.matmul(transposed).add_(bias)

    return linear


def logit_rows(weight: Tensor) -> int:
    """Return how many rows of logits to hold at once; on a CPU, as many as stay in its cache."""
    return max(128, (1 << 23 if weight.is_cpu else 1 << 29) // (len(weight) * weight.itemsize))


class _CudaGraphs:
    """Replay a step as one CUDA graph for each batch shape: small models wait on kernel launches.

    The step must not read a tensor's value on the host, nor make shapes that depend on values.
    Its result is valid until the next call.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()
        self._seen: set[tuple[torch.Size, ...]] = set()
        self._graphs: dict[tuple[torch.Size, ...], tuple] = {}

    def __call__(self, *batch: Tensor) -> dict[str, Tensor]:
        shapes = tuple(tensor.shape for tensor in batch)
        if shapes not in self._seen:  # a first, ordinary run lets the libraries set themselves up
            self._seen.add(shapes)
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._step(*(tensor.cuda() for tensor in batch))
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if shapes not in self._graphs:
            graph, inputs = torch.cuda.CUDAGraph(), [tensor.cuda() for tensor in batch]
            with torch.cuda.graph(graph, self._pool, self._stream):
                self._graphs[shapes] = graph, inputs, self._step(*inputs)
        graph, inputs, result = self._graphs[shapes]
        for recorded, tensor in zip(inputs, batch, strict=True):
            recorded.copy_(tensor.pin_memory(), non_blocking=True)
        graph.replay()
        return result
