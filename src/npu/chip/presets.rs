//! The two architectures.
//!
//! | Constant | 3510 | 2201 | Origin |
//! |---|---|---|---|
//! | On-chip rates, cube and vector steps, L2 size and rate | | | Published |
//! | One core's rate to and from global memory, B/cycle | 95 | 113 | Assumed: its share of L2's rate |
//! | Piece in which global memory moves, B | 128 | 128 | Published for the 2201 |
//! | A flag; a read or write by the kernel, cycles | 0; 27 | 0; 47 | Assumed: nothing; an on-chip copy's latency, and a cycle an element |
//! | Launch overhead on all cores, µs | 0 | 20 | Published for the 2201 only |
//! | Latency of a product; of an on-chip copy, cycles | 92; 27 | 62; 47 | Fitted on the published one-core matmuls |
//! | Latency of a vector operation; of a global copy, cycles | 63; 630 | 54; 548 | Fitted on the one-core add without its bank conflicts; with them, that row is 7 to 8% over |
//! | Least cycles of a global copy | 40 | 21 | Fitted on the load in 1 × 64 tiles |
//! | Rate of global memory, TB/s | 1.6 | 1.54 | Fitted on the load in 64 × 1024 tiles |

use core::time::Duration;
use std::prelude::rust_2024::*;
use std::vec;

use super::instructions::Instructions;
use super::{Chip, CrossFlags, CubeLimits, GlobalMemory, Latencies, Space};
use crate::isa::ElementType::{Bf16, F16, F32, Fp4E2M1, Fp8E4M3, Fp8E5M2, I8, I32, U8};
use crate::isa::Memory::{
    self, BiasTable, FixpipeBuffer, Global, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Ub,
};
use crate::npu::cost::Banks;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const L2_RATE: f64 = 5e12;

fn space(memory: Memory, capacity: usize, alignment: usize) -> (Memory, Space) {
    (memory, Space { capacity, alignment })
}

/// The routes to and from global memory. One core's rate is not published: take its share of L2's.
fn global_routes(cores: usize, clock_hz: f64) -> [((Memory, Memory), f64); 4] {
    let rate = L2_RATE / cores as f64 / clock_hz;
    [(Global, L1), (Global, Ub), (Ub, Global), (L0C, Global)].map(|route| (route, rate))
}

impl Chip {
    /// Architecture 3510, with the clock and core counts of the Ascend 950PR.
    #[must_use]
    pub fn ascend_3510() -> Self {
        let (cores, clock_hz) = (32, 1.65e9);
        let local_routes = [
            ((L1, L0A), 256.0),
            ((L1, L0B), 256.0),
            ((L1, L0ScaleA), 32.0),
            ((L1, L0ScaleB), 32.0),
            ((L1, BiasTable), 32.0),
            ((L1, FixpipeBuffer), 32.0),
            ((L1, Ub), 128.0),
            ((Ub, L1), 128.0),
            ((L0C, L1), 128.0),
            ((L0C, Ub), 128.0),
            ((Ub, Ub), 256.0),
        ];
        let from_f32 = [I8, U8, Fp8E4M3, F16, Bf16, F32].map(|output| (F32, output));
        let from_i32 = [I8, U8, F16, Bf16].map(|output| (I32, output));
        Self {
            name: "Ascend 3510".into(),
            cores,
            vector_cores: 2 * cores,
            clock_hz,
            memories: [
                space(L1, 512 * KIB, 32),
                space(L0A, 64 * KIB, 512),
                space(L0B, 64 * KIB, 512),
                space(L0C, 256 * KIB, 64),
                space(L0ScaleA, 4 * KIB, 32),
                space(L0ScaleB, 4 * KIB, 32),
                space(BiasTable, 4 * KIB, 64),
                space(FixpipeBuffer, 4 * KIB, 128),
                space(Ub, 248 * KIB, 32),
            ]
            .into(),
            routes: local_routes.into_iter().chain(global_routes(cores, clock_hz)).collect(),
            matrix_depths: [
                (F16, 16),
                (Bf16, 16),
                (F32, 1),
                (I8, 32),
                (Fp8E4M3, 32),
                (Fp8E5M2, 32),
                (Fp4E2M1, 64),
            ]
            .into(),
            quantizations: from_f32.into_iter().chain(from_i32).collect(),
            cross_flags: CrossFlags {
                ids: 11,
                waits_stall_core: false,
                reach_one_vector_core: true,
            },
            cube: CubeLimits {
                most_bits_into_l1: 32,
                most_pitch: usize::MAX,
                stores_column_major: true,
                widens_bf16_bias: true,
                one_row_is_gemv: false,
            },
            flag_ids: 6,
            overlaps_vector_operations: false,
            loads_dn_as_nz: true,
            left_operand_is_zz: false,
            instructions: Instructions::of_3510(),
            banks: Banks::Alternating,
            global: GlobalMemory {
                rate: 1.6e12,
                l2_rate: L2_RATE,
                l2_bytes: 128 * MIB,
                piece_bytes: 128,
                least_cycles: 40.0,
            },
            latencies: Latencies { global_copy: 630.0, local_copy: 27.0, cube: 92.0, vector: 63.0 },
            launch_overhead: Duration::ZERO,
        }
    }

    /// Architecture 2201, with the clock and core counts of the Atlas A2.
    #[must_use]
    pub fn ascend_2201() -> Self {
        let (cores, clock_hz) = (24, 1.85e9);
        let local_routes = [
            ((L1, L0A), 256.0),
            ((L1, L0B), 128.0),
            ((L1, BiasTable), 32.0),
            ((L1, FixpipeBuffer), 32.0),
            ((L0C, L1), 128.0),
            ((Ub, Ub), 256.0),
        ];
        Self {
            name: "Ascend 2201".into(),
            cores,
            vector_cores: 2 * cores,
            clock_hz,
            memories: [
                space(L1, 512 * KIB - 256, 32),
                space(L0A, 64 * KIB, 512),
                space(L0B, 64 * KIB, 512),
                space(L0C, 128 * KIB, 64),
                space(BiasTable, KIB, 64),
                space(FixpipeBuffer, 2 * KIB, 128),
                space(Ub, 184 * KIB - 256, 32),
            ]
            .into(),
            routes: local_routes.into_iter().chain(global_routes(cores, clock_hz)).collect(),
            matrix_depths: [(F16, 16), (Bf16, 16), (F32, 4), (I8, 32)].into(),
            quantizations: vec![(I32, F16), (I32, I8), (I32, U8), (F32, I8), (F32, U8)],
            cross_flags: CrossFlags {
                ids: 11,
                waits_stall_core: true,
                reach_one_vector_core: false,
            },
            cube: CubeLimits {
                most_bits_into_l1: 16,
                most_pitch: 65535,
                stores_column_major: false,
                widens_bf16_bias: false,
                one_row_is_gemv: true,
            },
            flag_ids: 6,
            overlaps_vector_operations: true,
            loads_dn_as_nz: false,
            left_operand_is_zz: true,
            instructions: Instructions::of_2201(),
            banks: Banks::Stacked,
            global: GlobalMemory {
                rate: 1.54e12,
                l2_rate: L2_RATE,
                l2_bytes: 192 * MIB,
                piece_bytes: 128,
                least_cycles: 21.0,
            },
            latencies: Latencies { global_copy: 548.0, local_copy: 47.0, cube: 62.0, vector: 54.0 },
            launch_overhead: Duration::from_micros(20),
        }
    }
}
