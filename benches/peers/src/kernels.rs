//! The portable matmul kernel on both devices, against `gemm`.

use tile_algebra::device::MatrixInput;
use tile_algebra::kernels;
use tile_algebra::npu::Npu;
use tile_algebra::prelude::*;

use crate::limits::Limit;
use crate::matmul::{row_major_peer, widened};
use crate::race::{Outcome, Row, race, values};

pub const ROWS: &[Row] = &[
    Row::new("portable-matmul", 0.8, Limit::MultiplyAdds(1 << 30), || {
        matmul::<f32>(Cpu::new(), [1024; 3])
    }),
    Row::new("simulated-matmul", 0.1, Limit::MultiplyAdds(1 << 30), || {
        matmul::<f16>(Npu::default(), [1024; 3])
    }),
    Row::nearby("portable-matmul-2t", || matmul::<f32>(Cpu::new(), [1024; 3])).on_threads(2),
    Row::nearby("portable-matmul-256", || matmul::<f32>(Cpu::new(), [256; 3])),
    Row::nearby("portable-matmul-odd", || matmul::<f32>(Cpu::new(), [1001, 1023, 1025])),
    Row::nearby("portable-matmul-f16", || matmul::<f16>(Cpu::new(), [1024; 3])),
];

/// The peer gets the same values as `f32`.
fn matmul<T: MatrixInput<Accumulator = f32> + Number>(
    mut device: impl Device,
    [m, k, n]: [usize; 3],
) -> Outcome {
    let (lhs, rhs) = (values::<T>(m * k, 1), values::<T>(k * n, 2));
    let (wide_lhs, wide_rhs) = (widened(&lhs), widened(&rhs));
    let a = View::new(&lhs, row_major((m, k))).unwrap();
    let b = View::new(&rhs, row_major((k, n))).unwrap();
    race::<f32>(
        m * n,
        1e-5,
        &mut |out| {
            kernels::matmul(&mut device, a, b, ViewMut::new(out, row_major((m, n))).unwrap())
                .unwrap();
        },
        &mut [("gemm", &mut |out| row_major_peer([m, k, n], &wide_lhs, &wide_rhs, out))],
    )
}
