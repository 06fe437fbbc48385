//! The vector operations that move elements between lanes or work along rows, and batches.

use tile_algebra::device::{Misuse, VectorElement};
use tile_algebra::prelude::*;

use crate::support::*;

type Kernel<'a, T, U> = &'a (
        dyn Fn(Core<'_>, &LocalTile<T>, &LocalTile<u32>, &LocalTile<U>) -> Result<(), KernelError>
            + Sync
    );

/// What `kernel` leaves in its last tile, given `a` and `indices`. The CPU and both chips must agree.
#[track_caller]
fn run<T: VectorElement, U: VectorElement>(
    a: &Data<T, 2>,
    indices: &Data<u32, 2>,
    shape: [usize; 2],
    kernel: Kernel<'_, T, U>,
) -> Result<Data<U, 2>, KernelError> {
    let room = |[rows, columns]: [usize; 2]| (rows + 1, columns + 3);
    let program = |core: Core<'_>, mut outputs: tile_algebra::device::Items<_>| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, at) =
            (core.ring(Ub, "a", room(a.shape), 1)?, core.ring(Ub, "at", room(indices.shape), 1)?);
        let (result, output) =
            (core.scratch("result", room(shape))?, core.ring(Ub, "output", room(shape), 1)?);
        kernel(
            core,
            &load.copy(a.view(), input.next())?,
            &load.copy(indices.view(), at.next())?,
            &result,
        )?;
        store.copy(vector.copy(&result, output.next())?, outputs.next().unwrap())
    };
    let mut outputs = [(); 3].map(|()| Data::<U, 2>::output(shape, Order::RowMajor));
    let [cpu, new, old] = &mut outputs;
    let outcome = Cpu::new().launch([cpu.view_mut()], program);
    assert_eq!(Npu::default().launch([new.view_mut()], program).map(drop), outcome);
    assert_eq!(Npu::new(Chip::ascend_2201()).launch([old.view_mut()], program).map(drop), outcome);
    new.assert_close(0.0, |at| cpu.at(at));
    old.assert_close(0.0, |at| cpu.at(at));
    outcome.map(|()| cpu.clone())
}

fn matrix<T: Copy>(shape: [usize; 2], value: impl Fn(usize, usize) -> T) -> Data<T, 2> {
    Data::new(shape, Order::RowMajor, |[i, j]| value(i, j))
}

fn row<T: Copy>(values: &[T]) -> Data<T, 2> {
    matrix([1, values.len()], |_, j| values[j])
}

fn moves<T: VectorElement>() {
    let a = &Data::<T, 2>::random([3, 38], Order::RowMajor, 1, 100.0);
    let at = &matrix([3, 21], |i, j| ((i + 7 * j) % 38) as u32);
    let index = |i, j| at.get([i, j]) as usize;
    let check = |shape, expected: &dyn Fn([usize; 2]) -> f64, kernel: Kernel<'_, T, T>| {
        run(a, at, shape, kernel).unwrap().assert_close(0.0, expected);
    };
    check([3, 21], &|[i, j]| a.at([i, index(i, j)]), &|core, a, at, out| {
        core.pipes().vector.gather(a, at, out)
    });
    check([3, 21], &|[i, j]| a.at([1, index(i, j)]), &|core, a, at, out| {
        core.pipes().vector.gather(a.row(1)?, at, out)
    });
    check([3, 21], &|[i, j]| a.at([i, index(2, j)]), &|core, a, at, out| {
        core.pipes().vector.gather(a, at.row(2)?, out)
    });
    let scattered =
        |[i, k]: [usize; 2]| a.at([i, (0..21).find(|&j| index(i, j) == k).unwrap_or(k)]);
    check([3, 38], &scattered, &|core, a, at, out| {
        core.pipes().vector.scatter(a, at, a.window((0, 0), (3, 21))?, out)
    });
    check([38, 3], &|[i, j]| a.at([j, i]), &|core, a, _, out| {
        core.pipes().vector.transpose(a, out)
    });
    check([3, 76], &|[i, j]| a.at([i, if j % 2 == 0 { j / 2 } else { 5 }]), &|core, a, _, out| {
        core.pipes().vector.interleave(a, a.column(5)?, out)
    });
    check([3, 38], &|[i, j]| a.at([i, j ^ 1]), &|core, a, _, out| {
        let (vector, even, odd) =
            (core.pipes().vector, core.scratch("even", (3, 19))?, core.scratch("odd", (3, 19))?);
        vector.deinterleave(a, &even, &odd)?;
        vector.interleave(&odd, &even, out)
    });
    check([3, 9], &|[i, _]| a.at([i, 37]), &|core, a, _, out| {
        core.pipes().vector.broadcast(a.column(37)?, (3, 9), out)
    });
}

