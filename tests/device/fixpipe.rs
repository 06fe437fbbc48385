//! Bias starts, and everything that happens on the way out of L0C.

use tile_algebra::device::{Bias, Fix, LocalTile, QuantizedFrom};
use tile_algebra::prelude::*;

use crate::support::*;

/// Puts a row into L0C as a bias, and hands it to `finish`.
pub fn with_sums<B: Bias>(
    core: Core<'_>,
    row: &[B],
    finish: impl FnOnce(LocalTile<'_, B::Accumulator, L0C, Fix>) -> Result<(), KernelError>,
) -> Result<(), KernelError> {
    let (Pipes { load, feed, cube, .. }, shape) = (core.pipes(), (1, row.len()));
    let (staged, table) =
        (core.ring(L1.nd(), "staged", shape, 1)?, core.ring(BiasTable, "table", shape, 1)?);
    let c0 = core.ring(L0C, "c0", shape, 1)?;
    finish(
        cube.biased(c0.next(), shape, feed.copy(load.copy(row, staged.next())?, table.next())?)
            .finish(),
    )
}

#[track_caller]
fn quantizes<B: Bias, Out: QuantizedFrom<B::Accumulator> + Number>(
    row: &[B],
    epilogue: Epilogue<Quantizer>,
    expected: &[f64],
) {
    assert_writes::<Out>(
        [1, row.len()],
        0.0,
        |[_, j]| expected[j],
        |core, out| with_sums(core, row, |sums| core.pipes().fix.store(sums, out, epilogue)),
    );
}

#[test]
fn casts_round_to_even_and_biases_widen() {
    let row = [2049.0_f32, 2051.0, -1.5, 1e5];
    assert_writes::<f16>(
        [1, 4],
        0.0,
        |[_, j]| [2048.0, 2052.0, -1.5, f64::INFINITY][j],
        |core, out| {
            with_sums(core, &row, |sums| core.pipes().fix.store(sums, out, Epilogue::cast()))
        },
    );
    assert_writes::<bf16>(
        [1, 3],
        0.0,
        |[_, j]| [256.0, 260.0, 0.0][j],
        |core, out| {
            with_sums(core, &[257.0, 259.0, -3.0].map(f16::from_f32), |sums| {
                core.pipes().fix.store(sums, out, Epilogue::cast().relu())
            })
        },
    );
    assert_writes::<i32>(
        [1, 2],
        0.0,
        |[_, j]| [0.0, 2147483647.0][j],
        |core, out| {
            with_sums(core, &[-5, i32::MAX], |sums| {
                core.pipes().fix.store(sums, out, Epilogue::cast().relu())
            })
        },
    );
}

#[test]
fn integer_outputs_round_to_even_then_offset_then_saturate() {
    let half = Quantizer::new(0.5);
    quantizes::<i32, i8>(
        &[1, 3, 5, -3, 300, -300],
        Epilogue::quantize(half),
        &[0.0, 2.0, 2.0, -2.0, 127.0, -128.0],
    );
    quantizes::<i32, u8>(
        &[1, -30, 600],
        Epilogue::quantize(half.with_offset(10)),
        &[10.0, 0.0, 255.0],
    );
    // The product is clamped to 9 bits before the offset is added.
    quantizes::<f32, i8>(
        &[1e4, f32::NAN, 401.0],
        Epilogue::quantize(half.with_offset(-200)),
        &[55.0, -128.0, 0.0],
    );
    quantizes::<bf16, u8>(
        &[bf16::NEG_ONE, bf16::ONE],
        Epilogue::quantize(Quantizer::new(-4.0).with_offset(9)).relu(),
        &[9.0, 5.0],
    );
}

#[test]
fn float_outputs_use_a_scale_of_ten_mantissa_bits() {
    let almost_two = Epilogue::quantize(Quantizer::new(1.9999).with_offset(5));
    quantizes::<f32, f32>(&[1024.0], almost_two, &[2047.0]);
    quantizes::<f32, f16>(&[1024.0, 1e5], almost_two, &[2047.0, f64::INFINITY]);
    quantizes::<f32, bf16>(&[1024.0], almost_two, &[2048.0]);
    quantizes::<i32, f16>(&[-1024], almost_two, &[-2047.0]);
    quantizes::<i32, bf16>(&[1 << 20], almost_two, &[2097152.0]);
}

#[test]
fn offsets_cover_nine_bits() {
    assert!((-256..=255).all(|offset| Quantizer::new(3.0).with_offset(7).with_offset(offset).offset() == offset));
    let refusal = Quantizer::default().try_with_offset(256).unwrap_err();
    assert_eq!(refusal.to_string(), "with_offset: the offset must be from -256 to 255, but is 256");
}

#[test]
fn sums_go_to_ub_in_any_format_and_to_l1() {
    let row: Vec<f32> = (0..20_u8).map(f32::from).collect();
    macro_rules! through {
        ($place:expr) => {
            assert_writes::<f16>(
                [1, 20],
                0.0,
                |[_, j]| j as f64,
                |core, out| {
                    let (Pipes { fix, store, .. }, ub) =
                        (core.pipes(), core.ring($place, "ub", (1, 20), 1)?);
                    with_sums(core, &row, |sums| {
                        store.copy(fix.store(sums, ub.next(), Epilogue::cast())?, out)
                    })
                },
            )
        };
    }
    through!(Ub);
    through!(Ub.dn());
    through!(Ub.nz());
    assert_writes::<f16>(
        [1, 20],
        0.0,
        |[_, j]| j as f64,
        |core, out| {
            let Pipes { feed, fix, store, .. } = core.pipes();
            let (l1, ub) =
                (core.ring(L1, "l1", (1, 20), 1)?, core.ring(Ub.nz(), "ub", (1, 20), 1)?);
            with_sums(core, &row, |sums| {
                store
                    .copy(feed.copy(fix.store(sums, l1.next(), Epilogue::cast())?, ub.next())?, out)
            })
        },
    );
}
