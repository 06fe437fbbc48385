//! Copies out of a buffer, and the work done on the way out of L0C.

use bytemuck::cast_slice;

use super::cast::{convert_any, saturate_halves};
use super::{Buffers, Storage, copy_any};
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo, MatMut, patches};
use crate::compute::simd;
use crate::isa::{ElementType, Elements, Endpoint, Instruction, Quantize, Quantizer, Region};

/// The rows and columns that pass through an epilogue at a time.
const PATCH: [usize; 2] = [16, 256];

/// A copy out of a buffer. A plain one is an epilogue that does nothing.
struct Outgoing<'a> {
    source: Region,
    target: Endpoint<'a>,
    relu: bool,
    quantize: Quantize,
    saturates: Option<bool>,
}

/// ReLU, then the quantisation word of each column if there are any, then a conversion to `output`.
#[derive(Clone, Copy)]
struct Epilogue<'a> {
    relu: bool,
    /// One word, or one for each column.
    words: Option<&'a [Quantizer]>,
    output: ElementType,
    /// As in [`Modes`](super::vector::Modes).
    saturates: Option<bool>,
}

impl<'a> Outgoing<'a> {
    fn of(instruction: &Instruction<'a>, saturates: Option<bool>) -> Self {
        match *instruction {
            Instruction::Fixpipe { source, target, relu, quantize } => {
                Self { source, target, relu, quantize, saturates }
            }
            Instruction::Copy { source: Endpoint::Local(source), target, .. } => {
                Self { source, target, relu: false, quantize: Quantize::None, saturates: None }
            }
            _ => unreachable!("only copies have epilogues"),
        }
    }

    /// One matrix of the source, and the row of quantizers if there is one.
    fn regions(&self, batch: usize) -> [Region; 2] {
        let from = self.source.batch(batch);
        [from, if let Quantize::PerColumn(row) = self.quantize { row } else { from }]
    }

    /// `row` is the second of the [`regions`](Self::regions).
    fn epilogue<'s>(&'s self, row: AnyRef<'s>) -> Epilogue<'s> {
        let words = match &self.quantize {
            Quantize::None => None,
            Quantize::Scalar(word) => Some(cast_slice(core::slice::from_ref(word))),
            Quantize::PerColumn(_) => Some(cast_slice(row.bits::<u64>().row(0))),
        };
        Epilogue {
            relu: self.relu,
            words,
            output: self.target.element(),
            saturates: self.saturates,
        }
    }

    fn read<'s>(
        &'s self,
        batch: usize,
        buffers: &'s mut Buffers<'_>,
    ) -> (AnyRef<'s>, Epilogue<'s>) {
        let [from, row] = self.regions(batch);
        buffers.prepare(&from);
        buffers.prepare(&row);
        (buffers.window(&from), self.epilogue(buffers.window(&row)))
    }
}

/// Runs a copy out of a buffer that overwrites its target.
pub(super) fn store(
    instruction: &Instruction<'_>,
    buffers: &mut Buffers<'_>,
    values: &mut Storage,
    saturates: Option<bool>,
) {
    let copy = Outgoing::of(instruction, saturates);
    let batches = copy.source.extent[0];
    for batch in 0..batches {
        let view = match copy.target {
            Endpoint::Global(view) => view,
            Endpoint::Local(target) => {
                let column_major = !copy.read(batch, buffers).0.has_rows();
                let regions @ [from, row] = copy.regions(batch);
                if from.buffer != target.buffer {
                    buffers.prefer_column_major(&target, column_major);
                }
                buffers.write(&target.batch(batch), &regions, |sources, to| {
                    copy.epilogue(sources.get(&row)).apply(sources.get(&from), 0, to, values);
                });
                continue;
            }
        };
        let (from, epilogue) = copy.read(batch, buffers);
        if let Elements::Packed(_, _, nibbles) = view.elements {
            let (from, rows) = (from.bits::<u8>(), from.rows());
            for index in 0..rows * from.columns() {
                nibbles.set(batch + batches * index, *from.get([index % rows, index / rows]));
            }
        } else {
            view.write(batch, &mut |at, to| {
                epilogue.apply(from.slice(at, to.extent()), at[1], to, values)
            });
        }
    }
}

