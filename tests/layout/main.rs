//! Typed layouts, against enumeration, CuTe's results, their laws, and the algebra by value.
#![cfg(feature = "std")]

mod agreement;
mod arithmetic;
mod constants;
mod expected;
mod generic_code;
mod hazards;
mod layouts;
mod operands;
mod refused;
mod slicing;
mod squeezing;
mod swizzles;
#[rustfmt::skip]
mod tiled_vectors;
mod translation;
#[rustfmt::skip]
mod vectors;

#[path = "../dynamic/law.rs"]
mod law;
#[path = "../dynamic/random.rs"]
#[allow(dead_code, reason = "the other test binary uses the rest")]
mod random;
#[path = "../dynamic/reference.rs"]
#[allow(dead_code, reason = "the other test binary uses the rest")]
mod reference;
#[path = "../support/layouts.rs"]
mod support;
