//! fp8, packed fp4 and block scales.

use tile_algebra::device::{
    Element, Load, Multiplies, OutOfRange, Rounding, ScaledInput, Source, VectorCast,
};
use tile_algebra::kernels::matmul;
use tile_algebra::layout::Refusal;
use tile_algebra::microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};
use tile_algebra::prelude::*;
use tile_algebra::tensor::{PackedView, PackedViewMut};

use crate::fixpipe::with_sums;
use crate::support::*;

/// A code's value from its fields. The tests avoid the codes of infinity and NaN.
fn decode(code: u8, exponent_bits: i32, mantissa_bits: i32) -> f64 {
    let (exponent, mantissa) = (
        (i32::from(code) >> mantissa_bits) & ((1 << exponent_bits) - 1),
        code & ((1 << mantissa_bits) - 1),
    );
    let fraction = f64::from(mantissa) / f64::from(1 << mantissa_bits) + f64::from(exponent > 0);
    let magnitude = fraction * 2.0_f64.powi(exponent.max(1) + 1 - (1 << (exponent_bits - 1)));
    if code >> (exponent_bits + mantissa_bits) == 0 { magnitude } else { -magnitude }
}

fn code(seed: usize, index: &[usize]) -> u8 {
    (noise(seed, index) * 128.0) as i8 as u8
}

/// Below 2 in magnitude, in either kind of fp8.
fn small_code(seed: usize, index: &[usize]) -> u8 {
    code(seed, index) & 0xbf
}

#[test]
fn fp8_matmul_at_every_size() {
    for (case, k) in SIZES.into_iter().enumerate() {
        let (m, n) = (SIZES[(case + 2) % 8], SIZES[(case + 5) % 8]);
        let a = Data::new([m, k], ORDERS[case % 3], |at| f8e4m3fn::from_bits(small_code(1, &at)));
        let b = Data::new([k, n], Order::RowMajor, |at| f8e4m3fn::from_bits(small_code(2, &at)));
        on_both!(|device| {
            let mut c = Data::<f32, 2>::output([m, n], Order::RowMajor);
            matmul(device, a.view(), b.view(), c.view_mut()).unwrap();
            c.assert_close(1e-5, |[i, j]| {
                (0..k)
                    .map(|k| {
                        decode(small_code(1, &[i, k]), 4, 3) * decode(small_code(2, &[k, j]), 4, 3)
                    })
                    .sum()
            });
        });
    }
}

const M: usize = 17;
const K: usize = 128;
const N: usize = 18;

/// The scales of one side are huge and those of the other tiny, so that applying them one at a time would overflow.
fn check_scaled<A: ScaledInput, B: Multiplies<A>>(
    a: impl Source<Load, Element = A, Place = Global> + Sync,
    b: impl Source<Load, Element = B, Place = Global> + Sync,
    term: impl Fn(usize, usize, usize) -> f64,
) {
    let left =
        Data::new([M, K / 32], Order::RowMajor, |at| f8e8m0fnu::from_bits(254 - code(5, &at) % 3));
    let right =
        Data::new([K / 32, N], Order::ColumnMajor, |at| f8e8m0fnu::from_bits(code(6, &at) % 3));
    let scale = |i, k, j| {
        2.0_f64.powi(
            i32::from(left.get([i, k / 32]).to_bits())
                + i32::from(right.get([k / 32, j]).to_bits())
                - 254,
        )
    };
    assert_writes::<f32>(
        [M, N],
        2e-5,
        |[i, j]| (0..K).map(|k| term(i, k, j) * scale(i, k, j)).sum(),
        |core, out| {
            let Pipes { load, feed, cube, fix, .. } = core.pipes();
            let (a1, a0) = (core.ring(L1, "a1", (M, K), 1)?, core.ring(L0A, "a0", (M, K), 1)?);
            let (b1, b0) = (core.ring(L1.zn(), "b1", (K, N), 1)?, core.ring(L0B, "b0", (K, N), 1)?);
            let (sa1, sa0) = (
                core.ring(L1.zz(), "sa1", left.shape, 1)?,
                core.ring(L0ScaleA, "sa0", left.shape, 1)?,
            );
            let (sb1, sb0) = (
                core.ring(L1.nn(), "sb1", right.shape, 1)?,
                core.ring(L0ScaleB, "sb0", right.shape, 1)?,
            );
            let c0 = core.ring(L0C, "c0", (M, N), 1)?;
            let mut sum = cube.zeroed(c0.next(), (M, N));
            cube.mma_scaled(
                &mut sum,
                feed.copy(load.copy(&a, a1.next())?, a0.next())?,
                feed.copy(load.copy(left.view(), sa1.next())?, sa0.next())?,
                feed.copy(load.copy(&b, b1.next())?, b0.next())?,
                feed.copy(load.copy(right.view(), sb1.next())?, sb0.next())?,
            )?;
            fix.store(sum.finish(), out, Epilogue::cast())
        },
    );
}

