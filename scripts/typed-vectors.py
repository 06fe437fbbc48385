#!/usr/bin/env python3
"""Writes CuTe's reference cases as calls of the typed algebra.

Cases that need the compiler's refusal go to tests/layout/refused/cases.rs, and the others to
tests/layout/vectors.rs. To keep the build short, that takes only a sample of the cases with a result.
"""

import argparse
import re
from collections import defaultdict

import cute_cases
import tiled_cases
from cute_cases import ROOT, entries, ints, is_static, layout, tiler

HEADER = "//! {}\n//!\n//! Written by `scripts/typed-vectors.py`; do not edit.\n"


def method(name, *kinds, optional=None):
    """The call `layout.name(..)`. With one more argument, the method is `optional`."""

    def call(prefix, subject, *arguments):
        chosen = optional if len(arguments) > len(kinds) else name
        converted = [kind(argument) for kind, argument in zip([*kinds, ints], arguments)]
        return f"{layout(subject)}.{prefix}{chosen}({', '.join(converted)})"

    return call


def local_tile(prefix, subject, tile, coordinate, projection=None):
    if projection:
        kept = [entry != "_" for entry in entries(projection)]
        tile, coordinate = (
            text[0] + ",".join(entry for entry, keep in zip(entries(text), kept) if keep) + text[-1]
            for text in (tile, coordinate)
        )
    return method("local_tile", tiler, ints)(prefix, subject, tile, coordinate)


def swizzle(_, name, *arguments):
    value = f"Swizzle::{name.removeprefix('Sw')}"
    if len(arguments) == 1:
        return f"Ok({value}.apply({arguments[0]}))"
    return f"{value}.over({layout(arguments[0])}).try_offset({ints(arguments[1])})"


def idx2crd(_, index, shape):
    def split(index, shape):
        if not index.startswith("("):
            return f"col_major({ints(shape)}).coordinate({index.lstrip('_')})"
        return "(" + "".join(f"{split(*pair)}, " for pair in zip(entries(index), entries(shape))) + ")"

    return f"Ok(DynTuple::from({split(index, shape)}))"


CALLS = {
    "coalesce": method("coalesce", optional="coalesce_by"),
    "filter": method("filter", optional="filter_by"),
    "flatten": method("flatten"),
    "composition": method("compose", tiler),
    "complement": method("complement", optional="complement_in"),
    **{
        f"{form}_{operation}": method(f"{form}_{operation}", tiler)
        for form in ("logical", "zipped", "tiled", "flat")
        for operation in ("divide", "product")
    },
    "blocked_product": method("blocked_product", layout),
    "raked_product": method("raked_product", layout),
    "tile_to_shape": method("tile_to_shape", ints, optional="tile_to_shape_ordered"),
    "right_inverse": method("right_inverse"),
    "left_inverse": method("left_inverse"),
    "upcast": method("upcast", ints),
    "downcast": method("downcast", ints),
    "local_tile": local_tile,
    "local_partition": method("local_partition", layout, ints),
    "max_common_vector": lambda *a: method("max_common_vector", layout)(*a) + ".map(DynTuple::from)",
    "make_ordered_layout": lambda prefix, shape, order: f"{prefix}ordered({ints(shape)}, {ints(order)})",
    "size": lambda _, subject: f"Ok({layout(subject)}.size())",
    "cosize": lambda _, subject: f"Ok({layout(subject)}.cosize())",
    "crd2idx": lambda prefix, coordinate, subject: method("offset", ints)(prefix, subject, coordinate),
    "slice": lambda prefix, coordinate, subject: method("fix", ints)(prefix, subject, coordinate),
    "idx2crd": idx2crd,
    "swizzle": swizzle,
}


def refused_statically(case):
    """Whether the values that decide a refusal are static. A coordinate or an offset does not decide."""
    by_structure = case["op"] in ("crd2idx", "slice", "swizzle")
    by_threads = case["op"] == "local_partition" and not re.search(r"(?<![_\d])\d", case["args"][1])
    return "refuse" in case and (is_static(case) or by_structure or by_threads)


def assertion(case):
    call = CALLS[case["op"]]("try_", *case["args"])
    if "refuse" in case:
        return f"assert!({call}.is_err());"
    expected = case["expect"]
    if "offset" in case:
        expected = f"{case['offset'].lstrip('_')} + {expected}"
        call += ".map(moved)"
    if "conservative" in case.get("tags", []):
        check = "at_least"
    elif case.get("kind", "").startswith("run-time extents hide"):
        check = "same_value_or_refused"
    else:
        check = "same_text" if is_static(case) and ":" in expected else "same_value"
    return f'{check}({call}, "{expected}");'


def selection(cases, count):
    """An even sample of an operation's cases, with every refusal and every reported fault."""
    sample = {len(cases) * number // count for number in range(count)}
    return [case for number, case in enumerate(cases) if number in sample or "refuse" in case or "url" in case]


def write_tiled(each):
    """Writes tests/layout/tiled_vectors.rs, and returns the calls that must not compile."""
    cases = list(filter(tiled_cases.has_a_call, cute_cases.read("tiled-vectors")))
    by_operation = defaultdict(list)
    for case in cases:
        if "refuse" not in case:
            by_operation[f"{case['group']}_{case['op'].lower()}"].append(case)
    tests = {name: [f"    {tiled_cases.assertion(case)}\n" for case in selection(cases, each)] for name, cases in by_operation.items()}
    (ROOT / "tests/layout/tiled_vectors.rs").write_text(
        HEADER.format(f"{sum(map(len, tests.values()))} of CuTe's cases for threads, swizzles, shapes and basis strides, in types.")
        + "\nuse tile_algebra::{dynamic::DynTuple, layout::{atoms::*, *}, prelude::*};\n"
        + "\nuse crate::expected::*;\n"
        + "".join(f"\n#[test]\nfn {name}() {{\n{''.join(lines)}}}\n" for name, lines in tests.items())
    )
    return [tiled_cases.call(case) for case in cases if "refuse" in case]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=13, help="cases of each operation; 300 takes all")
    each = parser.parse_args().each

    by_operation, refusals = defaultdict(list), []
    for case in cute_cases.read("cute-vectors") + cute_cases.read("reported-faults"):
        (refusals if refused_statically(case) else by_operation[case["op"]]).append(case)

    tests, count = [], 0
    for operation, cases in by_operation.items():
        lines = [f"    {assertion(case)}\n" for case in selection(cases, each)]
        tests.append(f"\n#[test]\nfn {operation}() {{\n{''.join(lines)}}}\n")
        count += len(lines)
    (ROOT / "tests/layout/vectors.rs").write_text(
        HEADER.format(f"{count} of CuTe's reference cases, in types.")
        + "\nuse tile_algebra::{dynamic::DynTuple, layout::try_ordered, prelude::*};\n"
        + "\nuse crate::expected::*;\n"
        + "".join(tests)
    )

    calls = [CALLS[case["op"]]("try_", *case["args"]) for case in refusals] + write_tiled(-(-each // 4))
    (ROOT / "tests/layout/refused/cases.rs").write_text(
        HEADER.format(f"Each of these {len(calls)} reference cases must be a compile error.")
        + "\nuse tile_algebra::{dynamic::DynTuple, layout::{atoms::*, *}, prelude::*};\n\nfn main() {\n"
        + "".join(f"    let _: Result<_, LayoutError> = {call};\n" for call in calls)
        + "}\n"
    )
    print(f"{count} cases that run, and {len(calls)} that must not compile")


if __name__ == "__main__":
    main()
