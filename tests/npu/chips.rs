//! Chips as data.

use tile_algebra::device::{ElementType, Memory, PipeId};
use tile_algebra::kernels;
use tile_algebra::npu::{Chip, ChipBuilder, FaultKind, Npu, Profile};
use tile_algebra::prelude::*;

use crate::support::{Outcome, assert_reads, fault, matrix, numbers, run_on, tiny};

#[track_caller]
fn missing(outcome: Outcome) -> String {
    match fault(outcome).kind {
        FaultKind::Unsupported { feature, .. } => feature,
        other => panic!("{other}"),
    }
}

/// Multiplies ragged matrices, and checks every element against a plain loop.
fn product<T: MatrixInput<Accumulator = f32> + Number>(chip: Chip) -> Outcome {
    let (m, k, n) = (37, 70, 21);
    let (a, b, mut c) = (matrix::<T>(m, k), matrix::<T>(k, n), matrix::<f32>(m, n));
    let profile = kernels::matmul(&mut Npu::new(chip), a.view(), b.view(), c.view_mut())?;
    let (a, b) = (numbers::<f32>(m * k), numbers::<f32>(k * n));
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        assert_eq!(
            c[(i, j)],
            (0..k).map(|p| a[i * k + p] * b[p * n + j]).sum::<f32>(),
            "({i}, {j})"
        );
    }
    Ok(profile)
}

#[test]
fn the_presets_have_the_published_memories() {
    let kib = |chip: Chip| -> Vec<f64> {
        Memory::ALL.iter().map(|&memory| chip.capacity(memory) as f64 / 1024.0).collect()
    };
    assert_eq!(kib(Chip::default()), [0., 512., 64., 64., 256., 4., 4., 4., 4., 248.]);
    assert_eq!(kib(Chip::ascend_2201()), [0., 511.75, 64., 64., 128., 0., 0., 1., 2., 183.75]);
    let alignments: Vec<usize> =
        Memory::ALL.iter().map(|&memory| Chip::default().alignment(memory)).collect();
    assert_eq!(alignments, [1, 32, 512, 512, 64, 32, 32, 64, 128, 32]);
}

#[test]
fn the_default_tiling_fits_every_chip() {
    for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
        for chip in [tiny(chip.clone(), 3), chip] {
            product::<f16>(chip.clone()).unwrap();
            product::<f32>(chip).unwrap();
        }
    }
    let tile = |tiling: Tiling| (tiling.m, tiling.n, tiling.l0_k);
    assert_eq!(tile(Npu::default().tiling::<f16>()), (256, 256, 64));
    assert_eq!(tile(Npu::default().tiling::<f32>()), (256, 256, 32));
    assert_eq!(tile(Npu::new(Chip::ascend_2201()).tiling::<f16>()), (128, 256, 64));
}

#[test]
fn what_2201_lacks_is_a_clear_error() {
    let npu = || Npu::new(Chip::ascend_2201());
    let outcome = run_on(npu(), |core, pipes| {
        let (from, to) =
            (core.buffer::<f16, _>(Ub.nz(), "p", (16, 16))?, core.buffer(L1, "p1", (16, 16))?);
        pipes.store.copy(&from, &to) // copy
    });
    let expected = "core 0: Ascend 2201 has no copy route from UB to L1, which <copy> needs
        fix: write to a ring's slot, which goes through global memory";
    assert_reads(outcome, include_str!("chips.rs"), expected);

    let flag = run_on(npu(), |_, pipes| pipes.fix.set_flag(pipes.vector, 0));
    assert_eq!(missing(flag), "flags from fix (FIX) to vector (V)");
    let scales =
        run_on(npu(), |core, _| core.buffer::<u8, _>(L0ScaleA, "scales", (16, 2)).map(drop));
    assert_eq!(missing(scales), "L0ScaleA");

    let batch = || Owned::from_vec(numbers::<f16>(256), row_major((1, 16, 16))).unwrap();
    let (x, mut y, words) = (batch(), batch(), [Quantizer::new(1.0); 16]);
    let quantized = kernels::quantized_batched_matmul(
        &mut npu(),
        x.view(),
        x.view(),
        &[0.0; 16],
        &words,
        y.view_mut(),
    );
    assert_eq!(missing(quantized), "quantisation from f32 to f16");
    let wide_sums = |chip| {
        run_on(Npu::new(chip), |core, Pipes { cube, fix, .. }| {
            let (c0, l1) =
                (core.ring(L0C, "c0", (16, 16), 1)?, core.buffer::<f32, _>(L1, "l1", (16, 16))?);
            fix.store(cube.zeroed::<f32>(c0.next(), (16, 16)).finish(), l1, Epilogue::cast())
        })
    };
    wide_sums(Chip::ascend_3510()).unwrap();
    assert_eq!(missing(wide_sums(Chip::ascend_2201())), "copy of f32 from L0C to L1");
}

