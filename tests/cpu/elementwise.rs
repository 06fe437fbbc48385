//! Each elementwise operation over random layouts. Whole buffers are compared, so gaps count too.

use std::fmt::Debug;

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

fn copies<T: CopyElement + PartialEq + Debug>(cases: u64, value: fn(usize) -> T) {
    for_each_case(cases, |random| {
        let shape = random.shape(12_000);
        let source = Sample::new(random, &shape, true, value);
        let mut out = Sample::new(random, &shape, false, value);
        let expected = out.overwritten(|index| source.at(index));
        cpu::copy(&source.view(), &mut out.view_mut());
        assert!(out.data == expected, "{} to {}", source.layout, out.layout);

        let expected = out.overwritten(|_| value(7));
        cpu::fill(&mut out.view_mut(), value(7));
        assert!(out.data == expected, "filling {}", out.layout);
    });
}

#[test]
fn numbers_of_each_width_are_copied() {
    copies(80, |seed| seed as u8);
    copies(80, |seed| seed as u16);
    copies(120, |seed| seed as f32);
    copies(80, |seed| (seed as u64) << 40 | seed as u64);
}

#[test]
fn other_elements_are_copied() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(128))]
    struct Aligned(usize);

    copies(30, |seed| [seed as u8, (seed >> 8) as u8, 3]);
    copies(30, |seed| (seed as u8, seed as u16));
    copies(20, |seed| ["left", "right", "up"][seed % 3]);
    copies(20, Aligned);
    copies(10, |_| ());
}

#[test]
fn transposes_reach_every_edge() {
    fn check<T: Number>() {
        for (rows, columns) in
            [(2, 50), (3, 41), (50, 4), (41, 3), (16, 16), (33, 47), (70, 9), (530, 70)]
        {
            let data: Vec<T> =
                (0..rows * columns).map(|index| (index as u64 % 251).cast()).collect();
            let mut out = filled(T::zero(), &[columns, rows]);
            cpu::copy(
                &View::new(&data, DynLayout::col_major(&[columns, rows][..])).unwrap(),
                &mut out,
            );
            let expected = (0..data.len()).map(|index| data[index % rows * columns + index / rows]);
            assert!(expected.eq(out.storage().iter().copied()), "{rows} by {columns}");
        }
    }
    for_each_case(1, |_| {
        [check::<u8>, check::<u16>, check::<f32>, check::<u64>].iter().for_each(|check| check())
    });
}

#[test]
fn copies_within_the_cache_are_cut_at_any_pitch() {
    /// Swaps the first two modes, into rows that lie `pitch` elements apart.
    fn check<T: Number>(shape @ [rows, columns, cell]: [usize; 3], pitch: usize) {
        let data: Vec<T> =
            (0..rows * columns * cell).map(|index| (index as u64 % 251).cast()).collect();
        let layout = |strides: [usize; 3]| DynLayout::new(shape, strides.map(usize::cast_signed));
        let mut expected = vec![255_u8.cast::<T>(); rows * pitch];
        let mut found = expected.clone();
        for (index, &value) in data.iter().enumerate() {
            let (row, column) = (index / cell % rows, index / cell / rows);
            expected[row * pitch + column * cell + index % cell] = value;
        }
        cpu::copy(
            &View::new(&data, layout([cell, rows * cell, 1])).unwrap(),
            &mut ViewMut::new(&mut found, layout([pitch, cell, 1])).unwrap(),
        );
        assert!(found == expected, "{shape:?}, pitch {pitch}");
    }
    for_each_case(1, |_| {
        // The output's rows share ever fewer sets of the cache, and at last only one.
        for pitch in [139, 160, 256, 512, 1024] {
            check::<f32>([203, 139, 1], pitch);
            check::<u8>([301, 139, 1], 4 * pitch);
        }
        // They drift slowly through two sets, and so do the input's in the second case.
        check::<f32>([203, 139, 1], 513);
        check::<f32>([511, 39, 1], 513);
        // Runs that take two wide moves.
        check::<f32>([23, 19, 12], 230);
        check::<f32>([23, 19, 20], 380);
        // Short runs move whole, and then the input's rows share sets.
        check::<u16>([32, 101, 16], 1616);
        check::<f32>([256, 29, 4], 120);
        // More than a tile in each direction.
        check::<f64>([1601, 35, 1], 35);
        check::<f64>([25, 1601, 1], 1601);
    });
}

