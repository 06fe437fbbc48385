//! Special values, the ends of buffers, and refusals.

use tile_algebra::cpu::{self, MatmulElement, OperationError};
use tile_algebra::prelude::*;

use super::support::{Random, at_every_level};

fn filled<T: Copy, L: Mapping>(value: T, layout: L) -> Owned<T, L> {
    Owned::from_iter(std::iter::repeat(value), layout).unwrap()
}

#[test]
fn a_beta_of_zero_ignores_nans_in_the_output() {
    fn overwrites<U: Float>(lhs: impl Mapping, rhs: impl Mapping, out: impl Mapping) {
        let (depth, mut out) = (lhs.mode_size(1), filled(U::nan(), out));
        cpu::gemm(2.0, &filled(1.0_f32, lhs), &filled(1.0, rhs), 0.0, &mut out);
        assert!(out.iter().all(|&value| value == (2 * depth as u64).cast()), "{out:?}");
    }
    at_every_level(|| {
        for (m, k, n) in
            [(13, 5, 71), (1, 20, 20), (20, 20, 1), (7, 0, 9), (13, 600, 3), (3, 4, 16)]
        {
            overwrites::<f32>(row_major((m, k)), row_major((k, n)), row_major((m, n)));
            overwrites::<f16>(row_major((m, k)), row_major((k, n)), row_major((m, n)));
            let spaced = Layout::new((m, n), (2 * n as isize, 2));
            overwrites::<f32>(row_major((m, k)), row_major((k, n)), spaced);
        }
        let square = row_major(ints!((3, 3)));
        overwrites::<f32>(square, square, square);
    });
}

#[test]
fn a_nan_reaches_only_its_own_row_and_later_products_not_at_all() {
    at_every_level(|| {
        let nans = filled(f32::NAN, col_major((40, 40)));
        assert!(nans.matmul(&nans).iter().all(|value| value.is_nan()));

        let mut lhs = filled(1.0_f32, col_major((9, 9)));
        lhs[(4, 8)] = f32::NAN;
        let product = lhs.matmul(&filled(0.0, col_major((9, 21))));
        assert!(product.indexed_iter().all(|((row, _), value)| value.is_nan() == (row == 4)));
    });
}

/// Each buffer is allocated to fit, so a sanitizer sees any access past its end.
#[test]
fn misaligned_operands_that_end_with_their_allocation() {
    fn check<T: MatmulElement>(m: usize, k: usize, n: usize) {
        let ones = |length: usize| vec![T::one(); length + 1].into_boxed_slice();
        let (lhs, rhs) = (ones(m * k), ones(k * n));
        let lhs = View::new(&lhs[1..], row_major((m, k))).unwrap();
        for strides in [(n as isize, 1), (1, k as isize)] {
            let rhs = View::new(&rhs[1..], Layout::new((k, n), strides)).unwrap();
            let mut out = vec![T::Sum::default(); m * n + 1].into_boxed_slice();
            cpu::matmul_into(
                &lhs,
                &rhs,
                &mut ViewMut::new(&mut out[1..], row_major((m, n))).unwrap(),
            );
            assert!(
                out[0] == T::Sum::default()
                    && out[1..].iter().all(|sum| sum.cast::<u64>() == k as u64)
            );
        }
    }
    at_every_level(|| {
        for length in 0..=33 {
            for (m, k, n) in [(1, 17, length), (1, length, 17), (3, 9, length), (3, length, 9)] {
                check::<f32>(m, k, n);
                check::<f16>(m, k, n);
                check::<i8>(m, k, n);
            }
        }
    });
}

#[test]
fn a_dot_product_in_every_type() {
    fn dot<T: MatmulElement>() -> i32 {
        let vector = |values: [i8; 2]| {
            Owned::from_iter(values.map(Number::cast::<T>), row_major(2)).unwrap()
        };
        vector([1, 2]).matmul(&vector([3, 4]))[()].cast()
    }
    at_every_level(|| {
        assert_eq!([dot::<f64>(), dot::<f32>(), dot::<f16>(), dot::<bf16>(), dot::<i8>()], [11; 5])
    });
}

