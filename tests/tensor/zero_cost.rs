//! What static knowledge saves, and which threads a tensor may visit.

use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any, const_assert_eq};
use std::{cell::Cell, rc::Rc};
use tile_algebra::{
    layout::{Swizzled, results},
    prelude::*,
    tensor::{MatrixLayout, TileOf},
};

type Matrix = Layout!((64, 48):(48, 1));
type Fractal = MatrixLayout<Nz<f16>, Ints!(20), Ints!(40)>;

const_assert_eq!(size_of::<Matrix>(), 0);
const_assert_eq!(size_of::<Fractal>(), 0);
const_assert_eq!(size_of::<Swizzled<Swizzle<3, 0, 3>, Matrix>>(), 0);
const_assert_eq!(size_of::<TileOf<Matrix, Ints!((16, 16))>>(), 0);
const_assert_eq!(size_of::<results::ZippedDivide<Matrix, Ints!((8, 6))>>(), 0);

assert_eq_size!(Layout!((?, 8):(1, ?)), [usize; 2]);
assert_eq_size!(View<f32, Matrix, Ub>, *const f32);
assert_eq_size!(ViewMut<f16, Fractal, L1>, *const f16);
assert_eq_size!(View<f32, Matrix>, (*const f32, CacheHint));
assert_eq_size!(Array<f32, Layout!((3, 7):(7, 1)), Ub>, [f32; 21]);

assert_eq_size!(Array<f32, Layout!(4:1)>, [f32; 4]);
assert_impl_all!(Array<f32, Layout!((3, 7):(7, 1))>: Copy);
assert_not_impl_any!(Array<String, Layout!(2:1)>: Copy);

assert_impl_all!(View<f32, Matrix>: Copy, Send, Sync);
assert_impl_all!(ViewMut<Cell<u8>, Matrix>: Send);
assert_impl_all!(Owned<f32, Matrix>: Clone, Send, Sync);
assert_not_impl_any!(ViewMut<f32, Matrix>: Clone);
assert_not_impl_any!(View<Cell<u8>, Matrix>: Send, Sync);
assert_not_impl_any!(ViewMut<Cell<u8>, Matrix>: Sync);
assert_not_impl_any!(ViewMut<Rc<u8>, Matrix>: Send);
assert_not_impl_any!(Array<Rc<u8>, Layout!(2:1)>: Send, Sync);
assert_not_impl_any!(Owned<Rc<u8>, Matrix>: Send, Sync);
assert_not_impl_any!(Owned<f32, Matrix>: std::ops::DerefMut);
