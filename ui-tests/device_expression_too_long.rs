use tile_algebra::prelude::*;

fn main() {
    let launched = Cpu::new().launch([()], |core, _| {
        let x = core.scratch::<f32>("x", (1, 8))?;
        let four = x.expr() + &x + &x + &x;
        core.pipes().vector.eval(four * four * four * four * 2.0, &x)
    });
    launched.unwrap();
}