#[test]
fn what_2201_can_build_is_charged_and_listed() {
    let on_both = |kernel: &dyn Fn(&mut Npu) -> Outcome| {
        [Chip::ascend_3510(), Chip::ascend_2201()].map(|chip| kernel(&mut Npu::new(chip)).unwrap())
    };
    let built =
        |profile: &Profile| profile.built().map(|(what, _)| what.to_owned()).collect::<Vec<_>>();
    let (a, b) = (matrix::<bf16>(1, 16), matrix::<bf16>(16, 16));
    let one_row =
        on_both(&|npu| kernels::matmul(npu, a.view(), b.view(), matrix::<f32>(1, 16).view_mut()));
    assert_eq!(one_row.each_ref().map(built), [vec![], vec!["one-row product, as 16 rows"]]);

    let biased = on_both(&|npu| {
        run_on(npu.clone(), |core, Pipes { load, feed, .. }| {
            let (staged, table) = (
                core.ring(L1.nd(), "staged", (1, 16), 1)?,
                core.buffer(BiasTable, "bias", (1, 16))?,
            );
            feed.copy(load.copy(&[bf16::ONE; 16], staged.next())?, table)
        })
    });
    assert_eq!(biased.each_ref().map(built), [vec![], vec!["bf16 bias, cast on a vector core"]]);
    assert!(biased[1].busy_time(PipeId::Feed) > 5 * biased[0].busy_time(PipeId::Feed));

    let column_major = on_both(&|npu| {
        kernels::matmul(
            npu,
            b.view(),
            b.view(),
            Owned::<f32, _>::zeros(col_major((16, 16)))?.view_mut(),
        )
    });
    assert_eq!(column_major.map(|profile| profile.gathered_bytes()), [0, 16 * 16 * 4]);

    let wide = vec![0_i8; 16 * 65536];
    let load = |pitch: isize| {
        let rows = View::new(&wide, layout!((16, 32):(pitch, 1))).unwrap();
        on_both(&|npu| {
            run_on(npu.clone(), |core, pipes| {
                pipes.load.copy(rows, core.buffer(L1, "a1", (16, 32))?)
            })
        })
    };
    let (short, long) = (load(65535), load(65536));
    assert_eq!((&short[0], built(&short[1]).len()), (&long[0], 0));
    assert_eq!(built(&long[1]), ["load with a long pitch, in parts"]);
    assert!(long[1].estimated_time() > short[1].estimated_time());
}

#[test]
fn the_builder_removes_routes_and_types() {
    let builder = || Chip::default().builder();
    let no_route = builder().without_route(Memory::L1, Memory::L0B).build().unwrap();
    assert_eq!(missing(product::<f16>(no_route)), "copy route from L1 to L0B");
    let no_f32 = builder().matrix_depth(ElementType::F32, 0).build().unwrap();
    assert_eq!(missing(product::<f32>(no_f32.clone())), "matrix multiplication of f32");
    product::<f16>(no_f32).unwrap();
}

#[test]
fn the_builder_changes_rates() {
    let time =
        |builder: ChipBuilder| product::<f16>(builder.build().unwrap()).unwrap().estimated_time();
    let builder = || Chip::default().builder().clock_hz(1e6);
    let usual = time(builder());
    assert!(time(builder().clock_hz(5e5)).abs_diff(2 * usual).as_nanos() <= 2);
    assert!(time(builder().route(Memory::L1, Memory::L0A, 1.0)) > usual);
    assert!(time(builder().global_latency(0)) < usual);
    assert!(time(builder().global_rate(1e3)) > usual);
    assert!(time(builder().l2(1 << 20, 1e3)) > usual);
    assert!(time(builder().launch_overhead(32 * usual)).abs_diff(2 * usual).as_nanos() <= 2);
}

#[test]
fn the_builder_refuses_what_no_chip_can_be() {
    let builder = || Chip::default().builder();
    let cases = [
        (builder().vector_cores(0), "the number of vector cores must be from 1 to 65536, but is 0"),
        (builder().flag_ids(65), "the number of flag ids must be from 1 to 64, but is 65"),
        (
            builder().clock_hz(f64::NAN),
            "the clock rate must be finite and at least 0.001, but is NaN",
        ),
        (
            builder().route(Memory::L1, Memory::Ub, 0.0),
            "the rate from L1 to UB must be finite and at least 0.001, but is 0",
        ),
        (
            builder().alignment(Memory::L1, 48),
            "the alignment of L1 must be a power of two, but is 48",
        ),
        (
            builder().capacity(Memory::Ub, 1 << 30),
            "the capacity of UB must be from 0 to 268435456, but is 1073741824",
        ),
        (
            builder().capacity(Memory::Global, 64),
            "the size or alignment of GM must be left unset, but is 64",
        ),
    ];
    for (builder, expected) in cases {
        assert_eq!(builder.build().unwrap_err().to_string(), expected);
    }
}
