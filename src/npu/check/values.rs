//! What a chip demands of the values that an instruction meets.

use crate::exec::Buffers;
use crate::isa::{ElementType, Init, Instruction, Product, Quantize, Quantizer, Region};
use crate::npu::memory::Memories;
use crate::npu::work::Work;
use crate::npu::{Checked, FaultKind};

/// `data` is there unless the launch only keeps time.
pub(crate) fn check(
    work: &Work<'_>,
    memories: &Memories,
    data: Option<&mut Buffers<'_>>,
) -> Checked {
    let operation = work.operation;
    let check_scale = |word: u64, column| {
        let scale = bytemuck::cast::<u64, Quantizer>(word).scale();
        match scale.is_normal() || scale == 0.0 {
            true => Ok(()),
            false => {
                Err(FaultKind::BadScale { operation, column, scale: std::format!("{scale:e}") }
                    .into())
            }
        }
    };
    match (*work.instruction, data) {
        (Instruction::Fixpipe { quantize: Quantize::Scalar(word), .. }, _) => {
            check_scale(word, None)
        }
        (Instruction::Fixpipe { quantize: Quantize::PerColumn(row), .. }, Some(data)) => {
            data.prepare(&row);
            let mut words = data.window(&row).bits::<u64>().row(0).iter().enumerate();
            words.try_for_each(|(column, &word)| check_scale(word, Some(column)))
        }
        (Instruction::Mma { product: Some(product), init, target, .. }, Some(data))
            if target.element == ElementType::I32 =>
        {
            let Some(([row, column], total)) = overflow(&product, init, &target, data) else {
                return Ok(());
            };
            let [batch, top, left] = target.origin;
            let position = memories[target.buffer].position([batch, top + row, left + column]);
            Err(FaultKind::SumOverflow { operation, position, total }.into())
        }
        _ => Ok(()),
    }
}

/// The first sum of a product of `i8`s that `i32` cannot hold.
fn overflow(
    product: &Product,
    init: Init,
    target: &Region,
    data: &mut Buffers<'_>,
) -> Option<([usize; 2], i64)> {
    let start = match init {
        // No product that an instruction can encode is that deep.
        Init::Zero => return None,
        Init::Accumulate => *target,
        Init::Bias(bias) => bias,
    };
    [start, product.lhs, product.rhs].iter().for_each(|region| data.prepare(region));
    let starts = data.window(&start).broadcast(target.matrix()).bits::<i32>();
    let [lhs, rhs] = [&product.lhs, &product.rhs].map(|factor| data.window(factor).bits::<i8>());
    let safe = i64::from(i32::MAX) - 128 * 128 * lhs.columns() as i64;
    (0..starts.rows()).find_map(|row| {
        let mut near = starts
            .row(row)
            .iter()
            .map(|&start| i64::from(start))
            .enumerate()
            .filter(|(_, start)| start.abs() > safe);
        near.find_map(|(column, start)| {
            let term = |k| i64::from(*lhs.get([row, k])) * i64::from(*rhs.get([k, column]));
            let total = start + (0..lhs.columns()).map(term).sum::<i64>();
            i32::try_from(total).is_err().then_some(([row, column], total))
        })
    })
}
