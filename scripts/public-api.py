#!/usr/bin/env python3
"""Compares the public API, with all features, with public-api.txt. Exits 1 if they differ.

It lists what the documentation shows, sorted, without the names of parameters. Of a trait's implementations for tuples of many
lengths, only the shortest is written out.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict, deque
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOT = ROOT / "public-api.txt"
# Of rustdoc's JSON, which is unstable. This is Rust 1.95's.
FORMAT_VERSION = 57
# It holds only pages.
UNLISTED_MODULES = {"manual"}
# The compiler's own, and those whose loss breaks hardly any program.
UNLISTED_TRAITS = {"Freeze", "RefUnwindSafe", "StructuralPartialEq", "TrivialClone", "Unpin", "UnsafeUnpin", "UnwindSafe"}


def rustdoc_json(crate):
    cargo = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    target = Path(json.loads(subprocess.check_output(cargo, cwd=crate))["target_directory"])
    with tempfile.TemporaryDirectory() as folder:
        # Build scripts watch this variable. If Cargo had it too, it would build the dependencies again.
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text('#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n')
        rustdoc.chmod(0o755)
        cargo = ["cargo", "rustdoc", "--quiet", "--lib", "--all-features", "--", "-Zunstable-options", "--output-format=json"]
        if subprocess.run(cargo, cwd=crate, env=os.environ | {"RUSTDOC": str(rustdoc)}).returncode:
            sys.exit("error: rustdoc failed")
    return json.loads((target / "doc" / "tile_algebra.json").read_text())


def variant(value):
    """The name and the contents of an enum as serde writes it."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def listed(parts, before="", after="", between=", "):
    text = between.join(parts)
    return text and before + text + after


def when(condition, text):
    return text if condition else ""


def tuple_length(impl):
    """Of the tuple that a trait is implemented for, or else takes as its first argument; 0 if there is none."""
    arguments = (impl["trait"]["args"] or {}).get("angle_bracketed", {}).get("args") or [{}]
    return len(impl["for"].get("tuple") or arguments[0].get("type", {}).get("tuple", ()))


