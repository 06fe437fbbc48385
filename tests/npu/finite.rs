//! The first NaN or infinity.

use tile_algebra::kernels::{self, Mask};
use tile_algebra::npu::{FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, assert_reads, fault, matrix, run_on};

fn watchful() -> Npu {
    Npu::default().checking_finite()
}

/// The operation, the row and the column.
#[track_caller]
fn origin(outcome: Outcome) -> (&'static str, usize, usize) {
    match fault(outcome).kind {
        FaultKind::NotFinite { operation, position, .. } => {
            (operation.name, position.row, position.column)
        }
        other => panic!("{other}"),
    }
}

#[test]
fn the_report_names_the_element_and_the_line_and_skips_what_was_not_finite_before() {
    let kernel = |npu| {
        run_on(npu, |core, Pipes { load, vector, .. }| {
            let input = core.ring(Ub, "x", (2, 3), 1)?;
            let x = load.copy(
                View::new(&[f32::NAN, 1.0, f32::INFINITY, 4.0, -1.0, -9.0], row_major((2, 3)))?,
                input.next(),
            )?;
            vector.add(&x, 0.5, &x)?;
            vector.sqrt(&x, &x) // root
        })
    };
    kernel(Npu::default()).unwrap();
    let expected = "core 0: element (1, 1) of `x[0]` in UB becomes NaN, from finite inputs
        made by `sqrt` on vector (V) at <root>";
    assert_reads(kernel(watchful()), include_str!("finite.rs"), expected);
}

#[test]
fn reductions_and_expressions_are_judged_by_what_reaches_each_result() {
    let values = [1.0, f32::INFINITY, 1.0, f32::MAX, f32::MAX, 0.0, f32::MAX, 1.0, 1.0];
    let kernel = |way| {
        run_on(watchful(), |core, Pipes { load, vector, .. }| {
            let (input, y) = (core.ring(Ub, "x", (3, 3), 1)?, core.scratch::<f32>("y", (3, 3))?);
            let x = load.copy(View::new(&values, row_major((3, 3)))?, input.next())?;
            match way {
                0 => vector.reduce_rows(Reduction::Sum, &x, &y),
                1 => vector.reduce_columns(Reduction::Sum, &x, &y),
                2 => vector.cumsum(&x, &y),
                _ => vector.eval(x.row(0)?.expr() / &x, &y),
            }
        })
    };
    let expected =
        [("reduce_rows", 1, 0), ("reduce_columns", 0, 0), ("cumsum", 1, 1), ("eval", 1, 2)];
    assert_eq!([0, 1, 2, 3].map(|way| origin(kernel(way))), expected);
}

#[test]
fn products_casts_on_the_way_out_and_atomic_adds_are_watched() {
    let square = |big: f32| {
        Owned::from_fn(row_major((3, 3)), |(i, j)| if (i, j) == (1, 2) { big } else { 1.0 })
            .unwrap()
    };
    let product = |big| {
        kernels::matmul(
            &mut watchful(),
            square(big).view(),
            square(big).view().transpose(),
            matrix::<f16>(3, 3).view_mut(),
        )
    };
    product(100.0).and(product(f32::NAN)).unwrap();
    assert_eq!((origin(product(1e3)), origin(product(1e30))), (("store", 1, 1), ("mma", 1, 1)));

    let added = watchful().launch_vector_shared(
        0..2,
        matrix::<f32>(1, 2).view_mut(),
        |core, mut items, total| {
            let (Pipes { load, store, .. }, staging) =
                (core.pipes(), core.ring(Ub, "staging", (1, 2), 1)?);
            items.try_for_each(|_| {
                store.copy(load.copy(&[1.0, f32::MAX], staging.next())?, total.adding())
            })
        },
    );
    assert_eq!(origin(added), ("copy", 0, 1));
}

#[test]
fn a_mask_of_infinities_is_no_alarm() {
    let x = Owned::from_fn(row_major((1, 20, 4)), |(_, i, j)| (i * j % 5) as f32).unwrap();
    kernels::flash_attention(
        &mut watchful(),
        x.view(),
        x.view(),
        x.view(),
        Mask::Causal,
        x.clone().view_mut(),
    )
    .unwrap();
    kernels::softmax(&mut watchful(), matrix::<f32>(3, 40).view(), matrix::<f32>(3, 40).view_mut())
        .unwrap();
}