#[test]
fn elements_of_each_width_change_lanes() {
    moves::<f32>();
    moves::<bf16>();
    moves::<i8>();
}

#[test]
fn a_tile_can_be_rearranged_in_place() {
    let (a, at) =
        (&matrix([5, 5], |i, j| (10 * i + j) as i32), &matrix([5, 5], |_, j| (j as u32 + 1) % 5));
    let found = run(a, at, [5, 5], &|core, a, at, out| {
        let vector = core.pipes().vector;
        vector.gather(a, at, a)?;
        vector.transpose(a, a)?;
        vector.scatter(a, at, a, a)?;
        vector.copy(a, out)
    });
    found.unwrap().assert_close(0.0, |[i, j]| a.at([(j + 4) % 5, (i + 1) % 5]));
}

#[test]
fn a_bad_index_is_named() {
    let a = &matrix([2, 30], |_, j| j as f32);
    for bad in [30, u32::MAX] {
        let at = &matrix([2, 20], |i, j| if (i, j) == (1, 17) { bad } else { j as u32 });
        let gather = run::<_, f32>(a, at, [2, 20], &|core, a, at, out| {
            core.pipes().vector.gather(a, at, out)
        });
        let scatter = run::<_, f32>(a, at, [2, 30], &|core, a, at, out| {
            core.pipes().vector.scatter(a, at, 0.0, out)
        });
        for error in [gather, scatter].map(Result::unwrap_err) {
            let text = format!("index {bad}, at (1, 17), is out of range for rows of 30 elements");
            assert!(error.to_string().ends_with(&text), "{error}");
        }
    }
    let twice = &matrix([2, 3], |i, j| [[1, 2, 3], [3, 1, 3]][i][j]);
    let error = run::<_, f32>(a, twice, [2, 30], &|core, a, at, out| {
        core.pipes().vector.scatter(a, at, 0.0, out)
    });
    assert!(matches!(
        misuse(&error.unwrap_err()),
        Misuse::RepeatedIndex { index: 3, row: 1, column: 2, .. }
    ));
}

#[test]
fn shapes_that_make_no_sense_are_refused() {
    let (odd, empty, at) = (&row(&[1_u32, 2, 3]), &matrix([1, 0], |_, _| 0_u32), &row(&[0]));
    let refusal =
        |a, kernel: Kernel<'_, u32, u32>| misuse(&run(a, at, [1, 3], kernel).unwrap_err());
    let found =
        refusal(odd, &|core, a, at, out| core.pipes().vector.deinterleave(a, at, out).map(drop));
    assert!(matches!(found, Misuse::NotMultiple { found: 3, .. }));
    assert!(matches!(
        refusal(empty, &|core, a, _, out| core.pipes().vector.argmax(a, out)),
        Misuse::TooSmall { .. }
    ));
    assert!(matches!(
        refusal(empty, &|core, a, at, out| core.pipes().vector.gather(a, at, out)),
        Misuse::TooSmall { .. }
    ));
    let found = refusal(odd, &|core, a, _, out| core.pipes().vector.sort(a, out, a).map(drop));
    assert!(matches!(found, Misuse::Overlapping { name: "a", .. }));
}

/// The columns of each row by a stable sort, with NaN first.
fn ranking<T: Number>(a: &Data<T, 2>) -> Vec<Vec<usize>> {
    let sorted = |i| {
        let (mut columns, key) = (Vec::from_iter(0..a.shape[1]), |j| a.at([i, j]));
        columns.sort_by(|&p, &q| {
            key(q).partial_cmp(&key(p)).unwrap_or(key(q).is_nan().cmp(&key(p).is_nan()))
        });
        columns
    };
    (0..a.shape[0]).map(sorted).collect()
}

