"""Times the kernel rows of this benchmark and the same work in PyTorch, one after the other.

Prints `id ours_ms pytorch_ms share`, where the share is our speed as a fraction of PyTorch's.
"""

import argparse
import pathlib
import subprocess
import time

import torch
from torch.nn import functional


def uniform(*shape):
    return torch.empty(shape).uniform_(-1, 1)


def softmax():
    x, out = uniform(4096, 1024), torch.empty(4096, 1024)
    return lambda: torch.softmax(x, dim=-1, out=out)


def layer_norm():
    x, gamma, beta = uniform(4096, 1024), uniform(1024), uniform(1024)
    return lambda: functional.layer_norm(x, [1024], gamma, beta)


def rms_norm():
    x, gamma = uniform(4096, 1024), uniform(1024)
    return lambda: functional.rms_norm(x, [1024], gamma, 1e-5)


def attention(queries=1024, keys=1024, causal=True):
    q, k, v = (uniform(1, 8, rows, 64) for rows in (queries, keys, keys))
    return lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def conv():
    images, filters = uniform(8, 64, 56, 56), uniform(64, 64, 3, 3)
    return lambda: functional.conv2d(images, filters, padding=1)


def matmul():
    a, b, out = uniform(1024, 1024), uniform(1024, 1024), torch.empty(1024, 1024)
    return lambda: torch.mm(a, b, out=out)


def matvec():
    row, weights = uniform(1, 4096), uniform(4096, 4096)
    return lambda: functional.linear(row, weights)


def add_rms_norm():
    x, residual, gamma = uniform(4096, 1024), uniform(4096, 1024), uniform(1024)
    return lambda: functional.rms_norm(residual.add_(x), [1024], gamma, 1e-5)


def rotary():
    x, cos, sin = uniform(32, 1024, 128), uniform(1024, 128), uniform(1024, 128)
    return lambda: x * cos + torch.cat((-x[..., 64:], x[..., :64]), dim=-1) * sin


def embedding():
    table, ids = uniform(32768, 1024), torch.arange(4096) * 7919 % 32768
    return lambda: functional.embedding(ids, table)


def layer(apply):
    operands = uniform(256, 1024), uniform(1024, 1024), uniform(1024, 1024)
    return lambda: lambda: apply(*operands)


def paged():
    q, k, v = uniform(4, 8, 4, 64), uniform(256, 8, 16, 64), uniform(256, 8, 16, 64)
    table = (torch.arange(256) * 101 % 256).view(4, 64)

    def gather(cache):
        return cache[table].transpose(1, 2).flatten(2, 3)

    return lambda: functional.scaled_dot_product_attention(q, gather(k), gather(v))


def argmax():
    logits = uniform(64, 49152)
    return lambda: logits.argmax(-1)


def top_k():
    logits = uniform(64, 49152)

    def work():
        best, ids = logits.topk(50)
        return ids.gather(-1, best.softmax(-1).multinomial(1))

    return work


# For each row, a function that makes the operands and returns the work. PyTorch always has `f32`.
CASES = {
    "softmax": softmax,
    "layer-norm": layer_norm,
    "attention": attention,
    "attention-decode": lambda: attention(queries=1, keys=2048, causal=False),
    "conv": conv,
    "matmul": matmul,
    "matvec": matvec,
    "matmul-i8": matmul,
    "simulated-matmul": matmul,
    "simulated-softmax": softmax,
    "simulated-attention": attention,
    "rms-norm": rms_norm,
    "add-rms-norm": add_rms_norm,
    "rotary": rotary,
    "embedding": embedding,
    "linear": layer(lambda x, w, other: functional.gelu(functional.linear(x, w, other[0]))),
    "gated-linear": layer(lambda x, gate, up: functional.silu(x @ gate.T) * (x @ up.T)),
    "matmul-q8": layer(lambda x, w, _: x @ w.T),
    "matvec-q8": matvec,
    "matvec-q4": matvec,
    "attention-paged": paged,
    "argmax": argmax,
    "top-k": top_k,
}


def best_ms(work):
    """The best of at least seven runs, over at least a second."""
    best, runs, deadline = float("inf"), 0, time.perf_counter() + 1
    while runs < 7 or time.perf_counter() < deadline:
        start = time.perf_counter()
        work()
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return best * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", metavar="ID", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--binary", help="the built benchmark, in place of `cargo run --release`")
    options = parser.parse_args()
    for row in options.ids:
        if row not in CASES:
            parser.error(f"there is no row `{row}`; the rows are: {' '.join(CASES)}")
    if options.threads < 1:
        parser.error(f"--threads needs a positive number, not {options.threads}")

    manifest = pathlib.Path(__file__).with_name("Cargo.toml")
    cargo = ["cargo", "run", "--quiet", "--release", "--manifest-path", manifest, "--"]
    command = [options.binary] if options.binary else cargo
    command += ["--kernels", "--threads", str(options.threads)]
    torch.set_num_threads(options.threads)
    for row in options.ids or CASES:
        line = subprocess.run([*command, row], check=True, stdout=subprocess.PIPE, text=True).stdout
        ours = float(line.split()[1]) / 1e6
        with torch.inference_mode():
            theirs = best_ms(CASES[row]())
        print(f"{row} {ours:.3f} {theirs:.3f} {theirs / ours:.3f}", flush=True)


if __name__ == "__main__":
    main()
