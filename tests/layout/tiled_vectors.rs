//! 120 of CuTe's cases for threads, swizzles, shapes and basis strides, in types.
//!
//! Written by `scripts/typed-vectors.py`; do not edit.

use tile_algebra::{dynamic::DynTuple, layout::{atoms::*, *}, prelude::*};

use crate::expected::*;

#[test]
fn shapes_product_each() {
    same_value(try_product_each(ints!(12)).map(DynTuple::from), "(_12)");
    same_value(try_product_each(ints!((4, (6, 6, 8)))).map(DynTuple::from), "(_4,_288)");
    same_value(try_product_each(ints!(((3, 2, 6), (8, 2), (12, 6, 4), 4))).map(DynTuple::from), "(_36,_16,_288,_4)");
    same_value(try_product_each(ints!(((2, (3, 4)), (5), 1))).map(DynTuple::from), "(_24,_5,_1)");
}

#[test]
fn shapes_ceil_div() {
    same_value(try_ceil_div(ints!(130), ints!(64)).map(DynTuple::from), "_3");
    same_value(try_ceil_div(ints!((289, 53)), ints!((128))).map(DynTuple::from), "(_3,_53)");
    same_value(try_ceil_div(ints!((200, (4, 6))), ints!((128, 8))).map(DynTuple::from), "(_2,(_1,_3))");
    same_value(try_ceil_div(ints!(((3, 4), 10)), ints!(24)).map(DynTuple::from), "((_1,_1),_5)");
}

#[test]
fn shapes_shape_div() {
    same_value(try_shape_div(ints!((3, 6, 2, 8)), ints!(9)).map(DynTuple::from), "(_1,_2,_2,_8)");
    same_value(try_shape_div(ints!((128, 64)), ints!((32, 8))).map(DynTuple::from), "(_4,_8)");
    same_value(try_shape_div(ints!(((4, 4), 3)), ints!(8)).map(DynTuple::from), "((_1,_2),_3)");
    same_value(try_shape_div(ints!((8, (4, 6))), ints!((16, 8))).map(DynTuple::from), "(_1,(_1,_3))");
}

#[test]
fn shapes_make_layout() {
    same_text(try_make_layout((layout!((12, (2, 2)):(1, (32, 16))), layout!((4):(8)), layout!((4):(-1)), )), "((_12,(_2,_2)),(_4),(_4)):((_1,(_32,_16)),(_8),(_-1))");
    same_text(try_make_layout((layout!((2):(2)), layout!(5:4), )), "((_2),_5):((_2),_4)");
    same_text(Ok(layout!(6:16)), "_6:_16");
    same_text(try_make_layout((layout!((4, 8):(8, 1)), )), "((_4,_8)):((_8,_1))");
}

#[test]
fn shapes_local_partition() {
    same_value(layout!((9, 24):(25, 1)).try_local_partition_projected(layout!((3, (2, 2), 8):(1, (48, 3), 6)), ints!(91), ints!((1, .., 1))).map(moved), "32 + (_3,_3):(_75,_8)");
    same_value(layout!((16, 8):(1, 16)).try_local_partition_projected(layout!(((4, 2), 2):((4, 2), 1)), ints!(9), ints!((1, ..))).map(moved), "2 + (_2,_8):(_8,_16)");
    same_value(layout!((4, 16, 3):(1, 4, 64)).try_local_partition_projected(layout!((2, 3, (2, 2)):(2, 8, (1, 4))), ints!(16), ints!((1, .., 1))).map(moved), "0 + (_2,_4,_3):(_2,_16,_64)");
    same_value(layout!((9, 4):(5, 1)).try_local_partition_projected(layout!((3, 4, (2, 2)):(16, 1, (8, 4))), ints!(1), ints!((1, 1, ..))).map(moved), "1 + (_3,_1):(_15,_0)");
}

