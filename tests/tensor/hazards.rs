//! What safe code must not be able to duplicate or forge.

use static_assertions::assert_not_impl_any;
use std::rc::Rc;
use tile_algebra::{
    dynamic::DynTuple,
    int::Stride,
    prelude::*,
    tensor::{IterMut, TileIter, Tiles, ViewMutEngine},
    typenum::{B0, B1, NInt, U3, U4, UInt, UTerm},
};

type Strided = Layout!((?, ?):(?, ?));
type Exclusive = ViewMutEngine<'static, u8, Global>;
assert_not_impl_any!(Exclusive: Clone);
assert_not_impl_any!(IterMut<'static, u8, Strided>: Clone);
assert_not_impl_any!(Tiles<Exclusive, Strided, (usize, usize)>: Clone);
assert_not_impl_any!(TileIter<Exclusive, Strided, (usize, usize)>: Clone);

/// The bound on a static number leads to the type in which an `Array` keeps its elements.
type Storage<N, T = Rc<()>> = <N as Reach>::Storage<T>;
trait Reach {
    type Storage<T>;
}
impl<N: Static> Reach for N {
    type Storage<T> = N::Array<T>;
}
assert_not_impl_any!(Storage<U3>: Copy);
assert_not_impl_any!(Storage<U4>: Copy);
assert_not_impl_any!(Storage<U3, Exclusive>: Clone);
assert_not_impl_any!(Storage<U4, Exclusive>: Clone);

#[test]
fn hidden_storage_holds_and_drops_each_element_once() {
    fn storage<N: Static>(token: &Rc<()>) -> Storage<N> {
        N::array(&mut || token.clone())
    }
    let token = Rc::new(());
    let (odd, even) = (storage::<U3>(&token), storage::<U4>(&token));
    assert_eq!(Rc::strong_count(&token), 1 + 7);
    let clones = (odd.clone(), even.clone());
    assert_eq!(Rc::strong_count(&token), 1 + 14);
    drop((odd, even, clones));
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn an_interleaved_row_is_no_slice() {
    let mut matrix = Owned::<u8, _>::zeros(col_major((2, 2))).unwrap();
    for (_, mut row) in matrix.view_mut().tiles_mut((1, 2)) {
        assert!(row.as_slice().is_none() && row.as_mut_slice().is_none());
    }
}

// Binary 0, 01 and 001, which the arithmetic in types would take for other numbers than they are.
type LongZero = UInt<UTerm, B0>;
assert_not_impl_any!(LongZero: Extent, Stride, Static, Into<DynTuple>);
assert_not_impl_any!(UInt<LongZero, B1>: Extent, Stride, Static, Into<DynTuple>);
assert_not_impl_any!(UInt<UInt<LongZero, B0>, B1>: Extent, Stride, Static, Into<DynTuple>);
assert_not_impl_any!(NInt<UInt<LongZero, B1>>: Stride, Into<DynTuple>);
