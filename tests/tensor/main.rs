//! Typed tensors, against enumeration and worked examples.
#![cfg(feature = "std")]

mod access_paths;
mod array_operations;
mod formats;
mod hazards;
mod interop;
mod ownership;
mod patterns;
mod recasts;
mod sizes;
mod threads;
mod tiles;
mod views;
mod zero_cost;

#[path = "../support/layouts.rs"]
mod support;
