//! Feeds text to the parser and the calculator. Neither may panic, and what they print must read back.
#![no_main]

use tile_algebra::dynamic::{
    DynComposed, DynLayout, DynSwizzled, DynTiler, EvalError, MAX_TEXT_BYTES, Value, evaluate,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(layout) = text.parse::<DynLayout>() {
        assert_eq!(layout.to_string().parse(), Ok(layout));
    }
    if let Ok(swizzled) = text.parse::<DynSwizzled>() {
        assert_eq!(swizzled.to_string().parse(), Ok(swizzled));
    }
    if let Ok(composed) = text.parse::<DynComposed>() {
        let again: DynComposed = composed.to_string().parse().unwrap();
        assert_eq!(again.try_offset(1), composed.try_offset(1));
    }
    if let Err(error) = text.parse::<DynTiler>() {
        assert!(error.column() <= text.chars().count() + 1);
    }
    match evaluate(text) {
        Ok(Value::Bool(_) | Value::Mlir(_) | Value::Tuple(_)) => {}
        Ok(value) => {
            let printed = value.to_string();
            if printed.len() <= MAX_TEXT_BYTES {
                assert_eq!(evaluate(&printed), Ok(value));
            }
        }
        Err(EvalError::Parse(error)) => assert!(!error.to_string().contains('\n')),
        _ => {}
    }
});
