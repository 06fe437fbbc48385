use tile_algebra::prelude::*;

fn main() {
    let _ = Owned::<f32, _>::zeros(Nz::<f32>::layout(16, 16)).unwrap().into_local(L0C);
}
