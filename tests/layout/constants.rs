//! What is known at compile time: constants, checked chains, and arithmetic on extents.

use tile_algebra::{
    int::{Const, ToStatic},
    layout::{
        Checked, Refusal, Swizzled, TiledMma, atoms::Sm80M16N8K16F16, ceil_div, product,
        product_each, results::*, sum, tiled_copy, try_ceil_div, try_sum,
    },
    prelude::*,
    tensor::MatrixLayout,
};

type Atom = Swizzled<Swizzle<3, 3, 3>, Layout!((8, 64):(64, 1))>;
const ATOM: Atom = Swizzle.over(layout!((8, 64):(64, 1)));
type Stages = Ints!((32, 64, 3));
static STAGES: TiledToShape<Atom, Stages> =
    Checked::of(&ATOM).tile_to_shape(ints!((32, 64, 3))).writable().get();
type Threads = Layout!((16, 8):(8, 1));
type Values = Layout!((1, 8):(0, 1));
const COPY: TiledCopyOf<Threads, Values, Ints!(8)> =
    tiled_copy(Threads::STATIC, Values::STATIC, ints!(8));
type Warps = Layout!((2, 2):(1, 2));
const MMA: TiledMma<Sm80M16N8K16F16, Warps> = TiledMma::new(Sm80M16N8K16F16, FixedRank::STATIC);
const _: () = assert!(COPY.threads() == MMA.threads());
const _: () = Checked::of(&STAGES).partition(MMA.a(), 0).assert();

#[test]
fn constants_equal_what_the_methods_give() {
    assert_eq!(STAGES, ATOM.tile_to_shape(ints!((32, 64, 3))));
    assert_eq!(
        MatrixLayout::<Nz<f16>, Ints!(20), Ints!(40)>::STATIC,
        Nz::layout(ints!(20), ints!(40))
    );
    assert_eq!(
        const { Checked::ordered(ints!((2, 3)), ints!((1, 0))).transpose().get() },
        layout!((3, 2):(1, 3))
    );

    fn sizes<L: FixedRank>(_: L) -> [usize; 3] {
        [L::RANK, L::SIZE, L::COSIZE]
    }
    assert_eq!(sizes(STAGES), [3, 6144, 6144]);
    assert_eq!(sizes(Nz::<f16>::layout(ints!(20), ints!(40))), [2, 800, 1536]);
    assert_eq!(sizes(Swizzle::<3, 3, 3>.over(layout!((8, 8):(64, 1)))), [2, 64, 512]);
}

#[test]
fn a_chain_reports_its_first_refusal() {
    let chain = Checked::of(&layout!((6, 2):(1, 7))).compose(layout!((3, 2):(2, 3))).mode(ints!(5));
    assert!(matches!(chain.refusal(), Some(Refusal::Carries { reach: 7, extent: 6, .. })));
    assert!(
        crate::support::panic_message(|| chain.get())
            .starts_with("cannot compose (6,2):(1,7) with (3,2):(2,3): together")
    );

    // A view is held to more than its layout, and a mutable one to more again.
    let (mut data, row) = ([0; 6], layout!(6:1));
    let view = View::new(&data, row).unwrap();
    assert_eq!(Checked::of(&row).logical_divide(ints!(4)).refusal(), None);
    assert!(Checked::of(&view).logical_divide(ints!(4)).refusal().is_some());
    assert_eq!(Checked::of(&view).transpose().broadcast_to(ints!((2, 6))).refusal(), None);
    assert!(
        Checked::of(&ViewMut::new(&mut data, row).unwrap())
            .transpose()
            .broadcast_to(ints!((2, 6)))
            .refusal()
            .is_some()
    );
}

#[test]
fn a_refused_branch_is_not_built() {
    /// The total, and the number of loads.
    fn total(tile: View<u32, impl FixedRank>) -> (u32, usize) {
        let vectors = Checked::of(&tile).recast::<u32, [u32; 4]>().then(|| {
            let vectors = tile.try_recast::<[u32; 4]>().ok()?;
            Some((vectors.iter().flatten().sum(), vectors.size()))
        });
        vectors.flatten().unwrap_or_else(|| (tile.iter().sum(), tile.size()))
    }
    let ones = [1; 24];
    assert_eq!(total(View::new(&ones, row_major(ints!((3, 8)))).unwrap()), (24, 6));
    assert_eq!(total(View::new(&ones, row_major(ints!((4, 6)))).unwrap()), (24, 24));
    assert_eq!(total(View::new(&ones, row_major((3, 8))).unwrap()), (24, 6));
    assert_eq!(total(View::new(&ones, row_major((4, 6))).unwrap()), (24, 24));
}

#[test]
fn generic_code_computes_static_extents() {
    fn padded_scratch(tile: impl FixedRank, threads: impl Extent) -> usize {
        let per_thread = ceil_div(tile.typed_size(), threads);
        size_of_val(&Array::<u8, _>::zeros(row_major((
            product((threads, ints!(2))),
            sum((per_thread, ints!(1))),
        ))))
    }
    assert_eq!(padded_scratch(row_major(ints!((10, 10))), ints!(32)), 64 * 5);

    fn blocks<const M: usize>(shape: impl IntTuple) -> usize
    where
        Const<M>: ToStatic,
    {
        row_major(ceil_div(product_each(shape), (Const::<M>::STATIC,))).size()
    }
    assert_eq!(blocks::<48>(((10, 10), 2)), 6);

    assert!(
        try_ceil_div(8, 0).is_err()
            && try_ceil_div((4, 4), 5).is_err()
            && try_sum((usize::MAX, 2)).is_err()
    );
}

#[test]
fn result_layouts_meet_their_operands_bound() {
    fn first_row_like(view: View<i32, impl FixedRank>) -> i32 {
        let mut copy = Array::zeros(view.layout().dense());
        copy.iter_mut().zip(view).for_each(|(to, from)| *to = *from);
        let sums = Array::<i32, _>::zeros(view.layout().reduced(ints!(0)).transpose());
        copy.fix((0, ..)).iter().sum::<i32>() + sums.size() as i32
    }
    assert_eq!(
        first_row_like(View::new(&[1, 2, 3, 4, 5, 6], layout!((2, 3):(1, 2))).unwrap()),
        9 + 3
    );
}

#[test]
fn a_chain_can_start_from_any_constructor() {
    const BLOCKS: Layout!((2, 3):(1, 2)) = Checked::shape_div(ints!((8, 6)), ints!((4, 2))).get();
    assert_eq!(
        Checked::make_layout((BLOCKS, layout!(2:6))).reduced(ints!(1)).get(),
        layout!((6):(1))
    );
    assert!(Checked::shape_div(ints!(6), ints!(4)).refusal().is_some());
    assert_eq!(Checked::ceil_div(ints!(6), ints!(4)).get(), layout!(2:1));
    assert!(
        Checked::of(&Nz::<f16>::layout(ints!(32), ints!(48)))
            .tiles(ints!((16, 24)))
            .refusal()
            .is_some()
    );
    assert!(Checked::of(&BLOCKS).broadcast_with(&layout!(2:1)).refusal().is_some());
}