#[track_caller]
fn ranks<T: VectorElement>(a: &Data<T, 2>) {
    let (order, none, [rows, columns]) = (ranking(a), &row(&[0]), a.shape);
    let found = run(a, none, [rows, 1], &|core, a, _, out| core.pipes().vector.argmax(a, out));
    found.unwrap().assert_close(0.0, |[i, _]| order[i][0] as f64);
    for k in [0, 2, 50, columns + 1] {
        let shape = [rows, k.min(columns)];
        let found = run(a, none, shape, &|core, a, _, out| {
            core.pipes().vector.top_k(k, a, &core.scratch::<T>("values", shape)?, out).map(drop)
        });
        found.unwrap().assert_close(0.0, |[i, j]| order[i][j] as f64);
    }
    let found = run::<T, T>(a, none, a.shape, &|core, a, _, out| {
        core.pipes().vector.sort(a, a, &core.scratch("indices", (rows, columns))?)?;
        core.pipes().vector.copy(a, out)
    });
    found.unwrap().assert_close(0.0, |[i, j]| a.at([i, order[i][j]]));
}

#[test]
fn rows_are_ranked_with_ties_in_order() {
    let specials =
        [f32::NEG_INFINITY, -0.0, 0.0, -f32::NAN, f32::INFINITY, -0.0, f32::NAN, 1e-45, -1e-45];
    ranks(&row(&specials));
    ranks(&row(&[f32::NEG_INFINITY; 70]));
    ranks(&row(&[7.0_f32]));
    // Rising, falling, and random with many ties.
    let value = |i: usize, j: usize| [j as f64, -(j as f64), (20.0 * noise(1, &[j])).round()][i];
    ranks(&matrix([3, 333], |i, j| value(i, j) as f32));
    ranks(&matrix([3, 100], |i, j| value(i, j).cast::<bf16>()));
    ranks(&matrix([3, 100], |i, j| value(i, j) as i8));
    let a = &row(&[1, u32::MAX, 1 << 31]);
    assert_eq!(
        run(a, a, [1, 1], &|core, a, _, out| core.pipes().vector.argmax(a, out))
            .unwrap()
            .get([0, 0]),
        1
    );
}

#[test]
fn running_sums_round_once_or_wrap() {
    let none = &row(&[0]);
    for shape in [[5, 19], [2, 1100]] {
        let a = &Data::<f32, 2>::random(shape, Order::RowMajor, 1, 3.0);
        let found =
            run::<_, f32>(a, none, shape, &|core, a, _, out| core.pipes().vector.cumsum(a, out));
        // These sums are exact in `f64`.
        let sums: Vec<Vec<f64>> = (0..shape[0])
            .map(|i| {
                (0..shape[1])
                    .scan(0.0, |sum, j| Some(*sum + a.at([i, j])).inspect(|next| *sum = *next))
                    .collect()
            })
            .collect();
        found.unwrap().assert_close(0.0, |[i, j]| f64::from(sums[i][j] as f32));
    }
    let found = run::<_, f16>(&row(&[f16::ONE; 2100]), none, [1, 2100], &|core, a, _, out| {
        core.pipes().vector.cumsum(a, out)
    });
    found.unwrap().assert_close(0.0, |[_, j]| f16::from_f32(j as f32 + 1.0).into());
    let found = run::<_, i32>(&row(&[i32::MAX; 600]), none, [1, 600], &|core, a, _, out| {
        core.pipes().vector.cumsum(a, out)
    });
    found.unwrap().assert_close(0.0, |[_, j]| i32::MAX.wrapping_mul(j as i32 + 1).into());
}

#[test]
fn every_byte_splits_into_two_integers_and_back() {
    let (shape, none) = ([2, 2100], &row(&[0]));
    let unsigned = &matrix(shape, |i, j| (i + j) as u8);
    let signed = &matrix(shape, |i, j| (i + j) as i8);
    let half = |[i, j]: [usize; 2]| f64::from(unsigned.get([i, j / 2]) >> (4 * (j % 2)) & 15);
    let signed_half = |at| if half(at) < 8.0 { half(at) } else { half(at) - 16.0 };
    let wide = [2, 4200];
    let plain = run::<_, f32>(unsigned, none, wide, &|core, a, _, out| {
        core.pipes().vector.unpack_int4(a, out)
    })
    .unwrap();
    plain.assert_close(0.0, half);
    let small = run::<_, i8>(signed, none, wide, &|core, a, _, out| {
        core.pipes().vector.unpack_int4(a, out)
    })
    .unwrap();
    small.assert_close(0.0, signed_half);
    assert!(
        run(&plain, none, shape, &|core, a, _, out| core.pipes().vector.pack_int4(a, out)).unwrap()
            == *unsigned
    );
    assert!(
        run(&small, none, shape, &|core, a, _, out| core.pipes().vector.pack_int4(a, out)).unwrap()
            == *signed
    );
    let beyond = &row(&[-300.0_f32, 7.6, f32::NAN, -2.5]);
    let packed = run::<_, i8>(beyond, none, [1, 2], &|core, a, _, out| {
        core.pipes().vector.pack_int4(a, out)
    });
    assert_eq!(packed.unwrap(), row(&[0x78, 0xe0_u8.cast_signed()]));
}

