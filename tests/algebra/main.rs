//! The typed algebra against CuTe's results, its laws, and the algebra by value.
#![cfg(feature = "alloc")]

mod agreement;
mod expected;
mod operands;
mod refused;
#[rustfmt::skip]
mod tiled_vectors;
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
