//! The functions of one float, against `f64`.

use tile_algebra::prelude::*;

/// The function of some `T`s, its value in `f64`, and its bound in units in the last place of `f32`.
type Case<T> = (&'static str, fn(&[T]) -> Vec<T>, fn(f64) -> f64, f64);

fn cases<T: Float>() -> [Case<T>; 9] {
    macro_rules! cases {
        ($($name:ident: $exact:expr, $bound:literal;)*) => {[$((
            stringify!($name),
            |x| View::new(x, row_major(x.len())).unwrap().$name().storage().to_vec(),
            $exact,
            $bound,
        )),*]};
    }
    cases! {
        exp: f64::exp, 2.0;
        ln: f64::ln, 2.0;
        recip: |x| 1.0 / x, 0.5;
        rsqrt: |x| 1.0 / x.sqrt(), 2.0;
        tanh: f64::tanh, 2.0;
        erf: libm::erf, 2.0;
        sigmoid: |x| if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }, 3.0;
        sin: f64::sin, 3.0;
        cos: f64::cos, 3.0;
    }
}

#[test]
fn each_is_within_its_bound_at_every_simd_level() {
    let mut values: Vec<f32> = (0..=u32::MAX).step_by(1_400_003).map(f32::from_bits).collect();
    values.extend((-1000..1000).flat_map(|i| [i as f32 / 213.0, i as f32 / 9.1]));
    // The zeros of the sine and the cosine, up to beyond where their quick reduction ends.
    values.extend((1..1000).map(|i| (f64::from(i * i) * std::f64::consts::FRAC_PI_2) as f32));
    values.extend(
        [0.0, 0.625, 1.0, 4.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN]
            .into_iter()
            .flat_map(|x| [x, -x]),
    );
    for (level, (name, function, exact, bound)) in
        SimdLevel::available().flat_map(|level| cases().map(|case| (level, case)))
    {
        for (&x, found) in values.iter().zip(level.force(|| function(&values))) {
            let (exact, rounded) = (exact(x.into()), exact(x.into()) as f32);
            let unit = f64::from(rounded.abs().next_up() - rounded.abs());
            let is_close = (f64::from(found) - exact).abs() <= bound * unit
                && found.is_sign_negative() == rounded.is_sign_negative();
            let is_same =
                found.to_bits() == rounded.to_bits() || (found.is_nan() && exact.is_nan());
            assert!(is_close || is_same, "{level}: {name}({x:e}) is {found:e}, not {exact:e}");
        }
    }
}

#[test]
fn other_floats_are_as_exact_as_they_can_be() {
    fn check<T: Float>() {
        let values: Vec<T> = (1..200).map(|i| (f64::from(i) / 23.0).cast()).collect();
        for (name, function, exact, _) in cases::<T>() {
            for (x, found) in values.iter().zip(function(&values)) {
                let (found, exact) = (found.cast::<f64>(), exact(x.cast()));
                let tolerance =
                    T::epsilon().cast::<f64>() * if size_of::<T>() == 8 { 2.0 } else { 0.51 };
                assert!(
                    (found - exact).abs() <= tolerance * exact.abs(),
                    "{name}({x}) is {found}, not {exact}"
                );
            }
        }
    }
    check::<f64>();
    check::<f16>();
    check::<bf16>();
}
