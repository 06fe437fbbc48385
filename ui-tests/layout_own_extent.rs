use tile_algebra::prelude::*;

#[derive(Clone, Copy)]
struct Fickle;

impl Extent for Fickle {}

fn main() {}
