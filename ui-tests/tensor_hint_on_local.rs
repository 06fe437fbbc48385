use tile_algebra::prelude::*;

fn main() {
    let local = View::new(&[0.0; 8], layout!(8:1)).unwrap().into_local(Ub);
    let _ = local.with_cache_hint(CacheHint::Disable);
}
