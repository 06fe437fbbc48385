//! Inputs on which other libraries go wrong without a word.

use tile_algebra::dynamic::{DynLayout, EvalError, evaluate};
use tile_algebra::layout::Refusal;

use crate::reference::layout;

#[track_caller]
fn assert_refused(expressions: &[&str]) {
    for expression in expressions {
        let result = evaluate(expression);
        assert!(matches!(result, Err(EvalError::Layout(_))), "{expression} gave {result:?}");
    }
}

#[track_caller]
fn assert_gives(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_eq!(evaluate(expression).unwrap().to_string(), *expected, "{expression}");
    }
}

#[test]
fn cutes_wrong_answers_are_refused() {
    assert_refused(&[
        "composition((8,8):(8,1), 6:3)",
        "composition((5,2):(1,8), 4:3)",
        "composition((4,2):(1,8), (2,2):(2,3))",
        "composition((4,4):(4,1), 2:-6)",
        "composition((4,4):(4,1), (2,2):(-1,4))",
        "composition((4,3):(3,1), 6)",
        "logical_divide((4,3):(3,1), 6)",
        "logical_divide(12:1, (2,2):(1,3))",
        "logical_divide((6,4):(1,8), 4:1)",
        "logical_product((2,2):(2,6), 3:1)",
        "complement((2,2):(1,3), 6)",
        "complement((2,2):(1,3), 12)",
        "complement((4,2):(1,2), 16)",
        "complement(4:-1, 8)",
        "left_inverse(4:-1)",
        "left_inverse((4,2):(1,2))",
        "upcast((4,3):(1,6), 4)",
        "upcast((3,2):(2,3), 6)",
        "upcast(4:-1, 2)",
        "downcast((2,2):(1,1), 2)",
        "downcast(4:-1, 2)",
        "zipped_divide((8,(2,3)):(1,(8,16)), <2:1,_>)",
        "make_ordered_layout((2,3,4), (0,0,1))",
    ]);
}

#[test]
fn cutes_wrong_answers_are_made_right() {
    assert_gives(&[
        ("composition((3,2):(1,3), 3:2)", "3:2"),
        ("composition((4,3):(3,1), 2:0)", "2:0"),
        ("size(composition((4,3):(3,1), 1:6))", "1"),
        ("complement((2,1):(1,1), 8)", "4:2"),
        ("upcast(8:1, 2)", "4:1"),
        ("max_common_vector(4:1, 8:1)", "4"),
    ]);
}

#[test]
fn sizes_and_spans_that_overflow_are_refused() {
    let quarter = 1_usize << (usize::BITS - 2);
    let overflows = |result: Result<DynLayout, tile_algebra::layout::LayoutError>| {
        matches!(result.unwrap_err().reason(), Refusal::Overflow { .. })
    };
    assert!(overflows(DynLayout::try_row_major((2 * quarter + 1, 2 * quarter + 1))));
    assert!(overflows(DynLayout::try_row_major((0, quarter, 4))));
    assert!(overflows(DynLayout::try_new(5, quarter)));
    assert!(overflows(DynLayout::try_new(1, isize::MIN)));
    assert!(overflows(layout("4:1").try_reshape([quarter + 1, 4])));
    assert!(overflows(layout("4:1").try_broadcast_along(0, quarter)));
    assert!(overflows(layout("4:1").try_downcast(quarter)));
    assert!(overflows(layout("4:1").try_logical_product(quarter)));
    assert!(overflows(DynLayout::new(2, quarter).try_compose(3)));
    assert_eq!(layout("4:8").step_slice(0, 1..4, isize::MAX).0.size(), 1);
}

#[test]
fn operations_cannot_nest_a_layout_without_limit() {
    let deepest = (0..64).fold(layout("2:1"), |inner, _| DynLayout::from_modes(&[inner]));
    assert!(matches!(deepest.try_group(0..1).unwrap_err().reason(), Refusal::TooDeep { .. }));
}

#[test]
fn axes_are_checked() {
    assert_refused(&[
        "reduced((2,3):(3,1), 5)",
        "reduced_keeping((2,3):(3,1), 5)",
        "broadcast_along((2,3):(3,1), 5, 4)",
        "permute((2,3):(3,1), (0,0))",
        "broadcast_with(2:1, 3:1)",
        "broadcast_to((4):(1), (3))",
        "broadcast_to((1,4):(4,1), (4))",
        "group((2,3):(3,1), 1, 3)",
        "group((2,3):(3,1), 2, 1)",
    ]);
    assert_gives(&[
        ("shape(reduced_keeping((2,3):(3,1), (0,1)))", "(1,1)"),
        ("rank(reduced((4):(1), 0))", "0"),
        ("shape(broadcast_with(0:1, 1:1))", "(0)"),
    ]);
}

#[test]
fn empty_layouts_divide_nothing_by_zero() {
    assert_gives(&[
        ("cosize((0,4):(4,1))", "0"),
        ("size(filter((0,4):(0,1)))", "0"),
        ("size(right_inverse((4,0):(1,4)))", "0"),
        ("zipped_divide((0,4):(4,1), (2,2))", "((2,2),(0,2)):((4,1),(8,2))"),
        ("compose((0,4):(4,1), 0)", "0:0"),
        ("flip((0,4):(4,1), 1)", "0 + (0,4):(4,-1)"),
        ("shape(reshape((0,4):(1,7), (2,0)))", "(2,0)"),
        ("is_row_major((0,4):(1,7))", "true"),
    ]);
    assert_refused(&[
        "compose((0,4):(4,1), 2)",
        "complement(0:1, 4)",
        "logical_divide(4:1, 0)",
        "left_inverse(0:1)",
        "offset(0:1, 0)",
        "upcast(4:1, 0)",
        "tile_to_shape(0:1, 4)",
        "local_partition(4:1, 0:1, 0)",
    ]);
}

#[test]
#[should_panic(expected = "compose: 6 steps of 3 do not split evenly over a mode of extent 4")]
fn the_plain_form_panics_with_the_text_of_the_error() {
    let _ = layout("(4,6,8):(2,3,5)").compose(layout("6:3"));
}
