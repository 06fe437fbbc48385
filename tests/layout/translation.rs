//! The table for people who know CuTe. Each phrase must give what the calculator gives for CuTe's.

use std::fmt::Display;
use tile_algebra::{
    dynamic::evaluate,
    layout::{
        TiledMma, atoms::*, ceil_div, identity_layout, make_layout, product_each, shape_div,
        tiled_copy,
    },
    prelude::*,
};

#[track_caller]
fn same(here: impl Display, cute: &str) {
    assert_eq!(here.to_string().replace('_', ""), evaluate(cute).unwrap().to_string(), "{cute}");
}

/// For a view of a buffer whose elements are their own offsets.
#[track_caller]
fn same_part(here: View<u16, impl Mapping>, cute: &str) {
    same(format!("{} + {}", here[0], here.layout()), cute);
}

#[test]
fn each_phrase_of_the_table_is_in_this_file() {
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let table =
        include_str!("../../docs/translation.md").split("| CuTe | Here |\n").nth(1).unwrap();
    let cells = table.lines().map_while(|row| row.strip_suffix('|')?.rsplit('|').next());
    let phrases: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(phrases.len() > 40);
    let tests = squeezed(include_str!("translation.rs"));
    // That one is CuTe's.
    for phrase in phrases.into_iter().filter(|phrase| !phrase.starts_with("Step")) {
        assert!(tests.contains(&squeezed(phrase)), "`{phrase}` has no test");
    }
}

#[test]
fn shapes_and_constructors() {
    const TILE: usize = 8;
    assert_eq!(ints!(8), ints!(const { TILE }));
    let m = 3;
    let (shape, stride, order) = (ints!((m, 8)), (ints!(1), 3_isize), ints!((1, 0)));
    let l: Layout!((?, 8):(1, ?)) = layout!((m, 8):(1, m));
    assert_eq!(l, Layout::new(shape, stride));
    same(l, "make_layout((3,8), (1,3))");
    same(col_major(shape), "make_layout((3,8))");
    same(row_major(shape), "(3,8):(8,1)");
    same(ordered(shape, order), "make_ordered_layout((3,8), (1,0))");
    same(col_major(product_each(ints!(((2, 3), 4)))), "make_layout(product_each(((2,3),4)))");
    same(col_major(ceil_div(shape, ints!((2, 3)))), "make_layout(ceil_div((3,8), (2,3)))");
    same(col_major(shape_div(ints!((4, 6)), ints!(2))), "make_layout(shape_div((4,6), 2))");
    same(identity_layout(shape), "make_identity_layout((3,8))");

    // With a nested first operand, the first two differ.
    let (a, b) = (layout!((2, 3):(1, 2)), layout!(4:6));
    same(make_layout((a, b)), "make_layout((2,3):(1,2), 4:6)");
    same(a.append(b), "append((2,3):(1,2), 4:6)");
    same(a.prepend(b), "prepend((2,3):(1,2), 4:6)");
}

#[test]
fn queries_and_modes() {
    let (l, c, i) = (layout!((4, (2, 3), 5):(1, (4, 0), 9)), (1, 4, 2), 29);
    let cute = |call: &str| call.replace('L', "(4,(2,3),5):(1,(4,0),9)");
    same(l.offset(c), &cute("crd2idx((1,4,2), L)"));
    same(format!("{:?}", l.coordinate(i)).replace(' ', ""), &cute("idx2crd(29, shape(L))"));
    for (here, name) in
        [(l.size(), "size"), (l.cosize(), "cosize"), (l.rank(), "rank"), (l.depth(), "depth")]
    {
        same(here, &cute(&format!("{name}(L)")));
    }
    same(Layout::new(l.shape(), l.stride()), &cute("make_layout(shape(L), stride(L))"));
    same(l.mode_size(1), "6");
    same(l.mode(ints!((1, 0))), "2:4");
    same(l.select(ints!((2, 0))), "(5,4):(9,1)");
    same(l.group(ints!((1, 3))), "(4,((2,3),5)):(1,((4,0),9))");
    same(l.flatten(), &cute("flatten(L)"));
    let profile = ints!((1, 1));
    same(l.coalesce_by(profile), &cute("coalesce(L, (1,1))"));
    same(l.filter_by(profile), &cute("filter(L, (1,1))"));
    let (a, b) = (layout!(2:2), layout!(3:1));
    same(l.compose((a, .., b)), &cute("composition(L, make_tile(2:2, _, 3:1))"));
}