fn fp8<T: Element>(shape: [usize; 2], seed: usize, from_bits: fn(u8) -> T) -> Data<T, 2> {
    Data::new(shape, Order::RowMajor, |at| from_bits(small_code(seed, &at)))
}

#[test]
fn scaled_fp8_of_mixed_kinds() {
    let (a, b) = (fp8([M, K], 1, f8e5m2::from_bits), fp8([K, N], 2, f8e4m3fn::from_bits));
    check_scaled(a.view(), b.view(), |i, k, j| {
        decode(small_code(1, &[i, k]), 5, 2) * decode(small_code(2, &[k, j]), 4, 3)
    });
}

#[test]
fn scaled_packed_fp4() {
    let bytes: Vec<u8> = (0..N * K / 2).map(|at| code(1, &[at])).collect();
    let value = |offset: usize| decode((bytes[offset / 2] >> (offset % 2 * 4)) & 0xf, 2, 1);
    let (a, b) = (
        PackedView::new(&bytes, row_major((M, K))).unwrap(),
        PackedView::new(&bytes, col_major((K, N))).unwrap(),
    );
    check_scaled(a, b, |i, k, j| value(i * K + k) * value(j * K + k));
}

#[test]
fn quantising_to_fp8_saturates() {
    for npu in [false, true] {
        let mut out = Data::filled([1, 3], Order::RowMajor, f8e4m3fn::ZERO);
        on_one_core(npu, out.view_mut(), |core, out| {
            let halve = Epilogue::quantize(Quantizer::new(0.5));
            with_sums(core, &[34.0_f32, 38.0, -1e6], |sums| {
                core.pipes().fix.store(sums, out, halve)
            })
        })
        .unwrap();
        assert_eq!(
            [0, 1, 2].map(|j| decode(out.get([0, j]).to_bits(), 4, 3)),
            [16.0, 20.0, -448.0]
        );
    }
}

/// Rounding each offset down to a byte would leave two slices by 1 where they began.
#[test]
fn odd_offsets_add_up_and_copies_refuse_an_odd_origin() {
    let row = PackedView::new(&[0x10, 0x32, 0x54], row_major((1, 6))).unwrap();
    let (once, twice) = (row.tail((0, 1)), row.tail((0, 1)).tail((0, 1)));
    assert_eq!(
        [once.get((0, 0)), twice.get((0, 0)), twice.get((0, 4))].map(|x| x.map(f4e2m1fn::to_bits)),
        [Some(1), Some(2), None]
    );
    for npu in [false, true] {
        let mut bytes = [0xff; 2];
        let mut copy = |origin: usize| {
            on_one_core(
                npu,
                PackedViewMut::new(&mut bytes, row_major((1, 3))).unwrap(),
                |core, out| {
                    let Pipes { load, store, .. } = core.pipes();
                    store.copy(
                        load.copy(
                            row.slice((0, origin), (1, 3)),
                            core.ring(Ub, "x", (1, 3), 1)?.next(),
                        )?,
                        out,
                    )
                },
            )
        };
        copy(2).unwrap();
        assert!(copy(1).unwrap_err().to_string().contains("must start on a byte"));
        assert_eq!(bytes, [0x32, 0xf4]);
    }
}

#[test]
fn mutable_tiles_never_share_a_byte() {
    let mut accepted = 0;
    for [high, wide, down, across, skip] in indices([3, 4, 9, 4, 2]) {
        let (mut bytes, strides) = ([0; 16], (down as isize, across as isize));
        let Ok(view) = PackedViewMut::new(&mut bytes, Layout::new((3, 5), strides)) else {
            continue;
        };
        match view.tail((0, skip)).try_tiles_mut((high + 1, wide + 1)).map(|tiles| tiles.len()) {
            Ok(_) => accepted += 1,
            Err(error) => {
                assert!(matches!(error.reason(), Refusal::SplitsByte { .. }), "{error}");
                continue;
            }
        }
        let mut owners = [None; 16];
        for [i, j] in indices([3, 5 - skip]) {
            let tile = (i / (high + 1), j / (wide + 1));
            assert_eq!(*owners[(i * down + (j + skip) * across) / 2].get_or_insert(tile), tile);
        }
    }
    assert!(accepted > 10, "only {accepted} tilings were accepted");
    assert!(PackedView::new(&[0; 2], row_major((1, 5))).is_err());
    assert_eq!(
        PackedViewMut::new(&mut [0; 1024], Nz::<f4e2m1fn>::layout(20, 64))
            .unwrap()
            .tiles_mut((16, 64))
            .len(),
        2
    );
}