#[test]
fn copy_tiler_mn() {
    same_value(Ok(DynTuple::from(tiled_copy(layout!((4, 8):(8, 1)), layout!(((2, 2), 3):((2, 1), 4)), ints!(1)).tile())), "(_16,_24)");
    same_value(Ok(DynTuple::from(tiled_copy(layout!((8, 16):(1, 8)), layout!((4, 8):(1, 4)), ints!(1)).tile())), "(_32,_128)");
    same_value(Ok(DynTuple::from(tiled_copy(layout!((8, 3):(1, 8)), layout!((4, 3):(3, 1)), ints!(1)).tile())), "(_32,_9)");
    same_value(Ok(DynTuple::from(tiled_copy(layout!((4, 2, 32):(1, 128, 4)), layout!((1, 3, 4):(0, 1, 3)), ints!(1)).tile())), "(_4,_6,_128)");
}

#[test]
fn copy_layout_tv() {
    same_value(Ok(tiled_copy(layout!((1, 32):(0, 1)), layout!((1, 1):(0, 0)), ints!(1)).thread_values()), "(_32,_1):(_1,_0)");
    same_value(Ok(tiled_copy(layout!((3, 16):(1, 3)), layout!(3:1), ints!(1)).thread_values()), "(_48,_3):(_3,_1)");
    same_value(Ok(tiled_copy(layout!((3, 4):(4, 1)), layout!(((2, 2), 4):((2, 1), 4)), ints!(1)).thread_values()), "((_4,_3),(_2,_2,_4)):((_48,_4),(_2,_1,_12))");
    same_value(Ok(tiled_copy(layout!(((2, 4), (2, 4)):((32, 4), (16, 1))), layout!((3, 4):(4, 1)), ints!(1)).thread_values()), "((_4,_4,_2,_2),(_4,_3)):((_192,_6,_96,_3),(_24,_1))");
}

#[test]
fn copy_partition_s() {
    same_value(layout!(((2, 16), 4):((4, 8), 1)).try_partition(tiled_copy(layout!(((4, 2), 1):((1, 4), 0)), layout!((2, 2):(1, 2)), ints!(4)), ints!(6)).map(moved), "48 + (((_2,_2),_1),_2,_2):(((_4,_1),_0),_64,_2)");
    same_value(layout!((32, 96):(1, 32)).try_partition(tiled_copy(layout!((4, 32):(32, 1)), layout!(4:1), ints!(4)), ints!(74)).map(moved), "328 + ((_4,_1),_2,_3):((_1,_0),_16,_1024)");
    same_value(layout!((27, 32, 3):(1, 31, 992)).try_partition(tiled_copy(layout!((3, 4, 3):(1, 3, 12)), layout!((3, 4, 1):(4, 1, 0)), ints!(1)), ints!(15)).map(moved), "1116 + ((_1,(_4,_3)),_3,_2,_1):((_0,(_31,_1)),_9,_496,_0)");
    same_value(layout!((8, 32):(1, 12)).try_partition(tiled_copy(layout!((4, 16):(16, 1)), layout!(1:0), ints!(1)), ints!(58)).map(moved), "123 + ((_1,_1),_2,_2):((_0,_0),_4,_192)");
}

#[test]
fn mma_shape_mnk() {
    same_value(Ok(DynTuple::from(UniversalFma.shape())), "(_1,_1,_1)");
    same_value(Ok(DynTuple::from(Sm90M64NK16F16(ints!(64)).shape())), "(_64,_64,_16)");
    same_value(Ok(DynTuple::from(Sm90M64NK16F16(ints!(16)).shape())), "(_64,_16,_16)");
    same_value(Ok(DynTuple::from(CdnaM16N16K16F16.shape())), "(_16,_16,_16)");
}

