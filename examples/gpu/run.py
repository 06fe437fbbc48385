#!/usr/bin/env python3
"""Runs each kernel and its raw twin on an NVIDIA GPU, sm_80 or later, and checks every element.

Needs the driver, and a toolchain with rust-src unless it is given the PTX that assemble.py made.
"""

import argparse
import ctypes
import random
import struct
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

from assemble import compile_ptx

# These follow each result, where a kernel must not write.
GUARD = [-1.0] * 4096


class Gpu:
    def __init__(self):
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            sys.exit(f"error: no NVIDIA driver: {error}")
        device, context, self.module = c_int(), c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, function, *arguments):
        if status := getattr(self.driver, function)(*arguments):
            name = c_char_p(b"an unknown error")
            self.driver.cuGetErrorName(status, byref(name))
            sys.exit(f"error: {function} failed with {status}, {(name.value or b'').decode()}")

    def load(self, ptx):
        self.call("cuModuleLoadData", byref(self.module), ptx.read_bytes())

    def upload(self, code, values):
        data, address = struct.pack(f"{len(values)}{code}", *values), c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        self.call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
        return address

    def check(self, name, grid, threads, inputs, sizes, expected):
        """Launches `name(inputs.., result, sizes..)`, and says whether the result is `expected`."""
        expected = expected + GUARD
        result, kernel = self.upload("f", [-1.0] * len(expected)), c_void_p()
        arguments = [*inputs, result, *map(c_uint64, sizes)]
        pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        self.call("cuModuleGetFunction", byref(kernel), self.module, name.encode())
        self.call("cuLaunchKernel", kernel, *grid, 1, threads, 1, 1, 0, None, pointers, None)
        self.call("cuCtxSynchronize")
        found = (ctypes.c_float * len(expected))()
        self.call("cuMemcpyDtoH_v2", found, result, c_size_t(ctypes.sizeof(found)))
        wrong = [at for at, value in enumerate(found) if value != expected[at]]
        verdict = f"{len(wrong)} wrong; element {wrong[0]} is {found[wrong[0]]}, not {expected[wrong[0]]}" if wrong else "right"
        print(f"{name} {sizes}: {verdict}")
        return not wrong


def transposes(gpu):
    for name, rows, columns in [("transpose", 200, 77), ("transpose", 1, 33), ("transpose_static", 1024, 512)]:
        source = [gpu.upload("f", range(rows * columns))]
        expected = [i * columns + j for j in range(columns) for i in range(rows)]
        grid, sizes = (-(-rows // 32), -(-columns // 32)), (rows, columns) if name == "transpose" else ()
        for kernel in name, name + "_raw":
            yield gpu.check(kernel, grid, 256, source, sizes, expected)


def products(gpu):
    numbers = random.Random(0)
    for m, n, k in (64, 64, 64), (128, 192, 256):
        # Small integers, so that the product is exact.
        a, b = ([[numbers.randint(-4, 4) for _ in range(k)] for _ in range(rows)] for rows in (m, n))
        inputs = [gpu.upload("e", sum(matrix, [])) for matrix in (a, b)]
        expected = [sum(x * y for x, y in zip(row, column)) for row in a for column in b]
        for kernel in "matmul", "matmul_raw":
            yield gpu.check(kernel, (m // 64, n // 64), 128, inputs, (m, n, k), expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptx", nargs="?", type=Path, help="such as target/kernels-sm_90.ptx")
    ptx, gpu = parser.parse_args().ptx, Gpu()
    gpu.load(ptx or compile_ptx("sm_80"))
    sys.exit(0 if all([*transposes(gpu), *products(gpu)]) else 1)


if __name__ == "__main__":
    main()