/// The values of `x` after a cast to `M` and back, on the CPU, or on the 3510 if it has the cast.
fn by_way_of<M: VectorCast>(
    npu: bool,
    rules: Option<(Rounding, OutOfRange)>,
    x: &[f32],
) -> Vec<f32> {
    let mut y = vec![0.0; x.len()];
    on_one_core(npu, &mut y, |core, y| {
        let (Pipes { load, vector, store, .. }, room) = (core.pipes(), (1, x.len()));
        let (input, output) = (core.ring(Ub, "input", room, 1)?, core.ring(Ub, "output", room, 1)?);
        let (tile, codes) = (load.copy(x, input.next())?, core.scratch::<M>("codes", room)?);
        match rules {
            Some((rounding, out_of_range)) => {
                vector.cast_with(rounding, out_of_range, tile, &codes)?
            }
            None => vector.cast(tile, &codes)?,
        }
        store.copy(vector.cast(&codes, output.next())?, y)
    })
    .unwrap();
    y
}

/// `sizes` are those of the codes from 0 up, by the `microfloat` crate, as far as they are finite.
fn picks_neighbours<M: VectorCast>(sizes: impl Iterator<Item = f32>, sign: f32) {
    let sizes: Vec<f32> = sizes.take_while(|size| size.is_finite()).collect();
    for rounding in [Rounding::NearestEven, Rounding::Truncate] {
        let (mut x, mut expected) = (Vec::new(), Vec::new());
        for (code, pair) in sizes.windows(2).enumerate() {
            let middle = pair[0] / 2.0 + pair[1] / 2.0;
            // A scale has no fraction, and its ties go up.
            let tie = if sizes[0] == 0.0 { code % 2 } else { 1 };
            for (value, nearest) in [
                (pair[0], 0),
                (middle.next_down(), 0),
                (middle, tie),
                (middle.next_up(), 1),
                (pair[1].next_down(), 1),
            ] {
                x.push(sign * value);
                expected
                    .push(sign * pair[if rounding == Rounding::Truncate { 0 } else { nearest }]);
            }
        }
        x.push(sign * f32::INFINITY);
        expected.push(sign * sizes[sizes.len() - 1]);
        for npu in [false, rounding == Rounding::NearestEven] {
            assert_eq!(by_way_of::<M>(npu, Some((rounding, OutOfRange::Saturate)), &x), expected);
        }
    }
}

#[test]
fn the_vector_unit_rounds_to_every_microfloat() {
    for sign in [1.0, -1.0] {
        picks_neighbours::<f8e4m3fn>((0..128).map(|code| f8e4m3fn::from_bits(code).to_f32()), sign);
        picks_neighbours::<f8e5m2>((0..128).map(|code| f8e5m2::from_bits(code).to_f32()), sign);
        picks_neighbours::<f4e2m1fn>((0..8).map(|code| f4e2m1fn::from_bits(code).to_f32()), sign);
    }
    picks_neighbours::<f8e8m0fnu>((0..255).map(|code| f8e8m0fnu::from_bits(code).to_f32()), 1.0);

    let (beyond, overflow) =
        (&[-1e6, f32::NAN], Some((Rounding::NearestEven, OutOfRange::Overflow)));
    let text = |values: Vec<f32>| format!("{values:?}");
    assert_eq!(text(by_way_of::<f8e4m3fn>(true, None, beyond)), "[-448.0, NaN]");
    assert_eq!(text(by_way_of::<f8e4m3fn>(true, overflow, beyond)), "[NaN, NaN]");
    assert_eq!(text(by_way_of::<f8e5m2>(true, None, beyond)), "[-inf, NaN]");
    assert_eq!(text(by_way_of::<f4e2m1fn>(true, overflow, beyond)), "[-6.0, 0.0]");
    assert_eq!(text(by_way_of::<f8e8m0fnu>(true, None, beyond)), "[NaN, NaN]");
}

#[test]
fn fp4_is_cast_between_packed_views() {
    for npu in [false, true] {
        let mut halved = [0; 2];
        on_one_core(npu, PackedViewMut::new(&mut halved, row_major((1, 4))).unwrap(), |core, y| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (input, output) =
                (core.ring(Ub, "input", (1, 4), 1)?, core.ring(Ub, "output", (1, 4), 1)?);
            let wide = core.scratch::<bf16>("wide", (1, 4))?;
            vector.cast(
                load.copy(PackedView::new(&[0x42, 0xf5], row_major((1, 4)))?, input.next())?,
                &wide,
            )?;
            vector.mul(&wide, bf16::from_f32(0.5), &wide)?;
            store.copy(vector.cast(&wide, output.next())?, y)
        })
        .unwrap();
        // 1, 2, 3 and -6 have become 0.5, 1, 1.5 and -3.
        assert_eq!(halved, [0x21, 0xd3]);
    }
}