#[test]
fn mma_layouta_tv() {
    same_text(Ok(Sm80M16N8K8F16.layout_a()), "((_4,_8),(_2,_2)):((_32,_1),(_16,_8))");
    same_text(Ok(UniversalFma.layout_a()), "(_1,_1):(_0,_0)");
    same_text(Ok(Sm90M64NK16F16(ints!(16)).layout_a()), "((_4,_8,_4),(_2,_2,_2)):((_128,_1,_16),(_64,_8,_512))");
    same_text(Ok(Sm90M64NK16F16(ints!(64)).layout_a()), "((_4,_8,_4),(_2,_2,_2)):((_128,_1,_16),(_64,_8,_512))");
}

#[test]
fn mma_layoutb_tv() {
    same_text(Ok(UniversalFma.layout_b()), "(_1,_1):(_0,_0)");
    same_text(Ok(Sm80M16N8K8Tf32.layout_b()), "((_4,_8),_2):((_8,_1),_32)");
    same_text(Ok(Sm80M16N8K32S8.layout_b()), "((_4,_8),(_4,_2)):((_32,_1),(_8,_128))");
    same_text(Ok(Sm80M8N8K4F64.layout_b()), "((_4,_8),_1):((_8,_1),_0)");
}

#[test]
fn mma_layoutc_tv() {
    same_text(Ok(Sm80M16N8K8Tf32.layout_c()), "((_4,_8),(_2,_2)):((_32,_1),(_16,_8))");
    same_text(Ok(Sm90M64NK16F16(ints!(64)).layout_c()), "((_4,_8,_4),(_2,_2,_8)):((_128,_1,_16),(_64,_8,_512))");
    same_text(Ok(UniversalFma.layout_c()), "(_1,_1):(_0,_0)");
    same_text(Ok(Sm90M64NK16F16(ints!(16)).layout_c()), "((_4,_8,_4),(_2,_2,_2)):((_128,_1,_16),(_64,_8,_512))");
}

#[test]
fn mma_layouts_tv() {
    same_text(Ok(LdMatrixX4Trans.source()), "(_32,_8):(_8,_1)");
    same_text(Ok(LdMatrixX1.source()), "((_8,_4),_8):((_8,_0),_1)");
    same_text(Ok(LdMatrixX2Trans.source()), "((_16,_2),_8):((_8,_0),_1)");
    same_text(Ok(LdMatrixX1Trans.source()), "((_8,_4),_8):((_8,_0),_1)");
}

#[test]
fn mma_layoutd_tv() {
    same_value(Ok(LdMatrixX2Trans.destination()), "((_4,_8),(_1,_2,_2)):((_16,_1),(_1,_8,_64))");
    same_value(Ok(LdMatrixX1Trans.destination()), "((_4,_8),(_1,_2)):((_16,_1),(_1,_8))");
    same_text(Ok(LdMatrixX2.destination()), "(_32,(_2,_2)):(_2,(_1,_64))");
    same_text(Ok(LdMatrixX1.destination()), "(_32,_2):(_2,_1)");
}

#[test]
fn mma_partition_a() {
    same_value(layout!((256, 64):(1, 256)).try_partition(TiledMma::new(Sm90M64NK16F16(ints!(16)), layout!((2, 1, 1):(1, 0, 0))).a(), ints!(108)).map(moved), "51 + ((_2,_2,_2),_2,_4):((_256,_8,_2048),_128,_4096)");
    same_value(layout!((64, 3, 3):(3, 1, 192)).try_partition(TiledMma::new(UniversalFma, layout!((16, 16, 1):(16, 1, 0))).a(), ints!(85)).map(moved), "15 + (_1,_4,_3,_3):(_0,_48,_1,_192)");
    same_value(layout!(((4, 16), 24, 2):((24, 96), 1, 1536)).try_partition(TiledMma::new(Sm80M16N8K8F16, layout!(((2, 2), 2, 1):((4, 2), 1, 0))).a(), ints!(146)).map(moved), "484 + ((_2,_2),_1,_3,_2):((_1,_192),_0,_8,_1536)");
    same_value(layout!((192, 96):(1, 192)).try_partition(TiledMma::new(Sm80M16N8K32S8, layout!((3, 2, 1):(1, 3, 0))).a(), ints!(38)).map(moved), "1553 + ((_4,_2,_2),_4,_3):((_192,_8,_3072),_48,_6144)");
}

