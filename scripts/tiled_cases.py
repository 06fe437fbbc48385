"""Writes the reference cases for threads, swizzles, shapes and basis strides as calls in types."""

import re

from cute_cases import entries, ints, layout, tiler

ATOM_WORDS = {"ldmatrix": "LdMatrix", "tf32": "Tf32", "fma": "Fma", "trans": "Trans"}


def atom(name):
    if wide := re.fullmatch(r"sm90_m64n(\d+)k16_f16", name):
        return f"Sm90M64NK16F16(ints!({wide[1]}))"
    first, *others = name.split("_")
    return ATOM_WORDS.get(first, first.capitalize()) + "".join(ATOM_WORDS.get(word, word.upper()) for word in others)


def swizzled(text):
    if not text.startswith("Sw"):
        return layout(text)
    swizzle, origin, inner = text.split(" o ")
    assert origin == "_0"
    return f"Swizzle::{swizzle.removeprefix('Sw')}.over({layout(inner)})"


def with_basis(text):
    """A `BasisLayout`, whose values are as long at each level as its strides require."""
    shape, stride = text.split(":")
    paths = sorted({tuple(map(int, reversed(path.split("@")[1:]))) for path in re.findall(r"(?:@\d+)+", stride)})

    def zeros(paths, prefix):
        if paths in ([], [()]):
            places.append(prefix)
            return "0"
        modes = range(max(path[0] for path in paths) + 1)
        return "(" + "".join(zeros([path[1:] for path in paths if path[0] == k], (*prefix, k)) + "," for k in modes) + ")"

    def basis(text):
        if text.startswith("("):
            return "(" + "".join(basis(entry) + ", " for entry in entries(text)) + ")"
        scale, *path = text.split("@")
        place = path and places.index(tuple(map(int, reversed(path))))
        return f"Basis({ints(scale)}, ints!({place}))" if path else ints(scale)

    places = []
    origin = zeros(paths, ())
    return f"BasisLayout::new({origin}, {ints(shape)}, {basis(stride)})"


def copy(threads, values, vector="_1"):
    return f"tiled_copy({layout(threads)}, {layout(values)}, {ints(vector)})"


def make_layout(*arguments):
    if ":" not in arguments[0]:
        return f"Ok({layout(':'.join(arguments))})"
    return f"try_make_layout(({''.join(layout(mode) + ', ' for mode in arguments)}))"


def operand(name):
    def call(subject, which, atoms, thread):
        return f"{layout(subject)}.try_partition(TiledMma::new({atom(which)}, {layout(atoms)}).{name}(), ints!({thread}))"

    return call


def tile_to_shape(subject, *arguments):
    name = "try_tile_to_shape" + "_ordered" * (len(arguments) - 1)
    return f"{swizzled(subject)}.{name}({', '.join(map(ints, arguments))})"


def with_tiler(name):
    return lambda subject, tile: f"{with_basis(subject)}.try_{name}({tiler(tile)})"


CALLS = {
    "product_each": lambda a: f"try_product_each({ints(a)}).map(DynTuple::from)",
    "ceil_div": lambda a, b: f"try_ceil_div({ints(a)}, {ints(b)}).map(DynTuple::from)",
    "shape_div": lambda a, b: f"try_shape_div({ints(a)}, {ints(b)}).map(DynTuple::from)",
    "make_layout": make_layout,
    "local_partition": lambda subject, threads, thread, projection: (
        f"{layout(subject)}.try_local_partition_projected({layout(threads)}, ints!({thread}), {ints(projection)})"
    ),
    "tiler_MN": lambda *a: f"Ok(DynTuple::from({copy(*a)}.tile()))",
    "layout_TV": lambda *a: f"Ok({copy(*a)}.thread_values())",
    "partition_S": lambda subject, *a: f"{layout(subject)}.try_partition({copy(*a[:3])}, ints!({a[3]}))",
    "shape_MNK": lambda name: f"Ok(DynTuple::from({atom(name)}.shape()))",
    **{f"layout{k}_TV": lambda name, k=k: f"Ok({atom(name)}.layout_{k.lower()}())" for k in "ABC"},
    "layoutS_TV": lambda name: f"Ok({atom(name)}.source())",
    "layoutD_TV": lambda name: f"Ok({atom(name)}.destination())",
    **{f"partition_{k}": operand(k.lower()) for k in "ABC"},
    "tile_to_shape": tile_to_shape,
    "upcast": lambda subject, factor: f"{swizzled(subject)}.try_upcast({ints(factor)})",
    "downcast": lambda subject, factor: f"{swizzled(subject)}.try_downcast({ints(factor)})",
    "cosize": lambda subject: f"Ok(cosize_of({swizzled(subject)}))",
    "max_common_vector": lambda a, b: f"{swizzled(a)}.try_max_common_vector({swizzled(b)}).map(DynTuple::from)",
    "make_identity_layout": lambda a: f"try_identity_layout({ints(a)})",
    "composition": with_tiler("compose"),
    **{f"{form}_divide": with_tiler(f"{form}_divide") for form in ("logical", "zipped", "tiled", "flat")},
    "slice": lambda coordinate, subject: f"{with_basis(subject)}.try_fix({ints(coordinate)})",
    "crd2idx": lambda coordinate, subject: f"{with_basis(subject)}.try_at({ints(coordinate)}).map(DynTuple::from)",
    "local_tile": lambda subject, tile, at: f"{with_basis(subject)}.try_local_tile({tiler(tile)}, {ints(at)})",
}


def has_a_call(case):
    """Analysis and texts exist only by value. A wrong atom or nesting is an ordinary type error."""
    is_type_error = "refuse" in case and (case["op"].startswith(("layout", "shape_M", "make_layout")) and case["group"] != "copy")
    return case["op"] in CALLS and not is_type_error


def call(case):
    return CALLS[case["op"]](*case["args"])


def assertion(case):
    expected, offset, found = case["expect"], case.get("offset", "").lstrip("_"), call(case)
    if case["group"] == "basis":
        check = "same_unmarked"
        expected = f"{offset} + {expected}" if re.search("[1-9]", offset) else expected
    else:
        check = "same_text" if ":" in expected and "match" not in case and "tags" not in case else "same_value"
        if offset:
            expected, found = f"{offset} + {expected}", f"{found}.map(moved)"
    return f'{check}({found}, "{expected}");'
