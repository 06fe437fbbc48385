//! Each of these 70 reference cases must be a compile error.
//!
//! Written by `scripts/typed-vectors.py`; do not edit.

use tile_algebra::{dynamic::DynTuple, layout::{atoms::*, *}, prelude::*};

fn main() {
    let _: Result<_, LayoutError> = layout!((6, 3, 10):(30, 10, 1)).try_compose(layout!(4:6));
    let _: Result<_, LayoutError> = layout!((8, (4, 5)):(9, (76, 1))).try_compose(layout!((10):(1)));
    let _: Result<_, LayoutError> = layout!((3, 3, 4):(7, 21, 1)).try_compose(layout!((3, 2):(5, 4)));
    let _: Result<_, LayoutError> = layout!((6, 4):(4, 1)).try_compose(layout!((4, 2):(5, 8)));
    let _: Result<_, LayoutError> = layout!((4, 4):(4, 1)).try_compose(layout!(3:2));
    let _: Result<_, LayoutError> = layout!(((4, 4), 7):((28, 7), 1)).try_compose(layout!(9:6));
    let _: Result<_, LayoutError> = layout!(((3, 6, (3))):((18, 3, (1)))).try_compose(layout!(7:2));
    let _: Result<_, LayoutError> = layout!((5, 8):(9, 1)).try_compose(layout!((10):(3)));
    let _: Result<_, LayoutError> = layout!((3, 6):(32, 19)).try_compose(layout!((2, 4):(1, 2)));
    let _: Result<_, LayoutError> = layout!((2, 8, 7):(74, 1, 10)).try_compose(layout!((12, 2):(6, 1)));
    let _: Result<_, LayoutError> = layout!((4, 8, 4):(1, 35, 8)).try_compose(layout!(8:3));
    let _: Result<_, LayoutError> = layout!((9, 8, 2):(16, 2, 1)).try_compose(layout!(4:7));
    let _: Result<_, LayoutError> = layout!((12, 8):(64, 2)).try_compose(layout!((12, 2):(8, 2)));
    let _: Result<_, LayoutError> = layout!((10, 3, 2):(6, 2, 1)).try_compose(layout!((3, 2):(3, 8)));
    let _: Result<_, LayoutError> = layout!((8, 10):(10, 1)).try_compose(layout!((2, 2):(7, 6)));
    let _: Result<_, LayoutError> = layout!((2, 4, 4):(4, 8, 1)).try_compose(layout!((2, 6):(7, 1)));
    let _: Result<_, LayoutError> = layout!(((12, 2)):((28, 25))).try_compose(layout!((3, 4):(4, 3)));
    let _: Result<_, LayoutError> = layout!((1, 7, 16):(0, 16, 1)).try_compose(layout!((3, 6):(3, 4)));
    let _: Result<_, LayoutError> = layout!((2, 4, 3):(4, 5, 3)).try_complement();
    let _: Result<_, LayoutError> = layout!((4, 3):(2, 2)).try_complement_in(ints!(24));
    let _: Result<_, LayoutError> = layout!((3, 2, 4):(5, 1, 6)).try_complement();
    let _: Result<_, LayoutError> = layout!((4, 2):(2, 2)).try_complement_in(ints!(48));
    let _: Result<_, LayoutError> = layout!((3, 8):(1, 2)).try_complement_in(ints!(24));
    let _: Result<_, LayoutError> = layout!((8, 3):(2, 6)).try_left_inverse();
    let _: Result<_, LayoutError> = layout!((4, 3):(1, 3)).try_left_inverse();
    let _: Result<_, LayoutError> = layout!((3, (2)):(6, (6))).try_left_inverse();
    let _: Result<_, LayoutError> = layout!(48:1).try_logical_divide(layout!((3, 8):(3, 1)));
    let _: Result<_, LayoutError> = layout!(48:1).try_logical_divide(layout!((6, (2, 2)):(6, (2, 6))));
    let _: Result<_, LayoutError> = layout!(((1, 6), 4):((2, 2), 2)).try_logical_product(layout!(3:1));
    let _: Result<_, LayoutError> = layout!((3, (4), 2):(2, (1), 5)).try_logical_product(layout!(3:1));
    let _: Result<_, LayoutError> = layout!((3, 8):(3, 3)).try_blocked_product(layout!((2, 3):(1, 2)));
    let _: Result<_, LayoutError> = layout!(60:1).try_logical_divide(layout!((2, 2):(9, 4)));
    let _: Result<_, LayoutError> = layout!(60:3).try_logical_divide(layout!((2, 4):(9, 2)));
    let _: Result<_, LayoutError> = layout!(48:2).try_logical_divide(layout!((2, 3):(1, 5)));
    let _: Result<_, LayoutError> = layout!(((16, 1), 5):((1, 9), 17)).try_zipped_divide(ints!(60));
    let _: Result<_, LayoutError> = layout!((5, 3):(3, 1)).try_logical_divide(ints!(14));
    let _: Result<_, LayoutError> = layout!((6, 12):(12, 1)).try_flat_divide(ints!(22));
    let _: Result<_, LayoutError> = layout!((9, 8):(11, 32)).try_logical_divide(ints!(55));
    let _: Result<_, LayoutError> = layout!((1, 5):(1, 4)).try_logical_product(layout!(7:1));
    let _: Result<_, LayoutError> = layout!(2:2).try_logical_product(layout!(5:1));
    let _: Result<_, LayoutError> = layout!((2, 3):(1, 2)).try_tile_to_shape(ints!((5, 6)));
    let _: Result<_, LayoutError> = layout!((2, 8):(8, 1)).try_tile_to_shape(ints!((5, 16)));
    let _: Result<_, LayoutError> = layout!((4, 3):(1, 10)).try_upcast(ints!(4));
    let _: Result<_, LayoutError> = layout!((2, 3):(1, 5)).try_upcast(ints!(2));
    let _: Result<_, LayoutError> = layout!((4, 4):(1, 11)).try_upcast(ints!(4));
    let _: Result<_, LayoutError> = layout!((3, 3):(2, 8)).try_downcast(ints!(2));
    let _: Result<_, LayoutError> = layout!((8, 2):(6, 3)).try_fix(ints!((.., {0}, {0})));
    let _: Result<_, LayoutError> = layout!((8, 4):(4, 1)).try_offset(ints!(({0}, {0}, {0})));
    let _: Result<_, LayoutError> = layout!((2, 6):(3, 12)).try_compose(ints!((1, 1, 1)));
    let _: Result<_, LayoutError> = layout!((3, 3):(31, 1)).try_compose(ints!((1, 1, 1)));
    let _: Result<_, LayoutError> = Ok(Swizzle::<3,3,2>.apply(77));
    let _: Result<_, LayoutError> = layout!((8, 8):(1, 8)).try_local_partition(layout!((2, 2):(1, 4)), ints!({3}));
    let _: Result<_, LayoutError> = layout!((4, 6, 8):(2, 3, 5)).try_compose(layout!(6:3));
    let _: Result<_, LayoutError> = layout!((6, 2):(1, 7)).try_compose(layout!((3, 2):(2, 3)));
    let _: Result<_, LayoutError> = layout!((2, 3):(3, 2)).try_complement_in(ints!(12));
    let _: Result<_, LayoutError> = try_ceil_div(ints!((8, 8)), ints!((2, 2, 2))).map(DynTuple::from);
    let _: Result<_, LayoutError> = try_shape_div(ints!(6), ints!(4)).map(DynTuple::from);
    let _: Result<_, LayoutError> = try_shape_div(ints!((8, 4, 2)), ints!((2, 2))).map(DynTuple::from);
    let _: Result<_, LayoutError> = try_shape_div(ints!((4, 9)), ints!(24)).map(DynTuple::from);
    let _: Result<_, LayoutError> = layout!((16, 8):(8, 1)).try_local_partition_projected(layout!((4, 8):(8, 1)), ints!(32), ints!((1, ..)));
    let _: Result<_, LayoutError> = Ok(tiled_copy(layout!((8, 4):(1, 8)), layout!((2, 2):(1, 1)), ints!(1)).thread_values());
    let _: Result<_, LayoutError> = Ok(tiled_copy(layout!((4, 8):(1, 8)), layout!((2, 1):(1, 0)), ints!(1)).thread_values());
    let _: Result<_, LayoutError> = layout!((24, 8):(1, 24)).try_partition(tiled_copy(layout!((4, 4):(1, 4)), layout!((3, 2):(1, 3)), ints!(4)), ints!(5));
    let _: Result<_, LayoutError> = layout!((64, 16):(16, 1)).try_partition(TiledMma::new(Sm80M16N8K8F16, layout!((2, 2, 1):(1, 2, 0))).a(), ints!(128));
    let _: Result<_, LayoutError> = layout!((8, 8):(1, 8)).try_partition(TiledMma::new(UniversalFma, layout!((4, 4, 1):(4, 1, 0))).c(), ints!(16));
    let _: Result<_, LayoutError> = Swizzle::<3,3,3>.over(layout!((8, 64):(64, 1))).try_tile_to_shape(ints!((32, 96)));
    let _: Result<_, LayoutError> = Swizzle::<3,3,3>.over(layout!((8, 64):(64, 1))).try_upcast(ints!(16));
    let _: Result<_, LayoutError> = Swizzle::<2,3,3>.over(layout!((8, 48):(48, 1))).try_upcast(ints!(3));
    let _: Result<_, LayoutError> = Swizzle::<2,3,3>.over(layout!((8, 32):(32, 1))).try_downcast(ints!(3));
    let _: Result<_, LayoutError> = BasisLayout::new((0,0,), ints!((8, 8)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_compose(layout!(6:3));
}
