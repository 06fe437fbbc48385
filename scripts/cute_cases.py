"""Reads the reference cases in tests/data, and writes their arguments as Rust."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def read(name):
    lines = (ROOT / "tests" / "data" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def is_static(case):
    return "dynamic" not in case.get("tags", [])


def numbers(text):
    """CuTe's `(_4,6,_)` as the input of a macro: `(4, {6}, ..)`."""

    def convert(match):
        mark, value = match.groups()
        return ".." if value is None else value if mark else f"{{{value}}}"

    return re.sub(r"(_?)(-?\d+)|_", convert, text).replace(",", ", ")


def ints(text):
    return f"ints!({numbers(text)})"


def layout(text):
    return f"layout!({numbers(text)})"


def entries(text):
    """The top-level entries of a tuple or a tuple tiler."""
    found, depth, start = [], 0, 1
    for position, character in enumerate(text):
        depth += (character in "(<") - (character in ")>")
        if depth == 0 or (depth == 1 and character == ","):
            found.append(text[start:position])
            start = position + 1
    return found


def tiler(text):
    if text.startswith("<"):
        inner = [tiler(entry) for entry in entries(text)]
        return f"({', '.join(inner)}{',' if len(inner) == 1 else ''})"
    if text == "_":
        return ".."
    return layout(text) if ":" in text else ints(text)
