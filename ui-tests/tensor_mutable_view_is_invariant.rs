use tile_algebra::prelude::*;

fn main() {
    let mut words = ["static"];
    {
        let short = String::from("short");
        let view: ViewMut<&'static str, _> = ViewMut::new(&mut words, row_major(1)).unwrap();
        let mut view: ViewMut<&str, _> = view;
        view[0] = &short;
    }
    println!("{}", words[0]);
}
