#!/usr/bin/env python3
"""Measures the CPU time of `cargo check` on a crate of 100 static compositions and divides.

The crate asserts the type of each result and sets no `recursion_limit`. Only it is timed, not its
dependencies, and the median of several rounds counts. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path
from statistics import mean, median_high

import cute_cases
from cute_cases import ROOT, layout, tiler

MOST_OF_BASELINE = 1.2
MOST_WHEN_DOUBLED = 2.0
METHODS = {"composition": "compose", "logical_divide": "logical_divide"}
WORK = ROOT / "target" / "compile-cost"


class Probe:
    """A crate of cases that uses one library."""

    def __init__(self, name, library):
        manifest = (library / "Cargo.toml").read_text()
        package = re.search(r'^name = "(.*)"', manifest, re.M)[1]
        prelude = "::prelude" if "mod prelude" in (library / "src" / "lib.rs").read_text() else ""
        self.header = f"use library{prelude}::*; fn same<L>(_: L, _: L) {{}}\n"
        self.directory = WORK / name
        (self.directory / "src").mkdir(parents=True, exist_ok=True)
        (self.directory / "Cargo.toml").write_text(
            f'[package]\nname = "{name}"\nedition = "2024"\n[workspace]\n[dependencies]\n'
            f'library = {{ package = "{package}", path = {json.dumps(str(library))}, default-features = false }}\n'
        )

    def check(self, cases):
        """The CPU seconds, and the positions of the cases that the compiler refused."""
        source = self.header + "".join(function(number, case) for number, case in enumerate(cases))
        (self.directory / "src" / "lib.rs").write_text(source)
        environment = os.environ | {"CARGO_INCREMENTAL": "0", "CARGO_TARGET_DIR": str(WORK / "target")}
        before = cpu_seconds()
        command = ["cargo", "check", "--quiet", "--message-format=short"]
        run = subprocess.run(command, cwd=self.directory, env=environment, capture_output=True, text=True)
        refused = {int(line) - 2 for line in re.findall(r"^src/lib.rs:(\d+):\d+: error", run.stderr, re.M)}
        if run.returncode != 0 and not refused & set(range(len(cases))):
            sys.exit(run.stderr)
        return cpu_seconds() - before, refused

    def accepted(self, cases):
        # Errors in macros hide those in types, so this repeats until none is left.
        while refused := self.check(cases)[1]:
            cases = [case for number, case in enumerate(cases) if number not in refused]
        return cases


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def function(number, case):
    call = f"{layout(case['args'][0])}.{METHODS[case['op']]}({tiler(case['args'][1])})"
    return f"pub fn case_{number}() {{ same({call}, {layout(case['expect'])}); }}\n"


def with_other_strides(case):
    """The case with its strides times 7, so that the compiler cannot reuse the result."""

    def scaled(text):
        shape, stride = text.split(":")
        return shape + ":" + re.sub(r"\d+", lambda digits: str(7 * int(digits[0])), stride)

    return case | {"args": [scaled(case["args"][0]), case["args"][1]], "expect": scaled(case["expect"])}


def meets(limit, runs, label, subject, *references):
    """Prints the time of `subject` over the mean of `references`. Each is a probe and its cases."""
    rounds = []
    for _ in range(runs):
        # Neighbouring runs see the same load, so ratios are taken within a round.
        first, *others = (probe.check(cases)[0] for probe, cases in (subject, *references))
        rounds.append((first / mean(others), first, mean(others)))
    ratio, first, second = median_high(rounds)
    spread = f"from {min(rounds)[0]:.2f} to {max(rounds)[0]:.2f}"
    print(f"{label}: {first:.2f} s / {second:.2f} s = {ratio:.2f} ({spread}; at most {limit})")
    return ratio <= limit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", nargs="?", type=Path, help="a crate with the same macros and methods")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.baseline and not (arguments.baseline / "Cargo.toml").is_file():
        parser.error(f"{arguments.baseline} holds no Cargo.toml")

    cases = cute_cases.read("compile-cost-cases")
    others = [with_other_strides(case) for case in cases]
    doubled = cases + others
    ours = Probe("ours", ROOT)
    if refused := ours.check(doubled)[1]:
        sys.exit(f"cases {sorted(refused)} of {ours.directory}/src/lib.rs do not compile")
    halves = [(ours, cases[0::2] + others[1::2]), (ours, cases[1::2] + others[0::2])]
    label = f"{len(doubled)} cases / each half of them"
    met = meets(MOST_WHEN_DOUBLED, arguments.runs, label, (ours, doubled), *halves)
    if arguments.baseline:
        baseline = Probe("baseline", arguments.baseline.resolve())
        shared = baseline.accepted(cases)
        label = f"this crate / baseline, on the {len(shared)} cases that both accept"
        met &= meets(MOST_OF_BASELINE, arguments.runs, label, (ours, shared), (baseline, shared))
    sys.exit(not met)


if __name__ == "__main__":
    main()