#[test]
fn closures_see_broadcast_inputs() {
    for_each_case(120, |random| {
        let shape = random.shape(10_000);
        let shapes = [(); 3].map(|()| random.stretchable(&shape));
        let a = Sample::new(random, &shapes[0], true, |seed| seed as u8);
        let b = Sample::new(random, &shapes[1], true, |seed| seed as u32);
        let c = Sample::new(random, &shapes[2], true, |seed| seed as i64);
        let mut out = Sample::new(random, &shape, false, |seed| seed as u32);
        let layouts = format!("{}, {}, {} to {}", a.layout, b.layout, c.layout, out.layout);
        let mix = |a: u8, b: u32, c: i64| u32::from(a) + 3 * b + 7 * c as u32;
        let (a_at, b_at) = (|index| a.stretched(&shape, index), |index| b.stretched(&shape, index));

        let expected =
            out.overwritten(|index| mix(a_at(index), b_at(index), c.stretched(&shape, index)));
        cpu::zip3_into(&a.view(), &b.view(), &c.view(), &mut out.view_mut(), mix);
        assert!(out.data == expected, "{layouts}");

        let expected = out.overwritten(|index| out.at(index) ^ b_at(index));
        cpu::zip_in_place(&mut out.view_mut(), &b.view(), |old, b| old ^ b);
        assert!(out.data == expected, "{layouts}");

        let expected = out.overwritten(|index| out.at(index) + 1);
        cpu::map_in_place(&mut out.view_mut(), |old| old + 1);
        assert!(out.data == expected, "{layouts}");
    });
}

/// The inputs are small multiples of a quarter, so `f64` holds each exact result.
fn named_forms<T: Number>(cases: u64) {
    type Input<'a, T> = View<'a, T, DynLayout>;
    type Form<T> = fn(&Input<'_, T>, &Input<'_, T>, &mut ViewMut<'_, T, DynLayout>);
    type Oracle = fn(f64, f64, f64) -> f64;
    let forms: [(Form<T>, Oracle); 11] = [
        (|a, b, out| cpu::add_into(a, b, out), |a, b, _| a + b),
        (|a, b, out| cpu::sub_into(a, b, out), |a, b, _| a - b),
        (|a, b, out| cpu::mul_into(a, b, out), |a, b, _| a * b),
        (|a, b, out| cpu::div_into(a, b, out), |a, b, _| a / b),
        (|a, _, out| cpu::neg_into(a, out), |a, _, _| -a),
        (|a, _, out| cpu::square_into(a, out), |a, _, _| a * a),
        (|a, _, out| cpu::scale_into(a, 3_u8.cast(), out), |a, _, _| 3.0 * a),
        (
            |a, b, out| cpu::blend_into(2_u8.cast(), a, 5_u8.cast(), b, out),
            |a, b, _| 2.0 * a + 5.0 * b,
        ),
        (|a, b, out| cpu::mul_add_into(a, b, a, out), |a, b, _| a * b + a),
        (|_, b, out| *out -= b, |_, b, old| old - b),
        (|_, _, out| *out *= 2_u8.cast::<T>(), |_, _, old| old * 2.0),
    ];
    for_each_case(cases, |random| {
        let shape = random.shape(5000);
        let shapes = [(); 2].map(|()| random.stretchable(&shape));
        let signed = |seed: usize| ((seed % 400) as f64 / 4.0 - 50.0).cast::<T>();
        let a = Sample::new(random, &shapes[0], true, signed);
        let b = Sample::new(random, &shapes[1], true, |seed| {
            (1.0 + (seed % 200) as f64 / 4.0).cast::<T>()
        });
        let mut out = Sample::new(random, &shape, false, signed);
        let choice = random.below(forms.len());
        let (form, oracle) = forms[choice];
        let expected = out.overwritten(|at| {
            oracle(
                a.stretched(&shape, at).cast(),
                b.stretched(&shape, at).cast(),
                out.at(at).cast(),
            )
            .cast()
        });
        form(&a.view(), &b.view(), &mut out.view_mut());
        assert!(
            out.data == expected,
            "form {choice}: {}, {} to {}",
            a.layout,
            b.layout,
            out.layout
        );
    });
}

#[test]
fn named_forms_round_once() {
    named_forms::<f32>(80);
    named_forms::<f16>(80);
    named_forms::<bf16>(50);
    named_forms::<i16>(50);
}

#[test]
fn casts_are_fused_with_any_copy() {
    for_each_case(50, |random| {
        let shape = random.shape(10_000);
        let source = Sample::new(random, &shape, true, |seed| seed as f32 / 7.0 - 999.0);
        let mut out = Sample::new(random, &shape, false, |_| f16::ONE);
        let expected = out.overwritten(|index| f16::from_f32(source.at(index)));
        cpu::cast_into(&source.view(), &mut out.view_mut());
        assert!(out.data == expected, "{} to {}", source.layout, out.layout);
    });
}

#[test]
fn roots_powers_and_exponentials_match_the_standard_library() {
    let wide: Vec<f64> = (-7600..7200).map(|step| f64::from(step) * 0.100_03).collect();
    let narrow: Vec<f32> = (-11_000..9000).map(|step| step as f32 * 0.010_003).collect();
    for_each_case(1, |_| {
        for (x, y) in wide.iter().zip(vector(&wide).exp().storage()) {
            assert!(y.to_bits().abs_diff(x.exp().to_bits()) <= 2, "exp({x}) is {y}");
        }
        for (&x, y) in narrow.iter().zip(vector(&narrow).exp().storage()) {
            assert!(
                y.to_bits().abs_diff((f64::from(x).exp() as f32).to_bits()) <= 2,
                "exp({x}) is {y}"
            );
        }
        let special =
            vector(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN]).exp();
        assert!(special.storage()[0].is_nan());
        assert_eq!(special.storage()[1..], [f32::INFINITY, 0.0, f32::INFINITY, 0.0]);

        let positive = &narrow[11_000..11_100];
        assert!(vector(positive).sqrt().iter().copied().eq(positive.iter().map(|x| x.sqrt())));
        assert!(vector(positive).pow(1.7).iter().copied().eq(positive.iter().map(|x| x.powf(1.7))));
    });
}

