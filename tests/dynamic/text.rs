//! The parser and the calculator.

use proptest::collection::vec;
use proptest::option;
use proptest::sample::select;
use tile_algebra::dynamic::{
    DynLayout, DynPattern, DynSwizzled, DynTiler, MAX_DEPTH, MAX_TEXT_BYTES, ParseErrorKind, Value,
    evaluate, operations,
};

use crate::random::{check, layouts};
use crate::reference::{layout, printed};

const EXAMPLES: &str = include_str!("../data/calculator.txt");

#[test]
fn printed_text_reads_back() {
    check(layouts(4), |a| {
        assert_eq!(a.to_string().parse(), Ok(a));
        true
    });
    let tiler = DynTiler::from((layout("(2,2):(1,4)"), (.., 3)));
    assert_eq!(tiler.to_string().parse(), Ok(tiler));
    assert_eq!("(_,(_1,_))".parse(), Ok(DynPattern::from((.., (1, ..)))));
}

#[test]
fn pasted_forms_are_read() {
    for text in [
        "(_4,(_2)):(_-1,(_8))",
        " ( 4 , ( 2 , ) ) : ( -1 , ( 8 , ) , ) ",
        "(4,(2)):(-1,(8)),\r\n",
        "\u{feff}(4,\r\n\t(2))\u{a0}:(\u{2212}1,(8))",
        "[4, [2]]:[-1, [8]]",
    ] {
        assert_eq!(text.parse(), Ok(DynLayout::new((4, [2]), (-1, [8]))), "{text:?}");
    }
    for text in ["Sw<3,3,3> o _0 o _8:_1", "S<3,3,3> o 0 o 8:1", "Swizzle<3, 3, 3> o 8:1"] {
        assert_eq!(text.parse::<DynSwizzled>().unwrap().to_string(), "Sw<3,3,3> o 0 o 8:1");
    }
}

#[test]
fn errors_point_at_the_column() {
    for (text, message) in [
        ("", "column 1: expected an integer or `(`, but the text ends"),
        ("(4,2)", "column 1: expected a layout `SHAPE:STRIDE`, but found a tuple"),
        ("(4,2):(1,4", "column 11: expected `,` or `)`, but the text ends"),
        ("(4,,2):(1,4)", "column 4: expected an integer or `(`, but found ','"),
        ("(4,2):(1,4))", "column 12: expected the end of the text, but found ')'"),
        ("(4 2):(1,4)", "column 4: expected `,` or `)`, but found '2'"),
        (
            "(4,m):(1,4)",
            "column 4: `m` is no known atom and has no value; write a variable's number in its place",
        ),
        ("(4,_):(1,4)", "column 4: expected an integer, but found `_`"),
        ("(4,-2):(1,4)", "column 4: extent -2 is negative"),
        ("4:1.5", "column 4: expected the end of the text, but found '.'"),
        (
            "\u{a0}4:\u{a0}?",
            "column 5: `?` stands for a run-time value; write its number in its place",
        ),
        ("(4,(2,3)):(1,4)", "column 14: a single entry stands where the layout has 2 nested modes"),
        ("(4,2)\r\n:(1,4,8)", "line 2, column 2: expected 2 entries, one per mode, but found 3"),
    ] {
        assert_eq!(text.parse::<DynLayout>().unwrap_err().to_string(), message, "{text:?}");
    }
}

fn fault(text: &str) -> (usize, ParseErrorKind) {
    let error = text.parse::<DynLayout>().unwrap_err();
    (error.column(), error.kind().clone())
}

