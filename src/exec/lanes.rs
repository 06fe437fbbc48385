//! The vector operations that move elements between lanes, or work along rows.

use std::vec;

use bytemuck::Pod;

use super::cast::{cast, convert_any, running_sums};
use super::transfer::repeated;
use super::{Buffers, Storage, Workspace, copy_any};
use crate::compute::formula::operations::{FloatKey, UnsignedKey};
use crate::compute::formula::{self, Apply, Leaf, kernel};
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo, patches};
use crate::compute::mma::Scaled;
use crate::compute::{lanes, rank};
use crate::isa::{CrossLane, ElementType, Instruction, Misuse, Rounding, Term, VectorOp};

/// The 4-bit integers that are converted at a time.
const STRIP: usize = 4096;

/// Checks the indices of a gather or a scatter, before it writes anything. Any other instruction passes.
#[inline]
pub(crate) fn check_indices(
    instruction: &Instruction<'_>,
    buffers: &mut Buffers<'_>,
) -> Result<(), Misuse> {
    match instruction {
        Instruction::Vector { work, .. }
            if matches!(work.op, VectorOp::CrossLane(CrossLane::Gather | CrossLane::Scatter)) =>
        {
            check(work.inputs, buffers)
        }
        _ => Ok(()),
    }
}

/// The inputs are the tile to index, the indices, and for a scatter the values.
fn check(inputs: &[Term], buffers: &mut Buffers<'_>) -> Result<(), Misuse> {
    let indices = match &inputs[1] {
        Term::Region(region) => {
            buffers.prepare(region);
            buffers.window(region)
        }
        Term::Scalar(element, bits) => repeated(bits, element.info(), [1, 1]),
    };
    let (indices, count) = (indices.bits::<u32>(), inputs[0].matrix()[1]);
    for row in 0..indices.rows() {
        if let Some(column) = lanes::first_outside(indices.row(row), count) {
            return Err(Misuse::IndexOutOfRange {
                index: indices.row(row)[column],
                row,
                column,
                count,
            });
        }
    }
    let Some(values) = inputs.get(2) else { return Ok(()) };
    if indices.columns() < values.matrix()[1] {
        return Err(Misuse::RepeatedIndex { index: indices.row(0)[0], row: 0, column: 1 });
    }
    let mut last_rows = vec![usize::MAX; count];
    for row in 0..indices.rows() {
        for (column, &index) in indices.row(row).iter().enumerate() {
            if core::mem::replace(&mut last_rows[index as usize], row) == row {
                return Err(Misuse::RepeatedIndex { index, row, column });
            }
        }
    }
    Ok(())
}

