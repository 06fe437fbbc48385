//! Layouts of run-time rank, their text and their pictures.
#![cfg(feature = "alloc")]

mod access;
mod algebra;
mod array;
mod basis;
mod hazards;
mod law;
mod notation;
mod pasted;
mod pictures;
mod program;
mod random;
mod reference;
mod swizzles;
mod tensors;
mod text;
mod threads;
mod tiles;
mod vectors;
mod windows;