#[test]
fn mma_partition_b() {
    same_value(layout!((64, 128):(128, 1)).try_partition(TiledMma::new(CdnaM16N16K16F16, layout!((1, 2, 2):(0, 1, 2))).b(), ints!(35)).map(moved), "392 + (_4,_2,_4):(_1,_4096,_32)");
    same_value(layout!((192, 16):(24, 1)).try_partition(TiledMma::new(Sm90M64NK16F16(ints!(64)), layout!((1, 1, 1):(0, 0, 0))).b(), ints!(80)).map(moved), "0 + ((_64,_16),_3,_1):((_24,_1),_1536,_0)");
    same_value(layout!((48, 8):(12, 1)).try_partition(TiledMma::new(Sm80M8N8K4F64, layout!((3, 2, 1):(2, 1, 0))).b(), ints!(78)).map(moved), "38 + (_1,_3,_2):(_0,_192,_4)");
    same_value(layout!((32, 12):(1, 40)).try_partition(TiledMma::new(Sm80M8N8K4F64, layout!((2, 2):(2, 1))).b(), ints!(43)).map(moved), "130 + (_1,_2,_3):(_0,_16,_160)");
}

#[test]
fn mma_partition_c() {
    same_value(layout!((256, 24, 3):(1, 256, 6144)).try_partition(TiledMma::new(Sm80M16N8K8F16, layout!((4, 1, 1):(1, 0, 0))).c(), ints!(68)).map(moved), "33 + ((_2,_2),_4,_3,_3):((_256,_8),_64,_2048,_6144)");
    same_value(layout!((32, 16):(20, 1)).try_partition(TiledMma::new(Sm80M16N8K16F16, layout!((1, 1, 1):(0, 0, 0))).c(), ints!(16)).map(moved), "80 + ((_2,_2),_2,_2):((_1,_160),_320,_8)");
    same_value(layout!((256, 96):(97, 1)).try_partition(TiledMma::new(Sm90M64NK16F16(ints!(16)), layout!((1, 2, 1):(0, 1, 0))).c(), ints!(140)).map(moved), "307 + ((_2,_2,_2),_4,_3):((_1,_776,_8),_6208,_32)");
    same_value(layout!((128, 32):(33, 1)).try_partition(TiledMma::new(Sm90M64NK16F16(ints!(16)), layout!((1, 1, 1):(0, 0, 0))).c(), ints!(96)).map(moved), "1584 + ((_2,_2,_2),_2,_2):((_1,_264,_8),_2112,_16)");
}

#[test]
fn swizzle_tile_to_shape() {
    same_text(Swizzle::<2,1,-2>.over(layout!((4, 8):(8, 1))).try_tile_to_shape_ordered(ints!((8, 16, 2)), ints!((2, 1, 0))), "Sw<2,1,-2> o _0 o ((_4,_2),(_8,_2),(_1,_2)):((_8,_128),(_1,_64),(_0,_32))");
    same_text(Swizzle::<2,3,3>.over(layout!((8, 32):(32, 1))).try_tile_to_shape_ordered(ints!((16, 64)), ints!((1, 0))), "Sw<2,3,3> o _0 o ((_8,_2),(_32,_2)):((_32,_512),(_1,_256))");
    same_text(Swizzle::<2,3,3>.over(layout!((8, 32):(32, 1))).try_tile_to_shape_ordered(ints!((8, 32)), ints!((1, 0))), "Sw<2,3,3> o _0 o ((_8,_1),(_32,_1)):((_32,_0),(_1,_0))");
    same_text(Swizzle::<2,2,3>.over(layout!((16, 8):(1, 16))).try_tile_to_shape(ints!((48, 24, 2))), "Sw<2,2,3> o _0 o ((_16,_3),(_8,_3),(_1,_2)):((_1,_128),(_16,_384),(_0,_1152))");
}

