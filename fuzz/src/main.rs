//! Feeds text to the parser and the calculator. Neither may panic, and what they print must read back.
#![no_main]

use tile_algebra::dynamic::{DynLayout, DynSwizzled, DynTiler, EvalError, Value, evaluate};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(layout) = text.parse::<DynLayout>() {
        assert_eq!(layout.to_string().parse(), Ok(layout));
    }
    if let Ok(swizzled) = text.parse::<DynSwizzled>() {
        assert_eq!(swizzled.to_string().parse(), Ok(swizzled));
    }
    if let Err(error) = text.parse::<DynTiler>() {
        assert!(error.column() <= text.chars().count() + 1);
    }
    match evaluate(text) {
        Ok(value @ (Value::Layout(_) | Value::Moved(..) | Value::Swizzled(_))) => {
            assert_eq!(evaluate(&value.to_string()), Ok(value));
        }
        Err(EvalError::Parse(error)) => assert!(!error.to_string().contains('\n')),
        _ => {}
    }
});
