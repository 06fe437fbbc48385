//! Layouts of run-time rank, their text and their pictures.
#![cfg(feature = "alloc")]

mod algebra;
mod array;
mod hazards;
mod law;
mod notation;
mod pictures;
mod program;
mod random;
mod reference;
mod tensors;
mod text;
mod tiles;
mod vectors;
mod windows;