/// No input is the target itself, and none has been broadcast yet. `element` is the type of the first.
pub(super) fn run(
    op: CrossLane,
    element: ElementType,
    inputs: &[Option<AnyRef<'_>>],
    to: AnyMut<'_>,
    workspace: &mut Workspace,
) {
    let a = inputs[0].expect("it does not run in place");
    match op {
        CrossLane::Transpose => copy_any(a.transposed(), to),
        CrossLane::Cumsum => running_sums(a, to, &mut workspace.wide),
        CrossLane::Argmax | CrossLane::TopIndices(_) => top_indices(a, element, to, workspace),
        CrossLane::UnpackInt4 => unpack_int4(a, to, workspace),
        CrossLane::PackInt4 => pack_int4(a, to, workspace),
        CrossLane::Dequantize { bits, group } => {
            let rows = |input| AnyRef::broadcast(input, [to.rows(), input.columns()]);
            Scaled::new(rows(inputs[1].expect("it does not run in place")), rows(a), bits, group)
                .write(to);
        }
        _ => match element.bits() {
            8 => rearrange::<u8>(op, inputs, to, &mut workspace.staging),
            16 => rearrange::<u16>(op, inputs, to, &mut workspace.staging),
            _ => rearrange::<u32>(op, inputs, to, &mut workspace.staging),
        },
    }
}

fn rearrange<T: Pod>(
    op: CrossLane,
    inputs: &[Option<AnyRef<'_>>],
    mut to: AnyMut<'_>,
    [first, second, _]: &mut [Storage; 3],
) {
    let input = |index: usize| inputs[index].expect("it does not run in place");
    let (a, [rows, columns]) = (input(0), to.extent());
    match op {
        CrossLane::Gather | CrossLane::TopValues => {
            let (table, indices) =
                (a.broadcast([rows, a.columns()]), input(1).broadcast([rows, columns]));
            lanes::gather::<T>(table.bits(), indices.bits(), to.bits());
        }
        CrossLane::Scatter => {
            copy_any(a.broadcast([rows, columns]), to.reborrow());
            let indices = input(1).broadcast([rows, input(1).columns()]);
            let values = spread(input(2), indices.extent(), first);
            lanes::scatter::<T>(values.bits(), indices.bits(), to.bits());
        }
        CrossLane::Interleave => {
            let half = [rows, columns / 2];
            let (even, odd) = (spread(a, half, first), spread(input(1), half, second));
            lanes::interleave::<T>(even.bits(), odd.bits(), to.bits());
        }
        CrossLane::EvenColumns => lanes::deinterleave::<T, 0>(a.bits(), to.bits()),
        CrossLane::OddColumns => lanes::deinterleave::<T, 1>(a.bits(), to.bits()),
        _ => unreachable!("{op:?} does more than move elements"),
    }
}

/// The input repeated to `extent`, with contiguous rows.
fn spread<'a>(input: AnyRef<'a>, extent: [usize; 2], storage: &'a mut Storage) -> AnyRef<'a> {
    let input = input.broadcast(extent);
    if input.has_rows() {
        return input;
    }
    let mut dense = storage.matrix(input.element(), extent);
    copy_any(input, dense.reborrow());
    dense.into_ref()
}

fn top_indices(a: AnyRef<'_>, element: ElementType, to: AnyMut<'_>, workspace: &mut Workspace) {
    let Workspace { strips, staging: [keys, ..], candidates, .. } = workspace;
    let to_keys = match element {
        ElementType::U32 => kernel::<Apply<UnsignedKey, (Leaf,)>>,
        _ if element.is_integer() => kernel::<Leaf>,
        _ => kernel::<Apply<FloatKey, (Leaf,)>>,
    };
    let mut to = to.bits::<u32>();
    for ([top, _], band) in patches(a.extent(), [(STRIP / a.columns()).max(1), a.columns()]) {
        let mut keys = keys.matrix(ElementInfo::of::<i32>(), band);
        formula::evaluate(to_keys, &mut [Some(a.slice([top, 0], band))], keys.reborrow(), strips);
        let keys = keys.into_ref().bits();
        (0..band[0]).for_each(|row| rank::top_k(keys.row(row), to.row_mut(top + row), candidates));
    }
}

/// Each patch of packed bytes, with that of their halves.
fn byte_patches(bytes: [usize; 2]) -> impl Iterator<Item = [([usize; 2], [usize; 2]); 2]> {
    let wide = bytes[1].min(STRIP / 2);
    patches(bytes, [STRIP / 2 / wide, wide]).map(|(origin, extent)| {
        [(origin, extent), ([origin[0], 2 * origin[1]], [extent[0], 2 * extent[1]])]
    })
}

fn unpack_int4(bytes: AnyRef<'_>, mut to: AnyMut<'_>, workspace: &mut Workspace) {
    let is_signed = bytes.element().is::<i8>();
    if to.element().is::<i8>() || (to.element().is::<u8>() && !is_signed) {
        return lanes::unpack_int4(bytes.bits(), is_signed, to.bits());
    }
    for [(at, packed), (origin, extent)] in byte_patches(bytes.extent()) {
        let mut halves = workspace.staging[0].matrix(ElementInfo::of::<i8>(), extent);
        lanes::unpack_int4(bytes.slice(at, packed).bits(), is_signed, halves.reborrow().bits());
        convert_any(halves.as_ref(), to.reborrow().slice(origin, extent));
    }
}

fn pack_int4(a: AnyRef<'_>, mut bytes: AnyMut<'_>, workspace: &mut Workspace) {
    let is_signed = bytes.element().is::<i8>();
    for [(at, packed), (origin, extent)] in byte_patches(bytes.extent()) {
        let mut halves = workspace.staging[0].matrix(ElementInfo::of::<i8>(), extent);
        cast(
            a.slice(origin, extent),
            halves.reborrow(),
            (Rounding::NearestEven, true),
            &mut workspace.wide,
        );
        lanes::pack_int4(
            halves.as_ref().bits(),
            is_signed,
            bytes.reborrow().slice(at, packed).bits(),
        );
    }
}
