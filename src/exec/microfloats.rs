//! Floats of 8 and 4 bits, which the buffers hold as bytes.

use std::sync::LazyLock;

use microfloat::{f4e2m1fn, f8e4m3fn, f8e5m2, f8e8m0fnu};

use crate::compute::mat::{MatMut, MatRef};
use crate::isa::ElementType;
use crate::tensor::Number;

/// The value of each code of a type.
pub(super) fn values(element: ElementType) -> &'static [f32; 256] {
    static TABLES: LazyLock<[[f32; 256]; 4]> = LazyLock::new(|| {
        let decoders: [fn(u8) -> f32; 4] = [
            |code| f8e4m3fn::from_bits(code).to_f32(),
            |code| f8e5m2::from_bits(code).to_f32(),
            |code| f4e2m1fn::from_bits(code & 0xf).to_f32(),
            |code| f8e8m0fnu::from_bits(code).to_f32(),
        ];
        decoders.map(|decode| core::array::from_fn(|code| decode(code as u8)))
    });
    match element {
        ElementType::Fp8E4M3 => &TABLES[0],
        ElementType::Fp8E5M2 => &TABLES[1],
        ElementType::Fp4E2M1 => &TABLES[2],
        _ => &TABLES[3],
    }
}

pub(super) fn widen(element: ElementType, from: MatRef<'_, u8>, to: MatMut<'_, f32>) {
    let values = values(element);
    map(from, to, |code| values[usize::from(code)]);
}

/// Saturates, as e4m3 has no infinity.
pub(super) fn to_e4m3(from: MatRef<'_, f32>, to: MatMut<'_, u8>) {
    map(from, to, |value| value.cast::<f8e4m3fn>().to_bits());
}

fn map<A: Copy, B>(from: MatRef<'_, A>, mut to: MatMut<'_, B>, function: impl Fn(A) -> B) {
    for i in 0..from.rows() {
        (0..from.columns()).for_each(|j| *to.get_mut([i, j]) = function(*from.get([i, j])));
    }
}
