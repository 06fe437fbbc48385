use tile_algebra::prelude::*;

fn main() {
    let mut matrix = Owned::<f32, _>::zeros(row_major((4, 4))).unwrap();
    let mut first = matrix.view_mut().fix((0, ..));
    let mut second = matrix.view_mut().fix((.., 0));
    std::mem::swap(&mut first[0], &mut second[0]);
}