class Api:
    """Writes the items of a crate much as Rust does."""

    def __init__(self, crate):
        self.index = {int(key): item for key, item in crate["index"].items()}
        self.summaries = {int(key): summary for key, summary in crate["paths"].items()}
        self.paths, self.aliases = {}, []
        # The prelude comes last, so that an item's own path is the shortest other one.
        modules, preludes = deque([("", crate["root"])]), deque()
        while modules or preludes:
            prefix, module = (modules or preludes).popleft()
            for name, key in sorted(self.members(module)):
                if prefix + name in UNLISTED_MODULES:
                    continue
                if key in self.paths or key not in self.index or name == "_":
                    self.aliases.append((prefix + name, key))
                    continue
                self.paths[key] = prefix + name
                if "module" in self.index[key]["inner"]:
                    (preludes if name == "prelude" else modules).append((f"{prefix}{name}::", key))

    def members(self, module):
        for key in self.index[module]["inner"]["module"]["items"]:
            item = self.index[key]
            kind, inner = variant(item["inner"])
            if kind == "use" and inner["is_glob"]:
                yield from self.members(inner["id"])
            elif kind == "use":
                # A function brings along a private module of its name, which no user can reach.
                if self.index.get(inner["id"], item)["visibility"] == "public":
                    yield inner["name"], inner["id"]
            elif kind == "extern_crate":
                yield item["name"], key
            elif kind != "impl":
                yield item["name"], key

    def path(self, path):
        key = path["id"]
        full = self.paths.get(key) or "::".join(self.summaries.get(key, {}).get("path", [path["path"]]))
        return full.rpartition("::")[2] + self.arguments(path["args"])

    def arguments(self, arguments):
        kind, inner = variant(arguments or "none")
        if kind == "parenthesized":
            return f"({', '.join(map(self.type, inner['inputs']))}){self.output(inner)}"
        if kind != "angle_bracketed":
            return ""
        return listed([*map(self.term, inner["args"]), *map(self.constraint, inner["constraints"])], "<", ">")

    def term(self, term):
        kind, inner = variant(term)
        return self.type(inner) if kind == "type" else inner if kind == "lifetime" else inner["expr"] if inner else "_"

    def constraint(self, constraint):
        kind, inner = variant(constraint["binding"])
        value = f" = {self.term(inner)}" if kind == "equality" else self.bounds(inner)
        return constraint["name"] + self.arguments(constraint["args"]) + value

    def bounds(self, bounds, before=": "):
        return listed(map(self.bound, bounds), before, between=" + ")

    def bound(self, bound):
        kind, inner = variant(bound)
        if kind == "trait_bound":
            return self.binder(inner) + when(inner["modifier"] == "maybe", "?") + self.path(inner["trait"])
        return inner if kind == "outlives" else f"use<{', '.join(variant(captured)[1] for captured in inner)}>"

    def binder(self, owner):
        return listed(map(self.parameter, owner["generic_params"]), "for<", "> ")

    def output(self, signature):
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def type(self, type_):
        kind, inner = variant(type_)
        match kind:
            case "resolved_path":
                return self.path(inner)
            case "generic" | "primitive":
                return inner
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{when(len(inner) == 1, ',')})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "borrowed_ref":
                lifetime = when(inner["lifetime"], f"{inner['lifetime']} ")
                return f"&{lifetime}{when(inner['is_mutable'], 'mut ')}{self.type(inner['type'])}"
            case "raw_pointer":
                return f"*{'mut' if inner['is_mutable'] else 'const'} {self.type(inner['type'])}"
            case "impl_trait":
                return self.bounds(inner, "impl ")
            case "dyn_trait":
                traits = [self.binder(each) + self.path(each["trait"]) for each in inner["traits"]]
                return listed(filter(None, [*traits, inner["lifetime"]]), "dyn ", between=" + ")
            case "function_pointer":
                return f"{self.binder(inner)}{when(inner['header']['is_unsafe'], 'unsafe ')}fn{self.signature(inner['sig'])}"
            case "qualified_path":
                return f"{self.type(inner['self_type'])}::{inner['name']}{self.arguments(inner['args'])}"
        raise ValueError(f"no notation for the type {type_}")

    def signature(self, signature):
        inputs = (when(name == "self", "self: ") + self.type(type_) for name, type_ in signature["inputs"])
        inputs = re.sub(r"^self: (&('\w+ )?(mut )?)?Self\b", r"\1self", ", ".join(inputs))
        return f"({inputs}){self.output(signature)}"

    def parameter(self, parameter):
        name, (kind, inner) = parameter["name"], variant(parameter["kind"])
        if kind == "lifetime":
            return name + listed(inner["outlives"], ": ", between=" + ")
        if kind == "const":
            return f"const {name}: {self.type(inner['type'])}" + when(inner["default"], f" = {inner['default']}")
        return name + self.bounds(inner["bounds"]) + (f" = {self.type(inner['default'])}" if inner["default"] else "")

    def predicate(self, predicate):
        kind, inner = variant(predicate)
        if kind == "lifetime_predicate":
            return inner["lifetime"] + listed(inner["outlives"], ": ", between=" + ")
        return self.binder(inner) + self.type(inner["type"]) + self.bounds(inner["bounds"])

    def generics(self, owner):
        """The list of parameters, and the `where` clause."""
        generics = owner.get("generics", {"params": [], "where_predicates": []})
        written = [each for each in generics["params"] if not variant(each["kind"])[1].get("is_synthetic")]
        predicates = sorted(map(self.predicate, generics["where_predicates"]))
        return listed(map(self.parameter, written), "<", ">"), listed(predicates, " where ")

    def fields(self, shape):
        kind, inner = variant(shape)
        if kind == "tuple" and inner.count(None) == len(inner) > 0:
            return " { .. }"
        if kind == "tuple":
            types = ("_" if key is None else self.type(self.index[key]["inner"]["struct_field"]) for key in inner)
            return f"({', '.join(types)})"
        if inner is None:
            return ""
        fields = sorted(self.declaration(key) for key in inner["fields"])
        return listed(fields + [".."] * inner["has_stripped_fields"], " { ", " }") or " {}"

    def declaration(self, key, in_trait=False):
        item = self.index[key]
        name, (kind, inner) = self.paths.get(key, item["name"]), variant(item["inner"])
        parameters, where = self.generics(inner) if isinstance(inner, dict) else ("", "")
        match kind:
            case "module":
                text = f"mod {name}"
            case "macro":
                text = f"macro {name}!"
            case "struct_field":
                text = f"{name}: {self.type(inner)}"
            case "variant":
                text = name + self.fields(inner["kind"])
            case "struct":
                text = f"struct {name}{parameters}{self.fields(inner['kind'])}{where}"
            case "enum":
                text = f"enum {name}{parameters}{where}"
            case "trait":
                text = f"{when(inner['is_unsafe'], 'unsafe ')}trait {name}{parameters}{self.bounds(inner['bounds'])}{where}"
            case "function":
                header = when(inner["header"]["is_const"], "const ") + when(inner["header"]["is_unsafe"], "unsafe ")
                text = f"{header}fn {name}{parameters}{self.signature(inner['sig'])}{where}"
                text += when(in_trait and not inner["has_body"], ";")
            case "constant" | "assoc_const" | "static":
                text = f"{'static' if kind == 'static' else 'const'} {name}: {self.type(inner['type'])}"
            case "type_alias" | "assoc_type":
                value = f" = {self.type(inner['type'])}" if inner["type"] else ""
                text = f"type {name}{parameters}{self.bounds(inner.get('bounds', []))}{where}{value}"
            case _:
                raise ValueError(f"no notation for the {kind} {name}")
        return text + when("non_exhaustive" in item["attrs"], " #[non_exhaustive]") + when(item["deprecation"], " #[deprecated]")

    def members_of(self, keys, in_trait=False):
        keys = sorted(keys, key=lambda key: self.index[key]["name"])
        return [self.declaration(key, in_trait) for key in keys]

    def owner(self, impl):
        """The item under which an implementation is listed: its type if that is ours, or else its trait, or an argument of that."""
        type_ = impl["for"]
        while "borrowed_ref" in type_:
            type_ = type_["borrowed_ref"]["type"]
        trait = impl["trait"] or {"id": None}
        if trait["id"] in self.summaries and self.summaries[trait["id"]]["crate_id"] == 0 and trait["id"] not in self.paths:
            return None
        mentioned = map(int, re.findall(r'"id": (\d+)', json.dumps(trait)))
        return next((key for key in (type_.get("resolved_path", {}).get("id"), trait["id"], *mentioned) if key in self.paths), None)

    def implemented(self, impl):
        """The trait, with the associated types of a foreign one. Those of ours are formulas, which may be rewritten."""
        items = [self.index[key] for key in impl["items"] if key in self.index and impl["trait"]["id"] not in self.paths]
        types = (f"{item['name']} = {self.type(inner['type'])}" for item in items if (inner := item["inner"].get("assoc_type")))
        return when(impl["is_negative"], "!") + self.path(impl["trait"]) + listed(sorted(types), " { ", " }")

    def impl_lines(self, items):
        """Traits that share a header share a line, and then so do types."""
        derived, automatic, methods, traits, tuples = [], [], defaultdict(list), defaultdict(set), defaultdict(list)
        for item in items:
            impl = item["inner"]["impl"]
            (parameters, where), type_ = self.generics(impl), self.type(impl["for"])
            if not impl["trait"]:
                methods[f"impl{parameters} {type_}{where}"] += impl["items"]
            elif (trait := self.implemented(impl)).lstrip("!") in UNLISTED_TRAITS:
                continue
            elif "automatically_derived" in item["attrs"]:
                derived.append(trait)
            elif impl["is_synthetic"]:
                automatic.append(trait + where)
            elif length := tuple_length(impl):
                tuples[impl["trait"]["id"], "tuple" in impl["for"]].append((length, (parameters, where, type_), trait))
            else:
                traits[parameters, where, type_].add(trait)
        for family in tuples.values():
            shortest, longest = min(family)[0], max(family)[0]
            for length, header, trait in family:
                if length == shortest:
                    traits[header].add(trait + when(length < longest, f" (tuples of up to {longest})"))
        types = defaultdict(list)
        for (parameters, where, type_), names in traits.items():
            types[parameters, " + ".join(sorted(names)), where].append(type_)
        yield from filter(None, [listed(sorted(derived), "derive "), listed(sorted(automatic), "auto ", between="; ")])
        yield from sorted(f"impl{head} {names} for {', '.join(sorted(group))}{where}" for (head, names, where), group in types.items())
        for header, keys in sorted(methods.items()):
            if keys:
                yield header
                yield from ("  " + line for line in self.members_of(keys))

    def implementations(self):
        owned = defaultdict(list)
        for item in self.index.values():
            if (impl := item["inner"].get("impl")) and not impl["blanket_impl"]:
                owned[self.owner(impl)].append(item)
        return {owner: list(self.impl_lines(items)) for owner, items in owned.items() if owner is not None}

    def text(self):
        implementations, blocks = self.implementations(), []
        for key, path in self.paths.items():
            kind, inner = variant(self.index[key]["inner"])
            members = inner["variants"] if kind == "enum" else inner["items"] if kind == "trait" else []
            lines = self.members_of(members, in_trait=True) + implementations.get(key, [])
            blocks.append((path, [self.declaration(key), *("  " + line for line in lines)]))
        for path, key in self.aliases:
            blocks.append((path, [f"use {path} = {self.paths.get(key) or '::'.join(self.summaries[key]['path'])}"]))
        return "".join(line + "\n" for _, lines in sorted(blocks) for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overwrite", action="store_true", help="refresh public-api.txt")
    arguments = parser.parse_args()
    crate = rustdoc_json(ROOT)
    if crate["format_version"] != FORMAT_VERSION:
        print(f"skipped: this reads rustdoc's format {FORMAT_VERSION}, and not {crate['format_version']}", file=sys.stderr)
        sys.exit(arguments.overwrite)
    text = Api(crate).text()
    if arguments.overwrite:
        SNAPSHOT.write_text(text)
    elif text != SNAPSHOT.read_text():
        sys.stdout.writelines(difflib.unified_diff(SNAPSHOT.read_text().splitlines(True), text.splitlines(True), "recorded", "found"))
        sys.exit("error: the public API has changed. If that is meant, run `scripts/public-api.py --overwrite`, and put any break in CHANGELOG.md")


if __name__ == "__main__":
    main()
