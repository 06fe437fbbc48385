//! Layouts of run-time rank, their text and their pictures.
#![cfg(feature = "alloc")]

mod array;
mod hazards;
mod laws;
mod pictures;
mod program;
mod random;
mod reference;
mod tensors;
mod text;
mod vectors;
mod windows;
