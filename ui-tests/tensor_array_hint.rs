use tile_algebra::prelude::*;

fn main() {
    let _ = Array::<f32, _>::zeros(layout!(4:1)).with_cache_hint(CacheHint::Disable);
}
