//! Version 1 of the notation, which users store. Every release must read these texts as these values,
//! and print them the same: add samples, but never change or remove one.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use tile_algebra::dynamic::{
    DynLayout, DynPattern, DynSwizzle, DynSwizzled, DynTiler, DynTuple, MAX_DEPTH, MAX_TEXT_BYTES,
    ParseError, Value, evaluate,
};
use tile_algebra::prelude::*;

/// The first text is the one that `value` prints.
#[track_caller]
fn reads<T: FromStr<Err = ParseError> + Debug + Display + PartialEq>(value: T, texts: &[&str]) {
    assert_eq!(value.to_string(), texts[0]);
    for text in texts {
        assert_eq!(text.parse::<T>().as_ref(), Ok(&value), "{text:?}");
    }
}

#[test]
fn tuples_and_patterns() {
    reads(DynTuple::from(4), &["4", "_4", "004", " 4,\n"]);
    reads(DynTuple::from(-4), &["-4", "_-4", "\u{2212}4"]);
    reads(DynTuple::from(()), &["()", "[]", "< >"]);
    reads(DynTuple::from([4]), &["(4)", "(4,)", "[4]"]);
    reads(DynTuple::from((4, (2, 3), ())), &["(4,(2,3),())", "[4, <_2, 3>, []]"]);
    reads(DynPattern::from(..), &["_", ".."]);
    reads(DynPattern::from((.., (1, ..))), &["(_,(1,_))", "(.., (_1, ..))"]);
}

#[test]
fn layouts() {
    reads(DynLayout::new(8, 1), &["8:1", "_8:_1", "8 : 1"]);
    reads(DynLayout::new([8], [1]), &["(8):(1)", "(8,):(1,)"]);
    reads(DynLayout::new((), ()), &["():()"]);
    reads(DynLayout::new((0, 1, 3), (5, 0, -2)), &["(0,1,3):(5,0,-2)"]);
    reads(DynLayout::new(1, i32::MAX), &["1:2147483647"]);
    reads(
        DynLayout::new((4, (2, 3)), (1, (4, -8))),
        &[
            "(4,(2,3)):(1,(4,-8))",
            "(_4,(2,_3)):(_1,(4,_-8))",
            "[4, [2, 3]]:[1, [4, -8]],",
            "\u{feff}(4,\r\n\t(2,\u{a0}3))\u{200b}:(1,(4,\u{2212}8))\r\n",
        ],
    );
    #[cfg(target_pointer_width = "64")]
    reads(DynLayout::new(1, -i64::MAX), &["1:-9223372036854775807"]);
}

#[test]
fn tilers() {
    let every_other = DynLayout::new(4, 2);
    reads(DynTiler::from(8), &["8"]);
    reads(DynTiler::from(DynLayout::new((2, 2), (1, 4))), &["(2,2):(1,4)"]);
    reads(DynTiler::from((&every_other, .., 8)), &["<4:2,_,8>", "(_4:_2, .., _8)"]);
    reads(DynTiler::from(((2, &every_other), 3)), &["<<2,4:2>,3>", "((2,4:2),3)"]);
}

#[test]
fn swizzles() {
    reads(DynSwizzle::new(3, 4, 5), &["Sw<3,4,5>", "S<3,4,5>", "Swizzle<3, 4, 5>"]);
    reads(DynSwizzle::new(2, 0, -3), &["Sw<2,0,-3>"]);
    let tile: DynSwizzled = DynSwizzle::new(2, 0, 2).over(DynLayout::new((4, 4), (4, 1)));
    reads(tile.fix((1, ..)), &["Sw<2,0,2> o 4 o (4):(1)", "Sw<2,0,2>o_4o(_4):(_1)"]);
    reads(tile, &["Sw<2,0,2> o 0 o (4,4):(4,1)", "Sw<2,0,2> o (4,4):(4,1)"]);
}

#[test]
fn a_layout_with_an_offset() {
    assert_eq!(evaluate("-3 + 4:1"), Ok(Value::Moved(DynLayout::new(4, 1), -3)));
}

#[test]
fn typed_layouts_print_the_same_notation() {
    let rows = 3;
    let typed = layout!((rows, (2, 2)):(-4, (1, 2)));
    assert_eq!(typed.to_string(), "(3,(_2,_2)):(_-4,(_1,_2))");
    assert_eq!(typed.to_string().parse(), Ok(DynLayout::from(typed)));

    let swizzled = Swizzle::<2, 0, 2>.over(layout!((4, 4):(4, 1))).fix((1, ..)).0;
    let read: DynSwizzled = swizzled.to_string().parse().unwrap();
    assert_eq!([0, 1, 2, 3].map(|column| read.offset(column)), [5, 4, 7, 6]);
}

#[test]
fn the_limits_never_shrink() {
    let nested = format!("{}2{}", "(".repeat(64), ")".repeat(64));
    let deepest = format!("{nested}:{nested}");
    assert_eq!(deepest.parse::<DynLayout>().map(|layout| layout.depth()), Ok(64));
    assert_eq!(("4:1".to_owned() + &" ".repeat(65_533)).parse(), Ok(DynLayout::new(4, 1)));
    const { assert!(MAX_DEPTH >= 64 && MAX_TEXT_BYTES >= 65_536) };
}