#[test]
fn limits_are_exact() {
    let nested = |depth| format!("{}2{}", "(".repeat(depth), ")".repeat(depth));
    let deepest = format!("{0}:{0}", nested(MAX_DEPTH));
    assert_eq!(layout(&deepest).to_string(), deepest);
    assert_eq!(fault(&format!("{0}:{0}", nested(MAX_DEPTH + 1))), (65, ParseErrorKind::TooDeep));
    assert_eq!(fault(&"(".repeat(60_000)), (65, ParseErrorKind::TooDeep));
    assert_eq!(fault(&"(".repeat(100_000)), (65, ParseErrorKind::TooDeep));

    let calls = |depth| format!("{}{deepest}{}", "flatten(".repeat(depth), ")".repeat(depth));
    assert_eq!(evaluate(&calls(MAX_DEPTH)).unwrap().to_string(), "(2):(2)");
    assert!(evaluate(&calls(MAX_DEPTH + 1)).is_err());

    let longest = "4:1".to_owned() + &" ".repeat(MAX_TEXT_BYTES - 3);
    assert_eq!(layout(&longest), layout("4:1"));
    assert_eq!(fault(&(longest + " ")).1, ParseErrorKind::TooLong);
    assert_eq!(fault(&format!(" {}", "é".repeat(MAX_TEXT_BYTES))).1, ParseErrorKind::TooLong);

    assert_eq!(layout(&format!("1:{}", isize::MAX)).leaves(), [(1, isize::MAX)]);
    assert_eq!(
        fault(&format!("1:{}", isize::MAX as i128 + 1)),
        (3, ParseErrorKind::IntegerTooLarge)
    );
    assert_eq!(fault(&format!("1:{}", "9".repeat(999))), (3, ParseErrorKind::IntegerTooLarge));
}

#[test]
fn no_repeated_token_overflows_the_stack() {
    for token in [
        "1+",
        "Sw<",
        "Sw<1,0,1> o ",
        "size(",
        "<",
        "[",
        "1:",
        "1:(",
        "(size(",
        "_",
        "-",
        "tensor<",
        "1 o ",
        "1@",
        "cute.",
        "f(a=",
        "ptr<a,S<",
    ] {
        assert!(evaluate(&token.repeat(MAX_TEXT_BYTES / token.len())).is_err(), "{token}");
    }
}

#[test]
fn extreme_integers_give_a_value_or_an_error() {
    let (half, root) = (isize::MAX / 2 + 1, isize::MAX.isqrt());
    let extremes = vec![0, 0, 1, 1, 2, -1, root, half, -half, isize::MAX, -isize::MAX, isize::MIN];
    check(
        (vec(option::weighted(0.25, select(extremes)), 24), 0..16_usize),
        |(replacements, first)| {
            let mut accepted = false;
            for (expression, _) in
                EXAMPLES.lines().skip(first).step_by(16).filter_map(|line| line.split_once(" => "))
            {
                let mut replacements = replacements.iter().cycle();
                let tokens = expression.split_inclusive(|c: char| "(),:<> ".contains(c));
                let changed = tokens.map(|token| {
                    let (word, delimiter) = token.split_at(token.len() - 1);
                    match (word.parse::<isize>(), replacements.next()) {
                        (Ok(_), Some(Some(extreme))) => format!("{extreme}{delimiter}"),
                        _ => token.to_owned(),
                    }
                });
                if let Ok(
                    value @ (Value::Layout(_)
                    | Value::Moved(..)
                    | Value::Basis(_)
                    | Value::Composed(_)),
                ) = evaluate(&String::from_iter(changed))
                {
                    assert_eq!(evaluate(&value.to_string()), Ok(value));
                    accepted = true;
                }
            }
            accepted
        },
    );
}

#[test]
fn the_calculator_gives_each_example() {
    for line in EXAMPLES.lines() {
        let (expression, expected) = line.split_once(" => ").unwrap();
        assert_eq!(printed(expression), expected, "{expression}");
    }
}

#[test]
fn each_operation_has_an_example() {
    for usage in operations() {
        let call = &usage[..=usage.find('(').unwrap()];
        assert!(EXAMPLES.lines().any(|line| line.starts_with(call)), "{usage}");
    }
}