#[test]
fn half_precision_is_summed_in_f32() {
    // A sum kept in `bf16` would stick at 256.
    let (lhs, rhs) =
        (filled(bf16::ONE, row_major((2, 1024))), filled(bf16::ONE, row_major((1024, 2))));
    assert_eq!(lhs.matmul(&rhs).storage(), [bf16::from_f32(1024.0); 4]);
}

#[test]
fn integer_sums_are_exact() {
    at_every_level(|| {
        for (m, k, n) in [(2, 3001, 2), (1, 3001, 16), (1, 3001, 1), (1, 133_144, 1)] {
            let product = filled(127_i8, row_major((m, k))).matmul(&filled(127, row_major((k, n))));
            assert!(product.iter().all(|&sum| sum == k as i32 * 127 * 127));
        }
    });
}

#[test]
fn an_integer_total_that_does_not_fit_is_refused() {
    let (row, column) =
        (filled(-128_i8, row_major((1, 1 << 17))), filled(-128, row_major((1 << 17, 1))));
    let refusal = |total: i64| format!("matmul: a total of {total} does not fit in i32");
    assert_eq!(row.try_matmul(&column).unwrap_err().to_string(), refusal(1 << 31));

    let ten = filled(10_i8, row_major((1, 1)));
    let gemm = |alpha: i32, beta: i32, old: i64| {
        let mut out = filled(old, row_major((1, 1)));
        let result = cpu::try_gemm(alpha, &ten, &ten, beta, &mut out);
        assert!(result.is_ok() || out[0] == old);
        result.map(|()| out[0]).map_err(|error| error.to_string())
    };
    let most = i64::from(i32::MAX);
    assert_eq!(gemm(1, 1, most - 100), Ok(most));
    assert_eq!(gemm(1, 1, most - 99), Err(refusal(most + 1)));
    assert_eq!(gemm(-(1 << 25), 0, 1 << 40), Err(refusal(-100 << 25)));
    assert_eq!(gemm(1 << 25, -100, 1 << 25), Ok(0));
    assert_eq!(gemm(1, 1, 1 << 40), Err(refusal(1 << 40)));
}

#[test]
fn f64_keeps_its_precision() {
    let fine = 1.0 + f64::EPSILON;
    let product = filled(fine, row_major((7, 2))).matmul(&filled(1.0, row_major((2, 9))));
    assert!(product.iter().all(|&sum| sum == 2.0 * fine));
}

#[test]
fn a_refusal_names_the_shapes_and_writes_nothing() {
    let refusal = |lhs: (usize, usize, usize), rhs: (usize, usize, usize)| {
        let mut out = filled(7.0_f32, row_major((2, 3, 5)));
        let (lhs, rhs) = (filled(1.0_f32, row_major(lhs)), filled(1.0, row_major(rhs)));
        let error = cpu::try_matmul_into(&lhs, &rhs, &mut out).unwrap_err();
        assert!(out.iter().all(|&value| value == 7.0));
        error.to_string()
    };
    assert_eq!(
        refusal((2, 3, 4), (2, 6, 5)),
        "matmul: shapes (2,3,4) and (2,6,5) have no common inner extent"
    );
    assert_eq!(
        refusal((2, 3, 4), (3, 4, 5)),
        "matmul: the batches of shapes (2,3,4) and (3,4,5) do not broadcast together"
    );
    assert_eq!(
        refusal((1, 3, 4), (1, 4, 5)),
        "matmul: the result has shape (1,3,5), but the output (2,3,5)"
    );
}

#[test]
#[should_panic(expected = "shapes (2,3) and (2,3) have no common inner extent")]
fn the_plain_form_panics_with_the_same_text() {
    let matrix = Random(1).tensor::<f32, _>(row_major((2, 3)));
    let _ = matrix.matmul(&matrix);
}

#[test]
fn a_product_too_large_to_allocate_is_refused() {
    let huge = usize::MAX >> 8;
    let column = View::new(&[1.0_f32], layout!((huge, 1):(0, 0))).unwrap();
    assert!(matches!(column.try_matmul(&column.transpose()), Err(OperationError::Layout(_))));
}
