//! The forms that a matrix of weights has in memory.

use anyhow::Result;
use tile_algebra::kernels::{self, Quantization, Quantized, Weights};
use tile_algebra::prelude::*;

use crate::arena::Arena;
use crate::checkpoint::{Stored, for_each_piece};
use crate::model::RowMajor;

pub trait Matrix: Sized + Send {
    /// The type of the rows that it multiplies.
    type Input: VectorFloat;

    /// Stacks the rows of some tensors, which together have this shape.
    fn load(arena: &mut Arena, stored: &[Stored], shape: (usize, usize)) -> Result<Self>;
    fn weights(&self) -> impl Weights<Self::Input>;
}

type Rows<T> = View<'static, T, RowMajor>;

pub struct Dense<T: 'static>(Rows<T>);

impl<T: VectorFloat> Matrix for Dense<T> {
    type Input = T;

    fn load(arena: &mut Arena, stored: &[Stored], shape: (usize, usize)) -> Result<Self> {
        let all = arena.zeros(shape.0 * shape.1)?;
        for_each_piece(stored, |first, piece| {
            all[first * shape.1..][..piece.len()].copy_from_slice(piece);
            Ok(())
        })?;
        Ok(Self(View::new(all, row_major(shape))?))
    }

    fn weights(&self) -> impl Weights<T> {
        self.0
    }
}

pub struct Q8 {
    values: Rows<i8>,
    scales: Rows<f16>,
}

const Q8_FORMAT: Quantization = Quantization::int8(32);

impl Matrix for Q8 {
    type Input = f32;

    fn load(arena: &mut Arena, stored: &[Stored], (rows, columns): (usize, usize)) -> Result<Self> {
        let (cpu, (_, groups)) = (&mut Cpu::new(), Q8_FORMAT.columns(columns));
        let (values, scales) = (arena.zeros(rows * columns)?, arena.zeros::<f16>(rows * groups)?);
        for_each_piece(stored, |first, piece: &[f32]| {
            let count = piece.len() / columns;
            let piece = View::new(piece, row_major((count, columns)))?;
            let values = ViewMut::new(&mut values[first * columns..], row_major((count, columns)))?;
            let scales = ViewMut::new(&mut scales[first * groups..], row_major((count, groups)))?;
            Ok(kernels::quantize(cpu, piece, Q8_FORMAT, values, scales)?)
        })?;
        Ok(Self {
            values: View::new(values, row_major((rows, columns)))?,
            scales: View::new(scales, row_major((rows, groups)))?,
        })
    }

    fn weights(&self) -> impl Weights<f32> {
        Quantized::new(self.values, self.scales, Q8_FORMAT)
    }
}