#[test]
fn swizzle_upcast() {
    same_text(Swizzle::<2,4,3>.over(layout!((8, 64, 2):(64, 1, 512))).try_upcast(ints!(8)), "Sw<2,1,3> o _0 o (_8,_8,_2):(_8,_1,_64)");
    same_text(Swizzle::<3,3,3>.over(layout!((8, 64, 2):(64, 1, 512))).try_upcast(ints!(2)), "Sw<3,2,3> o _0 o (_8,_32,_2):(_32,_1,_256)");
    same_text(Swizzle::<1,3,3>.over(layout!((8, 16, 2):(16, 1, 128))).try_upcast(ints!(4)), "Sw<1,1,3> o _0 o (_8,_4,_2):(_4,_1,_32)");
    same_text(Swizzle::<3,3,3>.over(layout!((8, (8, 8)):(8, (1, 64)))).try_upcast(ints!(2)), "Sw<3,2,3> o _0 o (_8,(_4,_8)):(_4,(_1,_32))");
}

#[test]
fn swizzle_downcast() {
    same_text(Swizzle::<2,1,-2>.over(layout!((4, 8):(8, 1))).try_downcast(ints!(4)), "Sw<2,3,-2> o _0 o (_4,_32):(_32,_1)");
    same_text(Swizzle::<2,4,3>.over(layout!((8, 64, 3):(64, 1, 512))).try_downcast(ints!(16)), "Sw<2,8,3> o _0 o (_8,_1024,_3):(_1024,_1,_8192)");
    same_text(Swizzle::<2,1,-2>.over(layout!((4, 8, 2):(8, 1, 32))).try_downcast(ints!(8)), "Sw<2,4,-2> o _0 o (_4,_64,_2):(_64,_1,_256)");
    same_text(Swizzle::<2,3,3>.over(layout!((8, 32):(32, 1))).try_downcast(ints!(8)), "Sw<2,6,3> o _0 o (_8,_256):(_256,_1)");
}

#[test]
fn swizzle_cosize() {
    same_value(Ok(cosize_of(Swizzle::<3,3,3>.over(layout!((4, 64):(128, 1))))), "_448");
    same_value(Ok(cosize_of(Swizzle::<3,4,3>.over(layout!((8, 128):(128, 1))))), "_1024");
    same_value(Ok(cosize_of(Swizzle::<2,1,-2>.over(layout!((4, 8, 3):(8, 1, 32))))), "_96");
    same_value(Ok(cosize_of(Swizzle::<3,0,3>.over(layout!((8, 8, 3):(8, 1, 64))))), "_192");
}

#[test]
fn swizzle_max_common_vector() {
    same_value(Swizzle::<2,2,3>.over(layout!((16, 8):(1, 16))).try_max_common_vector(layout!((16, 8):(1, 16))).map(DynTuple::from), "_4");
    same_value(Swizzle::<2,2,3>.over(layout!((16, 8):(1, 16))).try_max_common_vector(Swizzle::<2,2,3>.over(layout!((16, 8):(1, 16)))).map(DynTuple::from), "_128");
    same_value(Swizzle::<2,2,3>.over(layout!((16, 8):(1, 16))).try_max_common_vector(layout!(((4, 4), 8):((1, 32), 4))).map(DynTuple::from), "_4");
    same_value(layout!((8, 32):(40, 1)).try_max_common_vector(Swizzle::<3,2,3>.over(layout!((8, 32):(32, 1)))).map(DynTuple::from), "_4");
}

#[test]
fn basis_make_identity_layout() {
    same_unmarked(try_identity_layout(ints!((6))), "(_6):(_1@0)");
    same_unmarked(try_identity_layout(ints!((128, 64))), "(_128,_64):(_1@0,_1@1)");
    same_unmarked(try_identity_layout(ints!(((2, 4), 6))), "((_2,_4),_6):((_1@0@0,_1@1@0),_1@1)");
    same_unmarked(try_identity_layout(ints!((7, (2, 2), 3))), "(_7,(_2,_2),_3):(_1@0,(_1@0@1,_1@1@1),_1@2)");
}