#[test]
fn the_algebra() {
    let (a, b, m) = (layout!((4, 2):(1, 8)), layout!((2, 2):(2, 1)), ints!(32));
    let cute = |call: &str| call.replace('A', "(4,2):(1,8)").replace('B', "(2,2):(2,1)");
    same(a.compose(b), &cute("composition(A, B)"));
    same(a.complement(), &cute("complement(A)"));
    same(a.complement_in(m), &cute("complement(A, 32)"));
    macro_rules! named_alike {
        ($($name:ident)*) => { $(same(a.$name(b), &cute(concat!(stringify!($name), "(A, B)")));)* };
    }
    named_alike!(logical_divide zipped_divide tiled_divide flat_divide);
    named_alike!(logical_product zipped_product tiled_product flat_product blocked_product raked_product);
    same(a.right_inverse(), &cute("right_inverse(A)"));
    same(a.left_inverse(), &cute("left_inverse(A)"));
    same(b.tile_to_shape(ints!((4, 6))), &cute("tile_to_shape(B, (4,6))"));
    same(a.max_common_vector(layout!(8:1)).get(), &cute("max_common_vector(A, 8:1)"));
    let l = a;
    same(l.upcast(ints!(4)), &cute("upcast(A, 4)"));
    same(l.downcast(ints!(4)), &cute("downcast(A, 4)"));
    same(Swizzle::<3, 0, 3>.over(l), &cute("composition(Swizzle<3,0,3>, A)"));
}

#[test]
fn tensors_and_threads() -> Result<(), LayoutError> {
    let (mut data, l) = (Vec::from_iter(0..512_u16), layout!((32, 16):(16, 1)));
    let cute = |call: &str| call.replace('L', "(32,16):(16,1)");
    assert_eq!(ViewMut::new(&mut data, l)?.layout(), &l);
    let (t, i, j) = (View::new(&data, l)?, 5, 3);
    same(t[(i, j)], &cute("crd2idx(make_coord(5, 3), L)"));
    same_part(t.fix((.., j)), &cute("slice((_,3), L)"));
    same(t.recast::<u32>().layout(), &cute("upcast(L, 2)"));
    let zeros: Array<u8, _> = Array::zeros(l);
    same(zeros.layout(), &cute("L"));

    let (tiler, c, threads) = (ints!((8, 4)), (1, 2), layout!((4, 2):(2, 1)));
    same_part(t.local_tile(tiler, c), &cute("local_tile(L, (8,4), (1,2))"));
    same_part(t.local_partition(threads, i), &cute("local_partition(L, (4,2):(2,1), 5)"));
    same_part(
        t.local_tile_projected(tiler, c, ints!((1, ..))),
        &cute("local_tile(L, (8,4), (1,2), (1,_))"),
    );
    same_part(
        t.local_partition_projected(threads, i, ints!((1, ..))),
        &cute("local_partition(L, (4,2):(2,1), 5, (1,_))"),
    );
    let edge = t.masked().local_tile(ints!((5, 5)), (6, 3));
    assert!(edge.iter().flatten().eq(&[495, 511]));

    let (values, vector) = (layout!((1, 4):(0, 1)), ints!(2));
    let copy = tiled_copy(threads, values, vector);
    same_part(t.partition(copy, i), &cute("partition_S(L, (4,2):(2,1), (1,4):(0,1), 2, 5)"));

    let (atom, atoms) = (Sm80M16N8K16F16, layout!(1:0));
    let mma = TiledMma::new(atom, atoms);
    let fragment = t.partition(mma.a(), i);
    same_part(fragment, &cute("partition_A(L, sm80_m16n8k16_f16, 1:0, 5)"));
    // Lane 5 points at row 5, and one `ldmatrix.x4` brings the values of one instruction, in order.
    assert!(
        t.partition(mma.a().source(LdMatrixX4), i).iter().copied().eq((80..88).chain(336..344))
    );
    assert!(fragment.retile(mma.a(), mma.a().destination(LdMatrixX4)).iter().eq(fragment.iter()));
    let t = fragment;
    let registers: Array<f32, _> = Array::zeros(t.fragment_layout());
    same(registers.layout(), "make_layout(((2,2,2),2,1))");
    Ok(())
}
