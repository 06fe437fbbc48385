#!/usr/bin/env python3
"""Compiles the kernels to PTX and assembles them. No GPU is needed.

Fails if a kernel uses the stack, or has over 1.15 times the instructions of its raw twin.
Needs a toolchain with rust-src, and `ptxas` and `nvdisasm` on the PATH or in this Python's packages:
    pip install -r requirements.txt
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = ["transpose", "transpose_static", "matmul"]
MOST_RATIO = 1.15


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def tool(name):
    in_wheels = Path(sysconfig.get_path("purelib"), "nvidia").glob(f"*/bin/{name}")
    return shutil.which(name) or next(in_wheels, None) or sys.exit(f"error: `{name}` is missing\n\n{__doc__}")


def compile_ptx(architecture):
    """The path of the PTX module that holds all the kernels."""
    flags = {"RUSTC_BOOTSTRAP": "1", "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_RUSTFLAGS": f"-Ctarget-cpu={architecture}"}
    target = Path(json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1", cwd=HERE))["target_directory"])
    ptx = target / f"kernels-{architecture}.ptx"
    build = ["cargo", "rustc", "--lib", "--release", "--crate-type=staticlib", "-Zbuild-std=core"]
    output_of(*build, "--target=nvptx64-nvidia-cuda", "--", f"--emit=asm={ptx}", cwd=HERE, env=os.environ | flags)
    return ptx


def assemble(ptx, architecture):
    """For each kernel: its instructions, registers and bytes of stack."""
    cubin = ptx.with_suffix(".cubin")
    command = [tool("ptxas"), f"-arch={architecture}", "-v", ptx, "-o", cubin]
    reports = output_of(*command, stderr=subprocess.STDOUT).split("Compiling entry function '")[1:]
    sections = output_of(tool("nvdisasm"), "--print-code", cubin, stderr=subprocess.STDOUT).split(".section\t.text.")[1:]
    # A kernel's section holds the functions that it calls, and is padded with `NOP`s.
    instruction = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(?!NOP)\S", re.MULTILINE)
    counts = {section.split(",")[0]: len(instruction.findall(section)) for section in sections}
    figures = {}
    for report in reports:
        name = report.split("'")[0]
        stack = max(map(int, re.findall(r"(\d+) bytes (?:stack frame|cumulative stack)", report)))
        figures[name] = counts[name], int(re.search(r"Used (\d+) registers", report)[1]), stack
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--arch", default="sm_90", help="sm_80 or later (default: %(default)s)")
    architecture = parser.parse_args().arch
    figures = assemble(compile_ptx(architecture), architecture)

    print(f"{'kernel':18}instructions  raw  ratio  registers  raw  stack")
    faults = []
    for name in KERNELS:
        (count, registers, stack), (raw_count, raw_registers, _) = figures[name], figures[name + "_raw"]
        print(f"{name:18}{count:12}{raw_count:5}{count / raw_count:7.2f}{registers:11}{raw_registers:5}{stack:7}")
        if count > MOST_RATIO * raw_count:
            faults.append(f"error: {name} has over {MOST_RATIO} times the instructions of its twin")
        if stack:
            faults.append(f"error: {name} uses {stack} bytes of stack")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output}error: {error.cmd[0]} failed")