#[test]
fn basis_logical_divide() {
    same_unmarked(BasisLayout::new((0,(0,0,),), ints!((12, (4, 2))), (Basis(ints!(1), ints!(0)), (Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), ), )).try_logical_divide((layout!(2:1), layout!(2:2))), "((_2,_6),(_2,(_2,_2))):((_1@0,_2@0),(_2@0@1,(_1@0@1,_1@1@1)))");
    same_unmarked(BasisLayout::new((0,0,0,), ints!((12, 12, 32)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_logical_divide(ints!((2, 4))), "((_2,_6),(_4,_3),_32):((_1@0,_2@0),(_1@1,_4@1),_1@2)");
    same_unmarked(BasisLayout::new((0,0,), ints!((4, 6)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_logical_divide(layout!(8:1)), "((_4,_2),_3):((_1@0,_1@1),_2@1)");
}

#[test]
fn basis_zipped_divide() {
    same_unmarked(BasisLayout::new((0,0,), ints!((32, 32)), (Basis(ints!(2), ints!(1)), Basis(ints!(4), ints!(0)), )).try_zipped_divide(ints!((4, 4))), "((_4,_4),(_8,_8)):((_2@1,_4@0),(_8@1,_16@0))");
    same_unmarked(BasisLayout::new((0,0,0,), ints!((16, 32, 24)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_zipped_divide(ints!((2, 4, 2))), "((_2,_4,_2),(_8,_8,_12)):((_1@0,_1@1,_1@2),(_2@0,_4@1,_2@2))");
    same_unmarked(BasisLayout::new((0,0,), ints!((32, 12)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_zipped_divide(ints!((2, 4))), "((_2,_4),(_16,_3)):((_1@0,_1@1),(_2@0,_4@1))");
}

#[test]
fn basis_tiled_divide() {
    same_unmarked(BasisLayout::new((0,0,), ints!((12, 24)), (Basis(ints!(2), ints!(1)), Basis(ints!(1), ints!(0)), )).try_tiled_divide(ints!((2, 4))), "((_2,_4),_6,_6):((_2@1,_1@0),_4@1,_4@0)");
    same_unmarked(BasisLayout::new((0,0,), ints!((16, 4)), (Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(0)), )).try_tiled_divide(layout!(4:2)), "(_4,_2,(_2,_4)):(_2@1,_1@1,(_8@1,_1@0))");
    same_unmarked(BasisLayout::new((0,(0,0,),), ints!((12, (4, 6))), (Basis(ints!(1), ints!(0)), (Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), ), )).try_tiled_divide((layout!(2:2), layout!(2:1))), "((_2,_2),(_2,_3),(_2,_6)):((_2@0,_1@0@1),(_1@0,_4@0),(_2@0@1,_1@1@1))");
}

#[test]
fn basis_flat_divide() {
    same_unmarked(BasisLayout::new((0,0,), ints!((12, 32)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_flat_divide(ints!((2, 2))), "(_2,_2,_6,_16):(_1@0,_1@1,_2@0,_2@1)");
    same_unmarked(BasisLayout::new((0,0,), ints!((200, 50)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_flat_divide(ints!((128, 16))), "(_128,_16,_2,_4):(_1@0,_1@1,_128@0,_16@1)");
    same_unmarked(BasisLayout::new((0,0,), ints!((16, 32)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_flat_divide((layout!(2:2), layout!(2:2))), "(_2,_2,(_2,_4),(_2,_8)):(_2@0,_2@1,(_1@0,_4@0),(_1@1,_4@1))");
}

#[test]
fn basis_composition() {
    same_unmarked(BasisLayout::new((0,0,), ints!((4, 2, 6)), (Basis(ints!(1), ints!(0)), Basis(ints!(4), ints!(0)), Basis(ints!(1), ints!(1)), )).try_compose(layout!(16:1)), "(_8,_2):(_1@0,_1@1)");
    same_unmarked(BasisLayout::new((0,0,), ints!((16, 8)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_compose(layout!(((4, 8), (2, 2)):((32, 1), (16, 8)))), "((_4,_8),(_2,_2)):((_2@1,_1@0),(_1@1,_8@0))");
    same_unmarked(BasisLayout::new((0,0,0,), ints!((4, 4, 4)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_compose(layout!((8, 8):(1, 8))), "((_4,_2),(_2,_4)):((_1@0,_1@1),(_2@1,_1@2))");
    same_unmarked(BasisLayout::new((0,0,), ints!((4, 4)), (Basis(ints!(1), ints!(0)), Basis(ints!(4), ints!(1)), )).try_compose(layout!(8:1)), "(_4,_2):(_1@0,_4@1)");
}

#[test]
fn basis_slice() {
    same_unmarked(BasisLayout::new((0,(0,0,),), ints!((32, (4, 4))), (Basis(ints!(1), ints!(0)), (Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), ), )).try_fix(ints!((.., {11}))), "(0,(3,2)) + (_32):(_1@0)");
    same_unmarked(BasisLayout::new((0,0,0,), ints!((16, 32, 12)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_fix(ints!(({4}, {22}, ..))), "(4,22,0) + (_12):(_1@2)");
    same_unmarked(BasisLayout::new((0,0,), ints!((16, 16)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_fix(ints!(({10}, ..))), "(10,0) + (_16):(_1@1)");
    same_unmarked(BasisLayout::new((0,0,), ints!(((2, 3), (2, 5))), ((Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), ), (Basis(ints!(2), ints!(0)), Basis(ints!(3), ints!(1)), ), )).try_fix(ints!((({0}, ..), ({0}, {1})))), "(0,3) + (_3):(_1@1)");
}

#[test]
fn basis_crd2idx() {
    same_unmarked(BasisLayout::new((0,0,0,), ints!((2, 3, 4)), (Basis(ints!(1), ints!(0)), Basis(ints!(2), ints!(0)), Basis(ints!(5), ints!(2)), )).try_at(ints!(({1}, {2}, {3}))).map(DynTuple::from), "(5,0,15)");
    same_unmarked(BasisLayout::new((0,0,), ints!((8, 12)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_at(ints!(({6}, {10}))).map(DynTuple::from), "(6,10)");
    same_unmarked(BasisLayout::new((0,0,0,), ints!((32, 8, 32)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_at(ints!({1334})).map(DynTuple::from), "(22,1,5)");
    same_unmarked(BasisLayout::new((0,0,), ints!((4, 3)), (Basis(ints!(2), ints!(1)), ints!(0), )).try_at(ints!(({3}, {2}))).map(DynTuple::from), "(0,6)");
}

#[test]
fn basis_local_tile() {
    same_unmarked(BasisLayout::new((0,0,0,), ints!((16, 24, 32)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), Basis(ints!(1), ints!(2)), )).try_local_tile(ints!((4, 4)), ints!(({0}, {0}))), "(_4,_4,_32):(_1@0,_1@1,_1@2)");
    same_unmarked(BasisLayout::new((0,0,), ints!((32, 8)), (Basis(ints!(4), ints!(1)), Basis(ints!(1), ints!(0)), )).try_local_tile(ints!((2, 4)), ints!(({4}, {0}))), "(0,32) + (_2,_4):(_4@1,_1@0)");
    same_unmarked(BasisLayout::new((0,0,), ints!((24, 24)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_local_tile(ints!((2, 4)), ints!(({10}, {0}))), "(20,0) + (_2,_4):(_1@0,_1@1)");
    same_unmarked(BasisLayout::new((0,0,), ints!((200, 100)), (Basis(ints!(1), ints!(0)), Basis(ints!(1), ints!(1)), )).try_local_tile(ints!((128, 32)), ints!(({1}, {3}))), "(128,96) + (_128,_32):(_1@0,_1@1)");
}
