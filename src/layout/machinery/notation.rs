//! Printing trees in CuTe's notation.

use crate::{layout::tree::Tree, tuple::outline::Outline};
use core::fmt::{Formatter, Result};

/// Writes `shape:stride`, padding included.
pub fn write_tree<T: Tree>(f: &mut Formatter<'_>, tree: T) -> Result {
    write_shape(f, tree)?;
    f.write_str(":")?;
    write_ints(f, T::STRIDE, &mut 0, &|f, leaf| write!(f, "{}", nth_leaf(tree, leaf).1))
}

pub fn write_shape<T: Tree>(f: &mut Formatter<'_>, tree: T) -> Result {
    write_ints(f, T::SHAPE, &mut 0, &|f, leaf| write!(f, "{}", nth_leaf(tree, leaf).0))
}

pub fn nth_leaf(tree: impl Tree, wanted: usize) -> (usize, isize) {
    let (mut leaf, mut found) = (0, (1, 0));
    tree.for_each_leaf(&mut |extent, stride| {
        if leaf == wanted {
            found = (extent, stride);
        }
        leaf += 1;
    });
    found
}

pub fn write_ints(
    f: &mut Formatter<'_>,
    outline: Outline,
    leaf: &mut usize,
    value: &dyn Fn(&mut Formatter<'_>, usize) -> Result,
) -> Result {
    let outline = outline.opened();
    if let Outline::Int(known) = outline {
        *leaf += 1;
        f.write_str(if known.is_some() { "_" } else { "" })?;
        return value(f, *leaf - 1);
    }
    f.write_str("(")?;
    for mode in 0..outline.modes() {
        f.write_str(if mode > 0 { "," } else { "" })?;
        write_ints(f, outline.mode(mode), leaf, value)?;
    }
    f.write_str(")")
}