/// Visits what a copy out of a buffer adds to its target, patch by patch, with the batch and the origin of each.
pub(crate) fn for_each_addend(
    instruction: &Instruction<'_>,
    buffers: &mut Buffers<'_>,
    [values, addends, _]: &mut [Storage; 3],
    saturates: Option<bool>,
    visit: &mut dyn FnMut(usize, [usize; 2], AnyRef<'_>),
) {
    let copy = Outgoing::of(instruction, saturates);
    for batch in 0..copy.source.extent[0] {
        let (from, epilogue) = copy.read(batch, buffers);
        for (origin, extent) in patches(from.extent(), PATCH) {
            let mut added = addends.matrix(epilogue.output.info(), extent);
            epilogue.apply(from.slice(origin, extent), origin[1], added.reborrow(), values);
            visit(batch, origin, added.as_ref());
        }
    }
}

impl Epilogue<'_> {
    /// `from` starts at column `first` of the sums.
    fn apply(self, from: AnyRef<'_>, first: usize, mut to: AnyMut<'_>, values: &mut Storage) {
        self.convert(from, first, to.reborrow(), values);
        if self.saturates == Some(true) {
            saturate_halves(to);
        }
    }

    fn convert(self, from: AnyRef<'_>, first: usize, mut to: AnyMut<'_>, values: &mut Storage) {
        let is_plain = !self.relu && self.words.is_none();
        if is_plain && from.element().size() == to.element().size() {
            return copy_any(from, to);
        } else if is_plain {
            return convert_any(from, to);
        }
        for (origin, extent) in patches(from.extent(), PATCH) {
            let (from, to) = (from.slice(origin, extent), to.reborrow().slice(origin, extent));
            if self.words.is_none() && from.element().is::<i32>() {
                let mut sums = values.matrix(from.element(), extent);
                copy_any(from, sums.reborrow());
                each::<i32>(sums.reborrow().bits(), |x, _| x.max(0));
                copy_any(sums.as_ref(), to);
                continue;
            }
            let mut values = values.matrix(ElementInfo::of::<f32>(), extent);
            convert_any(from, values.reborrow());
            self.adjust(values.reborrow().bits(), first + origin[1]);
            match self.output {
                #[cfg(feature = "fp8")]
                ElementType::Fp8E4M3 => super::microfloats::to_e4m3(
                    values.as_ref().bits(),
                    to.bits(),
                    self.saturates != Some(false),
                ),
                _ => convert_any(values.as_ref(), to),
            }
        }
    }

    fn adjust(self, mut values: MatMut<'_, f32>, first: usize) {
        if self.relu {
            each(values.reborrow(), |x, _| if x < 0.0 { 0.0 } else { x });
        }
        let Some(words) = self.words else { return };
        let (mut scales, mut offsets) = ([0.0; PATCH[1]], [0.0; PATCH[1]]);
        for column in 0..values.columns() {
            let word = words[(first + column).min(words.len() - 1)];
            (scales[column], offsets[column]) = (word.scale(), f32::from(word.offset()));
        }
        let (scales, offsets) = (&scales[..values.columns()], &offsets[..values.columns()]);
        if !self.output.is_integer() {
            return each(values, |x, column| x * scales[column]);
        }
        each(values, |x, column| {
            let whole = (x * scales[column]).clamp(-256.0, 255.0).round_ties_even();
            offsets[column] + if whole.is_nan() { 0.0 } else { whole }
        });
    }
}

/// Replaces each value with a function of it and its column.
pub(super) fn each<T: Copy>(mut values: MatMut<'_, T>, function: impl Fn(T, usize) -> T) {
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || {
            for row in 0..values.rows() {
                for (column, value) in values.row_mut(row).iter_mut().enumerate() {
                    *value = function(*value, column);
                }
            }
        },
    );
}
