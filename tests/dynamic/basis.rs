//! Basis strides, against ordinary layouts that hold one entry each.

use proptest::collection::vec;
use tile_algebra::dynamic::{DynBasisLayout, DynLayout, DynTuple};
use tile_algebra::layout::LayoutError;

use crate::random::{check, layouts, leaves};
use crate::reference::{moved_values, printed};

fn size(layout: &DynBasisLayout) -> usize {
    DynLayout::col_major(layout.shape()).size()
}

#[test]
fn the_identity_takes_each_coordinate_to_itself() {
    check(layouts(4), |layout| {
        let identity = DynBasisLayout::identity(layout.shape());
        (0..layout.size()).for_each(|i| assert_eq!(identity.at(i), layout.coordinate(i)));
        assert_eq!(identity.to_string().parse(), Ok(identity));
        true
    });
}

#[test]
fn an_operation_acts_on_each_entry_as_on_an_ordinary_layout() {
    check(
        (leaves(1..=3), vec(0..2_usize, 3), layouts(2), 0..7_u8),
        |(leaves, entries, tiler, choice)| {
            let operation = |layout: &DynLayout| -> Result<_, LayoutError> {
                Ok(match choice {
                    0 => (layout.try_compose(&tiler)?, 0),
                    1 => (layout.coalesce(), 0),
                    2 => layout.try_local_tile([2], 1)?,
                    3 => layout.try_local_partition(&DynLayout::new(3, 1), 2)?,
                    4 => layout.try_step_slice(0, .., -2)?,
                    5 => (layout.try_reshape([layout.size()])?, 0),
                    _ => layout.try_batch(1)?,
                })
            };
            let shape: DynTuple = leaves.iter().map(|&(extent, _)| extent).collect();
            let strides = || leaves.iter().map(|&(_, stride)| stride).zip(&entries);
            let text: Vec<_> =
                strides().map(|(stride, entry)| format!("{stride}@{entry}")).collect();
            let basis: DynBasisLayout =
                format!("(0,0) + {shape}:({})", text.join(",")).parse().unwrap();
            let Ok(result) = basis.try_map(operation) else { return false };
            assert_eq!(result.to_string().parse().as_ref(), Ok(&result));

            for entry in 0..2 {
                let own: DynTuple =
                    strides().map(|(k, &i)| if i == entry { k } else { 0 }).collect();
                let found = (0..size(&result)).map(|i| result.at(i).entries().nth(entry).unwrap());
                let expected = moved_values(&operation(&DynLayout::new(&shape, own)).unwrap());
                assert_eq!(Vec::from_iter(found.map(|value| value.value().unwrap())), expected);
            }
            true
        },
    );
}

#[test]
fn what_has_no_meaning_is_refused() {
    for (expression, message) in [
        ("(4,2):(1@0,4)", "both an integer and a tuple"),
        ("(4,2):(1@0,1@0@0)", "both an integer and a tuple"),
        ("3 + 4:1@0", "both an integer and a tuple"),
        ("(1,2) + 4:1", "both an integer and a tuple"),
        ("4@0:1", "expected an integer, but found a basis stride"),
        ("4:1@-1", "expected the position of an entry"),
        ("4:1@255", "limit of 255"),
        ("4:1@0@0@0@0@0@0@0@0@0", "limit of 8"),
        ("complement(4:1@0)", "have an order"),
        ("right_inverse(4:1@0)", "have an order"),
        ("upcast(4:1@0, 2)", "have an order"),
        ("logical_product(4:1@0, 2)", "no order"),
        ("tile_to_shape(4:1@0, 8)", "no order"),
        ("append(4:1@0, 2:4)", "no order"),
        ("composition(8:1, 4:1@0)", "expected a tiler"),
        ("sectors(32:1@0, 4)", "no order"),
    ] {
        let found = printed(expression);
        assert!(found.starts_with("error") && found.contains(message), "{expression}: {found}");
    }
    let identity = DynBasisLayout::identity((4, 2));
    assert!(identity.try_map(|layout| Ok((layout.right_inverse(), 0))).is_err());
    assert!(identity.try_map(|layout| Ok((layout.clone(), 1))).is_err());
    assert!("4:1@0".parse::<DynLayout>().is_err());
}
