"""Compares the operator with PyTorch's own, and follows errors and memory across the boundary."""

import sys

import numpy
import pytest
import torch
from tile_norm import NpuFault, _native, profile, rms_norm

# Views of a 40×96 matrix.
VIEWS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.t(),
    "window": lambda x: x[3:38, 5:72],
    "stepped": lambda x: x[::3, 1::2],
    "repeated rows": lambda x: x[1].expand(19, 96),
    "repeated columns": lambda x: x[:, 2:3].expand(40, 7),
    "overlapping": lambda x: x.flatten().unfold(0, 50, 7)[:33],
    "permuted": lambda x: x.view(5, 8, 96).permute(2, 0, 1),
    "vector": lambda x: x[:, 4],
    "one column": lambda x: x[:, :1],
    "no rows": lambda x: x[:0],
    "no columns": lambda x: x[:, :0],
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(7)


def reference(x, weight, eps=1e-6):
    """PyTorch's result in float64, rounded once."""
    return torch.nn.functional.rms_norm(x.double(), weight.shape, weight.double(), eps).to(x.dtype)


@pytest.mark.parametrize("simulate", [False, True], ids=["cpu", "npu"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("view", VIEWS)
def test_strided_tensors_agree_with_pytorch(view, dtype, simulate):
    x = VIEWS[view](torch.randn(40, 96, dtype=dtype))
    weight = torch.randn(2 * x.shape[-1], dtype=dtype)[1::2]
    torch.testing.assert_close(rms_norm(x, weight, 0.25, simulate), reference(x, weight, 0.25))


@pytest.mark.parametrize("simulate", [False, True], ids=["cpu", "npu"])
def test_a_models_width_fits_and_float16_squares_do_not_overflow(simulate):
    x, weight = 1000 * torch.randn(9, 8192).half(), torch.randn(8192).half()
    torch.testing.assert_close(rms_norm(x, weight, simulate=simulate), reference(x, weight))


def test_the_simulator_passes_cores_that_reuse_their_buffers():
    x, weight = torch.randn(8, 4001).t(), torch.randn(8)
    assert "No core had a second item" not in profile(x, weight)
    torch.testing.assert_close(rms_norm(x, weight, simulate=True), reference(x, weight))


def test_numpy_may_pass_negative_strides_and_read_only_arrays():
    x, weight = torch.randn(6, 10), torch.randn(10)
    flipped = x.numpy()[::-1, ::-1]
    flipped.flags.writeable = False
    y = torch.from_dlpack(_native.rms_norm(flipped, weight.numpy()[::-1], 1e-6))
    torch.testing.assert_close(y, reference(x, weight).flip(0, 1))


def test_gradients_agree_with_pytorch():
    x, weight = torch.randn(3, 5, 24, requires_grad=True), torch.randn(24, requires_grad=True)
    grad = torch.randn(3, 5, 24)
    found, expected = (torch.autograd.grad(norm(x, weight), (x, weight), grad) for norm in (rms_norm, reference))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_pytorch_accepts_the_registration(dtype):
    x, weight = torch.randn(24, 5, dtype=dtype, requires_grad=True), torch.randn(24, dtype=dtype, requires_grad=True)
    torch.library.opcheck(torch.ops.tile_norm.rms_norm.default, (x.t().detach().requires_grad_(), weight))


def test_it_compiles_into_one_graph():
    x, weight = torch.randn(4, 32), torch.randn(32)
    model = torch.compile(lambda x: rms_norm(x + 1, weight).relu(), backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(model(x), reference(x + 1, weight).relu())


def test_a_row_too_long_for_the_chip_raises_the_simulators_report():
    x, weight = torch.randn(2, 20_000), torch.randn(20_000)
    torch.testing.assert_close(rms_norm(x, weight), reference(x, weight))
    with pytest.raises(NpuFault, match=r"(?s)UB overflows.*kernel\.rs:\d+.*`input` 2 × 80000.*fix: "):
        rms_norm(x, weight, simulate=True)


def test_a_missing_flag_raises_the_simulators_report():
    x, weight = torch.randn(4, 64), torch.randn(64)
    assert "MTE2" in profile(x, weight)
    with pytest.raises(NpuFault, match=r"(?s)read-after-write race on element \(0, 0\).*kernel\.rs:\d+.*fix: "):
        profile(x, weight, omitted_syncs=range(100))


@pytest.mark.parametrize(
    "x, weight, error, message",
    [
        (torch.ones(2, 3).double(), torch.ones(3), TypeError, "of float32, but found one of float64"),
        (torch.ones(2, 3).bfloat16(), torch.ones(3).half(), TypeError, "of bfloat16, but found one of float16"),
        (torch.ones(2, 3), torch.ones(4), ValueError, "the length of the weight must be 3, but is 4"),
        (torch.ones(2, 3), torch.ones(1, 3), ValueError, "expected 1 entries, one per mode, but found 2"),
        (torch.ones(()), torch.ones(1), ValueError, "at least one dimension"),
    ],
)
def test_bad_arguments_are_refused_with_their_values(x, weight, error, message):
    with pytest.raises(error, match=message):
        rms_norm(x, weight)


def test_inputs_are_released_once_on_every_path():
    """NumPy's DLPack tensor holds a reference to its array, which the deleter gives back."""
    x, weight = numpy.ones((4, 64), numpy.float32), numpy.ones(64, numpy.float32)
    before = sys.getrefcount(x), sys.getrefcount(weight)
    _native.rms_norm(x, weight, 1e-6)
    for other, error in [(weight.astype(int), TypeError), (weight[:3].copy(), ValueError), ("no tensor", TypeError)]:
        with pytest.raises(error):
            _native.rms_norm(x, other, 1e-6)
    with pytest.raises(NpuFault):
        _native.simulate(x, weight, 1e-6, range(100))
    assert (sys.getrefcount(x), sys.getrefcount(weight)) == before
