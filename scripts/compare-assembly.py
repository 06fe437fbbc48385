#!/usr/bin/env python3
"""Compares the release assembly of the static cases of benches/indexing with their twins written by hand.

Exits 1 if a case calls anything that its twin does not (a panic, say), or has more instructions.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = ["access", "stencil", "tile_copy", "nz_access", "chain"]


def assembly():
    """Compiles the cases alone, which spares building the benchmark's dependencies."""
    build = ["cargo", "build", "--quiet", "--release", "--lib", "--no-default-features", "--message-format=json"]
    messages = subprocess.run(build, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    files = (Path(file) for message in messages for file in json.loads(message).get("filenames", []))
    library = next(file for file in files if file.name == "libtile_algebra.rlib")
    options = ["--edition=2024", "--crate-type=lib", "--emit=asm=-", "-Copt-level=3", "-Ccodegen-units=1"]
    linking = [f"--extern=tile_algebra={library}", f"-Ldependency={library.parent / 'deps'}"]
    command = ["rustc", "benches/indexing/cases.rs", *options, *linking]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def instructions(text, name):
    """The instructions of a function. The compiler makes one of two identical functions an alias of the other."""
    if alias := re.search(rf"^\s*(?:\.set\s+{name},|{name} =)\s*(\w+)", text, re.M):
        name = alias[1]
    body = re.search(rf"^{name}:\n(.*?)^\s*\.cfi_endproc", text, re.M | re.S)
    if not body:
        sys.exit(f"the assembly holds no function {name}")
    return re.findall(r"^\t([a-z].*)", body[1], re.M)


def exits(code):
    """Calls, jumps to other functions, and traps."""
    return {line for line in code if re.match(r"call|bl\s|ud2|brk|(jmp\w?|b)\s+[^.\s]", line)}


def main():
    text, failed = assembly(), False
    for case in CASES:
        typed, by_hand = instructions(text, f"typed_{case}"), instructions(text, f"by_hand_{case}")
        extra = exits(typed) - exits(by_hand)
        print(f"{case}: {len(typed)} instructions, {len(by_hand)} by hand", *extra, sep="\n    extra exit: ")
        failed |= len(typed) > len(by_hand) or bool(extra)
    sys.exit(failed)


if __name__ == "__main__":
    main()
