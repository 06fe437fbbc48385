"""A tile-algebra kernel as the PyTorch operator `torch.ops.tile_norm.rms_norm`."""

import math
from collections.abc import Sequence

import torch

from . import _native
from ._native import NpuFault

__all__ = ["NpuFault", "profile", "rms_norm"]


def _rows(x: torch.Tensor) -> torch.Tensor:
    """`x` as a matrix. That is a view, unless its leading dimensions have no common stride."""
    if x.dim() == 0:
        raise ValueError("rms_norm: x must have at least one dimension")
    return x.detach().reshape(math.prod(x.shape[:-1]), x.shape[-1])


@torch.library.custom_op("tile_norm::rms_norm", mutates_args=(), device_types="cpu")
def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6, simulate: bool = False) -> torch.Tensor:
    """The RMS norm of the last dimension, in float32, float16 or bfloat16.

    With `simulate` it runs on the simulated NPU, and raises `NpuFault` for what would go wrong on the chip.
    """
    arguments = _rows(x), weight.detach(), eps
    y = _native.simulate(*arguments, [])[0] if simulate else _native.rms_norm(*arguments)
    return torch.from_dlpack(y).view(x.shape)


@rms_norm.register_fake
def _result_for_tracing(x, weight, eps=1e-6, simulate=False):
    return x.new_empty(x.shape)


def _save(ctx, inputs, output):
    x, weight, ctx.eps, _ = inputs
    ctx.save_for_backward(x, weight)


def _backward(ctx, grad):
    x, weight = (tensor.float() for tensor in ctx.saved_tensors)
    scale = (x.square().mean(-1, keepdim=True) + ctx.eps).rsqrt()
    normed, weighted = x * scale, grad * weight
    grad_x = scale * (weighted - normed * (weighted * normed).mean(-1, keepdim=True))
    return grad_x, (grad * normed).sum_to_size(weight.shape), None, None


rms_norm.register_autograd(_backward, setup_context=_save)


def profile(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6, omitted_syncs: Sequence[int] = ()) -> str:
    """The simulator's profile of `rms_norm`. It skips the flags numbered in `omitted_syncs`, which plants a race."""
    return _native.simulate(_rows(x), weight.detach(), eps, omitted_syncs)[1]
