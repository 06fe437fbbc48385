//! Copies of any type, and the way in from global memory.

use super::Buffers;
use crate::compute::copy::copy;
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo};
use crate::isa::{Arrangement, Elements, GlobalView, Padding, Region};

/// Copies the bits of elements that are equally wide.
pub(super) fn copy_any(from: AnyRef<'_>, to: AnyMut<'_>) {
    match to.element().size() {
        1 => copy::<u8>(from.bits(), to.bits()),
        2 => copy::<u16>(from.bits(), to.bits()),
        4 => copy::<u32>(from.bits(), to.bits()),
        _ => copy::<u64>(from.bits(), to.bits()),
    }
}

/// The element in the low bytes of `bits`, repeated. Every target is little-endian.
#[inline]
pub(super) fn repeated<'a>(
    bits: &'a impl bytemuck::Pod,
    element: &'static ElementInfo,
    extent: [usize; 2],
) -> AnyRef<'a> {
    AnyRef::of_bytes(bytemuck::bytes_of(bits), element, [1, 1], 1).broadcast(extent)
}

/// Sets each element to the low bytes of `bits`.
pub(crate) fn fill(bits: u64, to: AnyMut<'_>) {
    copy_any(repeated(&bits, to.element(), to.extent()), to);
}

pub(super) fn load(
    view: &GlobalView<'_>,
    padding: Option<Padding>,
    target: &Region,
    buffers: &mut Buffers<'_>,
) {
    if view.arrangement == Arrangement::Matrices {
        let mut column_major = false;
        view.with_slab(&mut |slab| {
            column_major = slab.run(2, 0).stride == 1 && slab.run(3, 0).stride != 1;
        });
        buffers.prefer_column_major(target, column_major);
    }
    let [batches, rows, columns] = view.extent();
    for batch in 0..batches {
        buffers.write(&target.batch(batch), &[], |_, mut to| {
            if let Some(Padding { left, value, .. }) = padding {
                let (before, rest) = to.split_columns(left);
                let after;
                (to, after) = rest.split_columns(columns);
                fill(value, before);
                fill(value, after);
            }
            if let Elements::Packed(_, _, nibbles) = view.elements {
                let mut to = to.bits::<u8>();
                for index in 0..rows * columns {
                    *to.get_mut([index % rows, index / rows]) =
                        nibbles.get(batch + batches * index);
                }
                return;
            }
            let has_holes = !view.shape()[1].is_multiple_of(view.element.c0());
            if has_holes && matches!(view.arrangement, Arrangement::Filters { .. }) {
                fill(0, to.reborrow());
            }
            view.read(batch, &mut |at, from| {
                copy_any(from, to.reborrow().slice(at, from.extent()))
            });
        });
    }
}

/// The target, which feeds the cube, keeps the elements in the order that they have.
pub(super) fn transpose(source: &Region, target: &Region, buffers: &mut Buffers<'_>) {
    buffers.prepare(source);
    let column_major = buffers.window(&source.batch(0)).has_rows();
    buffers.prefer_column_major(target, column_major);
    for batch in 0..source.extent[0] {
        let from = source.batch(batch);
        buffers.write(&target.batch(batch), &[from], |sources, to| {
            copy_any(sources.get(&from).transposed(), to)
        });
    }
}