#[test]
fn groups_are_scaled() {
    let values = &matrix([3, 21], |i, j| (37 * i + 11 * j) as i8);
    let value = |bits, [i, j]: [usize; 2]| match bits {
        8 => values.get([i, j]),
        _ => values.get([i, j / 2]) << (4 - 4 * (j % 2)) >> 4,
    };
    for (bits, columns) in [(8, 21), (4, 42_usize)] {
        let scales = &matrix([3, columns.div_ceil(16)], |i, j| (1 + i + 3 * j) as u32);
        let scaled = |group| {
            run::<_, f32>(values, scales, [3, columns], &move |core, a, scales, out| {
                let (vector, halves) =
                    (core.pipes().vector, core.scratch::<f16>("scales", scales.extent())?);
                vector.cast(scales, &halves)?;
                vector.dequantize(a, &halves, bits, group, out)
            })
        };
        scaled(16)
            .unwrap()
            .assert_close(0.0, |[i, j]| f64::from(value(bits, [i, j])) * scales.at([i, j / 16]));
        assert!(matches!(misuse(&scaled(8).unwrap_err()), Misuse::Mismatch { .. }));
    }
    let found = run::<_, f32>(values, &row(&[0]), [3, 21], &|core, a, _, out| {
        core.pipes().vector.eval(a.expr() * 0.5 + a.column(3)?, out)
    });
    found.unwrap().assert_close(0.0, |[i, j]| values.at([i, j]) * 0.5 + values.at([i, 3]));
}

#[test]
fn a_batch_is_worked_on_matrix_by_matrix() {
    let a = Data::<f32, 3>::random([3, 2, 200], Order::RowMajor, 1, 3.0);
    let greatest = |b, i| (0..200).map(|j| a.at([b, i, j])).fold(f64::MIN, f64::max);
    for npu in [false, true] {
        let mut y = Data::<f32, 3>::output([3, 200, 2], Order::RowMajor);
        on_one_core(npu, y.view_mut(), |core, y| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (input, output) =
                (core.ring(Ub, "input", (4, 2, 200), 1)?, core.ring(Ub, "output", (4, 200, 2), 1)?);
            let (max, rest) =
                (core.scratch("max", (4, 2, 1))?, core.scratch::<f32>("rest", (4, 2, 200))?);
            let x = load.copy(a.view(), input.next())?;
            vector.broadcast(2.0, (3, 2, 200), &rest)?;
            vector.reduce_rows(Reduction::Max, &x, &max)?;
            vector.eval((x.expr() - &max) * &rest + x.batch(1)?, &rest)?;
            store.copy(vector.transpose(&rest, output.next())?, y)
        })
        .unwrap();
        y.assert_close(1e-6, |[b, j, i]| {
            (a.at([b, i, j]) - greatest(b, i)) * 2.0 + a.at([1, i, j])
        });

        let refusal = |batches: usize, in_place: bool| {
            let outcome = on_one_core(npu, (), |core, ()| {
                let (vector, x, y) = (
                    core.pipes().vector,
                    core.scratch("x", (3, 1, 8))?,
                    core.scratch("y", (3, 1, 8))?,
                );
                vector.broadcast(1, (3, 1, 8), &x)?;
                vector.broadcast(1, (batches, 1, 8), &y)?;
                vector.add(&x, y.batch(0)?, &x).unwrap();
                if in_place {
                    vector.sub(&x, x.batch(0)?, &x)
                } else {
                    vector.add::<i32, _>(&x, &y, &x)
                }
            });
            misuse(&outcome.unwrap_err())
        };
        assert!(matches!(refusal(2, false), Misuse::NoBroadcast { .. }));
        assert!(matches!(refusal(1, false), Misuse::RaggedBroadcast { name: "y", .. }));
        assert!(matches!(refusal(3, true), Misuse::Overlapping { name: "x", .. }));
    }
}
