//! Aliasing, initialisation and drops. The cases that must not compile are in `ui-tests/`.

use crate::support::{offsets, panic_message, refusal, seeded};
use proptest::prelude::*;
use std::{collections::HashSet, rc::Rc};
use tile_algebra::prelude::*;

#[test]
fn only_shared_views_may_overlap() {
    let mut data = [0; 8];
    assert!(
        View::new(&data, Layout::new(2, 0)).is_ok()
            && View::new(&data, layout!((3, 2):(1, 2))).is_ok()
    );
    assert_eq!(
        refusal(ViewMut::new(&mut data, Layout::new(2, 0))),
        "ViewMut::new: a mutable view must not overlap itself, but mode 2:0 revisits elements"
    );
    assert!(refusal(ViewMut::new(&mut data, Layout::new((3, 2), (1, 2)))).contains("mode 2:2"));
    assert!(Owned::<u8, _>::zeros(Layout::new((3, 2), (1, 2))).is_err());
    assert!(ViewMut::new(&mut data, layout!((3, 2):(2, 3))).is_ok(), "interleaved, yet injective");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_accepted_mutable_layout_is_injective(
        shape in (1..5usize, 1..5usize, 1..4usize),
        stride in (-7..8isize, -7..8isize, -20..21isize),
    ) {
        let layout = Layout::new(shape, stride);
        let injective = offsets(layout).into_iter().collect::<HashSet<_>>().len() == layout.size();
        let accepted = ViewMut::with_origin(&mut [0u8; 400], 200, layout).is_ok();
        prop_assert!(injective || !accepted);
        prop_assert!(shape.2 > 1 || accepted == injective, "the test is exact for two leaves");
    }
}

#[test]
fn interleaved_rows_are_live_together() {
    let mut data = [0; 4];
    let mut rows =
        ViewMut::new(&mut data, col_major((2, 2))).unwrap().tiles_mut((1, 2)).into_iter();
    let (mut top, mut bottom) = (rows.next().unwrap().1, rows.next().unwrap().1);
    let held: Vec<&mut i32> = top.iter_mut().chain(bottom.iter_mut()).collect();
    held.into_iter().zip(1..).for_each(|(element, value)| *element = value);
    assert_eq!(data, [1, 3, 2, 4]);
}

#[test]
fn swapping_an_element_with_itself_changes_nothing() {
    let mut words = Owned::from_fn(row_major((2, 2)), |(i, j)| format!("{i}{j}")).unwrap();
    for row in 0..2 {
        words.swap((row, 0), (row, 0));
    }
    words.swap((0, 1), 1);
    assert_eq!(words.storage(), ["00", "10", "01", "11"]);
    assert_eq!(
        panic_message(|| words.swap(0, (2, 0))),
        "swap: index 2 is out of range for extent 2"
    );
}

#[test]
fn a_derived_pointer_reaches_the_whole_buffer() {
    let mut array = Array::from_iter(0.., layout!(4:1)).unwrap();
    let mut backwards = array.view_mut().flip(ints!(0));
    backwards[3] = 9;
    assert_eq!(backwards.as_ptr(), array.storage().as_ptr().wrapping_add(3));
    assert_eq!(array.storage(), [9, 1, 2, 3]);
}

#[test]
fn swapping_tensors_moves_buffer_and_layout_together() {
    let mut small = Owned::from_iter(0.., row_major((1, 1))).unwrap();
    let mut large = Owned::from_iter(10.., row_major((9, 9))).unwrap();
    std::mem::swap(&mut small, &mut large);
    drop(large);
    assert_eq!(small[(8, 8)], 90);

    let mut arrays = [1, 5].map(|first| Array::from_iter(first.., layout!(2:-1)).unwrap());
    arrays.swap(0, 1);
    assert_eq!((arrays[0][0], arrays[1][0]), (6, 2));
}

#[test]
fn cloning_an_owner_clones_each_element_once() {
    let token = Rc::new(());
    let array = Array::from_fn(row_major(ints!((3, 7))), |_| Some(token.clone()));
    let owned = Owned::from_fn(row_major((5,)), |_| Some(token.clone())).unwrap();
    let copies = (array.clone(), owned.clone());
    assert_eq!(Rc::strong_count(&token), 1 + 2 * 26);
    drop((array, owned, copies));
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn a_panic_while_filling_drops_each_live_value_once() {
    let token = Rc::new(());
    let element = |i: usize| if i == 3 { panic!("element {i}") } else { Some(token.clone()) };
    assert_eq!(panic_message(|| Owned::from_fn(layout!(5:1), element)), "element 3");
    assert_eq!(panic_message(|| Array::from_fn(layout!(5:1), element)), "element 3");
    assert_eq!(panic_message(|| Owned::from_iter((0..).map(element), layout!(5:1))), "element 3");
    assert_eq!(panic_message(|| Array::from_iter((0..).map(element), layout!(5:1))), "element 3");
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn an_iterator_that_overstates_its_length_is_refused() {
    struct Boastful(std::ops::Range<u8>);
    impl Iterator for Boastful {
        type Item = u8;
        fn next(&mut self) -> Option<u8> {
            self.0.next()
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (4, Some(4))
        }
    }
    let expected = "from_iter: the layout needs 4 elements, but the buffer holds 2";
    assert_eq!(
        refusal(Owned::from_iter(Boastful(0..2), layout!(4:1))),
        format!("Owned::{expected}")
    );
    assert_eq!(
        refusal(Array::from_iter(Boastful(0..2), layout!(4:1))),
        format!("Array::{expected}")
    );
}

#[test]
fn fresh_buffers_take_values_that_own_memory() {
    let words = || ["a", "b", "c"].map(String::from);
    assert_eq!(Owned::from_iter(words(), layout!(3:1)).unwrap().storage(), words());
    assert_eq!(Owned::from_vec(words().into(), layout!(3:1)).unwrap().storage(), words());
    assert_eq!(Array::from_fn(layout!(2:2), |i| words()[i].clone()).storage(), ["a", "", "b"]);
    assert_eq!(Tensor::scalar(String::from("a"))[()], "a");
}

#[test]
fn a_vector_must_have_the_layouts_length() {
    assert_eq!(
        refusal(Owned::from_vec(vec![0; 4], row_major((3, 3)))),
        "Owned::from_vec: expected 9 elements, but found 4"
    );
    assert!(Owned::from_vec(vec![0; 10], row_major((3, 3))).is_err());
}

#[test]
fn heap_buffers_are_aligned() {
    #[derive(Clone, Default)]
    #[repr(align(256))]
    struct Page(#[expect(dead_code)] u8);
    for length in 1..20 {
        assert_eq!(Owned::<u8, _>::zeros(row_major(length)).unwrap().as_ptr().addr() % 64, 0);
        assert_eq!(
            Owned::from_fn(row_major(length), |_| Page::default()).unwrap().clone().as_ptr().addr()
                % 256,
            0
        );
    }
}