/// Each case touches more than any cache that stores are streamed past, and starts off a line.
#[test]
fn streamed_output_is_complete() {
    let data: Vec<u64> = (0..1_700_000).collect();
    let mut buffer = vec![u64::MAX; 1_700_000];
    let mut check = |layout: DynLayout,
                     write: &dyn Fn(&mut ViewMut<'_, u64, DynLayout>),
                     value: &dyn Fn(u64, u64) -> u64| {
        let [(rows, pitch), (columns, _)] = layout.leaves()[..] else { panic!("a matrix") };
        buffer.fill(u64::MAX);
        write(&mut ViewMut::with_origin(&mut buffer, 3, layout.clone()).unwrap());
        assert_eq!(buffer[..3], [u64::MAX; 3]);
        for (row, line) in buffer[3..].chunks(pitch as usize).enumerate() {
            let (inside, gap) = line.split_at(if row < rows { columns } else { 0 });
            let mut column = 0;
            while column < inside.len() {
                assert!(
                    inside[column] == value(row as u64, column as u64),
                    "{layout} at {row}, {column}"
                );
                column += 1;
            }
            assert!(gap.iter().all(|&value| value == u64::MAX), "{layout} after row {row}");
        }
    };
    for pitch in [1304, 1301] {
        let layout = DynLayout::new((1250, 1299), (pitch, 1));
        let transposed = View::new(&data, DynLayout::new((1250, 1299), (1, 1250))).unwrap();
        check(layout.clone(), &|out| cpu::copy(&transposed, out), &|row, column| {
            row + 1250 * column
        });
        let column = shaped(&data[..1250], &[1250, 1]);
        let expected = |row, column| 2 * row + 1250 * column;
        check(layout, &|out| cpu::add_into(&transposed, &column, out), &expected);
    }
    let narrow = shaped(&data[..1_650_000], &[330_000, 5]);
    let add_row =
        |out: &mut ViewMut<'_, u64, DynLayout>| cpu::add_into(&narrow, &vector(&data[..5]), out);
    check(narrow.layout().clone(), &add_row, &|row, column| 5 * row + 2 * column);
    check(narrow.layout().clone(), &|out| cpu::copy(&narrow, out), &|row, column| 5 * row + column);
}

#[test]
fn a_map_in_place_sees_and_keeps_every_bit() {
    let patterns = [0, 1, 1 << 63, 0x7ff0_0000_0000_0001, 0xffa0_0001_8000_0000, u64::MAX];
    let bits: Vec<u64> = patterns.into_iter().cycle().take(203).collect();
    let high = || bits.iter().map(|bits| (bits >> 32) as u32);
    for_each_case(1, |_| {
        let mut doubles: Vec<f64> = bits.iter().copied().map(f64::from_bits).collect();
        let mut singles: Vec<f32> = high().map(f32::from_bits).collect();
        let layout = row_major(bits.len());
        let mut view = ViewMut::new(&mut doubles, layout).unwrap();
        cpu::map_in_place(&mut view, |x| if x > 1.0 { 1.0 } else { x });
        let mut view = ViewMut::new(&mut singles, layout).unwrap();
        cpu::map_in_place(&mut view, |x| if x > 1.0 { 1.0 } else { x });
        assert!(doubles.iter().map(|x| x.to_bits()).eq(bits.iter().copied()));
        assert!(singles.iter().map(|x| x.to_bits()).eq(high()));
    });
}
