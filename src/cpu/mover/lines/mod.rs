//! Transposes that read and write a whole cache line at a time, with AVX-512.

#[forbid(unsafe_code)]
mod partition;
mod scatter;
mod square;

pub use self::scatter::Scatter;
