//! Casts to and from the 8-bit floats, against a search through their values.

use tile_algebra::microfloat::{f8e4m3fn, f8e5m2, f8e8m0fnu};
use tile_algebra::prelude::*;
use tile_algebra::tensor::Fp8;

use crate::samples::*;

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// `steps` are the values of the codes from 0 up, which need not be their own.
fn check_signed<F: Fp8>(value_of: impl Fn(F) -> f64, steps: &[f64]) {
    let codes: Vec<F> = (0..=u8::MAX).map(bytemuck::cast).collect();
    let mut cases = vec![(f64::NAN, f64::NAN)];
    let value = |code: usize| value_of(codes[code]);
    for (code, pair) in steps.windows(2).enumerate() {
        let tie = pair[0].midpoint(pair[1]);
        cases.extend(
            [
                (pair[0], code),
                (tie.next_down(), code),
                (tie, code + code % 2),
                (tie.next_up(), code + 1),
            ]
            .map(|(x, code)| (x, value(code))),
        );
    }
    cases.extend([1e-300, 1e-40].map(|tiny| (tiny, 0.0)));
    cases.extend([1e5, 1e300, f64::INFINITY].map(|huge| (huge, value(steps.len() - 1))));
    let (inputs, expected): (Vec<f64>, Vec<f64>) =
        cases.iter().flat_map(|&(x, y)| [(x, y), (-x, -y)]).unzip();
    for level in SimdLevel::available() {
        level.force(|| {
            let narrowed = vector(&inputs).cast::<F>();
            for ((&x, &found), &wanted) in inputs.iter().zip(&narrowed).zip(&expected) {
                assert!(
                    is_same(value_of(found), wanted),
                    "{x:e} gave {}, not {wanted}",
                    value_of(found)
                );
                assert!(is_same(value_of(x.cast()), wanted), "{x:e}");
            }
            let widened = vector(&codes).cast::<f32>();
            assert!(
                widened.iter().zip(&codes).all(|(&x, &code)| is_same(x.into(), value_of(code)))
            );
        });
    }
}

#[test]
fn every_value_and_tie_of_e4m3_and_e5m2() {
    let steps: Vec<f64> = (0..=0x7e).map(|code| f8e4m3fn::from_bits(code).to_f64()).collect();
    check_signed(f8e4m3fn::to_f64, &steps);
    // Infinity takes the place of 65,536.
    let steps: Vec<f64> =
        (0..=0x7c).map(|code| f8e5m2::from_bits(code).to_f64().min(65536.0)).collect();
    check_signed(f8e5m2::to_f64, &steps);
}

#[test]
fn e4m3_saturates() {
    let found = [464.0, -464.0, 465.0, 480.0].map(|x: f32| x.cast::<f8e4m3fn>().to_f32());
    assert_eq!(found, [448.0, -448.0, 448.0, 448.0]);
    assert_eq!([i64::MIN, 17, 19].map(|x| x.cast::<f8e4m3fn>().cast::<i16>()), [-448, 16, 20]);
    assert_eq!(f8e5m2::from_f32(-512.0).cast::<f8e4m3fn>().cast::<i8>(), -128);
}

#[test]
fn scales_are_the_nearest_power_of_two() {
    for code in 0..=254_u8 {
        let power = 2_f64.powi(i32::from(code) - 127);
        assert_eq!(f8e8m0fnu::from_bits(code).cast::<f64>(), power);
        let found = [power, (1.5 * power).next_down(), 1.5 * power]
            .map(|x| x.cast::<f8e8m0fnu>().to_bits());
        assert_eq!(found, [code, code, (code + 1).min(254)]);
    }
    let found =
        [0.0, -0.0, f64::INFINITY, -1e-300, f64::NAN].map(|x| x.cast::<f8e8m0fnu>().to_bits());
    assert_eq!(found, [0, 0, 254, 255, 255]);
    assert!(f8e8m0fnu::from_bits(255).cast::<f32>().is_nan());
    assert_eq!(((3_u64 << 60) - 1).cast::<f8e8m0fnu>().cast::<u64>(), 1 << 61);
}

#[test]
fn a_cast_repacks_on_the_way() {
    let source =
        Owned::from_fn(col_major((19, 37)), |(i, j)| bf16::from_f32((i % 5 + j % 11) as f32))
            .unwrap();
    let mut packed = Owned::from_fn(Nz::<f8e4m3fn>::layout(19, 37), |_| f8e4m3fn::NAN).unwrap();
    cpu::cast_into(&source, &mut packed);
    assert!(packed.cast::<bf16>().iter().eq(&source));
}
