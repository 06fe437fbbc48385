//! Each chip's vector instructions: what it has, what it builds and at what price, and what it cannot.

use tile_algebra::device::{
    ElementType, OutOfRange, PipeId, Rounding, VectorCast, VectorElement, VectorInteger,
};
use tile_algebra::npu::{FaultKind, Profile, VectorInstruction};
use tile_algebra::prelude::*;

use crate::support::*;

type Issued = Result<(), KernelError>;
type Vector<'c> = tile_algebra::device::Pipe<'c, tile_algebra::device::Vector>;
type Operation<'a, T, U> = &'a (dyn Fn(Vector<'_>, &LocalTile<T>, &LocalTile<U>) -> Issued + Sync);

/// Rows of one step of `f32`.
const TILE: (usize, usize) = (64, 64);
const ELEMENTS: usize = TILE.0 * TILE.1;

fn old() -> Chip {
    Chip::ascend_2201()
}

fn new() -> Chip {
    Chip::ascend_3510()
}

/// What one operation on two tiles takes.
#[derive(Debug)]
struct Price {
    /// Without bank conflicts, and without the latency of the last instruction.
    cycles: f64,
    operations: u64,
    scratch: usize,
    built: Vec<String>,
}

fn launch<T: VectorCast, U: VectorCast>(chip: Chip, operation: Operation<'_, T, U>) -> Outcome {
    // At this rate a time in nanoseconds is a number of cycles.
    let npu = Npu::new(chip.builder().clock_hz(1e9).build().unwrap()).timing_only();
    run_on(npu, |core, pipes| {
        operation(pipes.vector, &core.scratch("a", TILE)?, &core.scratch("b", TILE)?)
    })
}

fn built(profile: &Profile) -> Vec<String> {
    profile.built().map(|(what, _)| what.into()).collect()
}

#[track_caller]
fn price<T: VectorCast, U: VectorCast>(chip: Chip, operation: Operation<'_, T, U>) -> Price {
    let latency = if chip.name() == old().name() { 54.0 } else { 63.0 };
    let tiles = launch::<T, U>(chip.clone(), &|_, _, _| Ok(())).unwrap().peak_bytes(Memory::Ub);
    let profile = launch(chip, operation).unwrap();
    Price {
        cycles: profile.busy_time(PipeId::Vector).as_nanos() as f64
            - profile.bank_conflict_cycles() as f64
            - latency,
        operations: profile.operations(),
        scratch: profile.peak_bytes(Memory::Ub) - tiles,
        built: built(&profile),
    }
}

#[track_caller]
fn assert_lacks(outcome: Outcome, expected: &str) {
    let FaultKind::Unsupported { feature, .. } = fault(outcome).kind else {
        panic!("another fault")
    };
    assert_eq!(feature, expected);
}

#[test]
fn what_a_chip_has_is_one_instruction() {
    for price in [
        price::<f32, f32>(old(), &|vector, a, b| vector.add(a, a, b)),
        price::<bf16, bf16>(new(), &|vector, a, b| vector.add(a, a, b)),
        price::<i32, u8>(old(), &|vector, a, b| vector.compare(a, Comparison::Equal, 0, b)),
        price::<f16, f16>(old(), &|vector, a, b| vector.reduce_rows(Reduction::Max, a, b)),
        price::<f32, f32>(new(), &|vector, a, b| vector.sub(a, a.column(0)?, b)),
        price::<f32, f16>(old(), &|vector, a, b| {
            vector.cast_with(Rounding::Odd, OutOfRange::Overflow, a, b)
        }),
    ] {
        assert_eq!((price.operations, price.scratch, price.built.len()), (1, 0, 0), "{price:?}");
    }
}

#[test]
fn a_missing_type_is_cast_to_a_wider_one_and_back() {
    let add = price::<bf16, bf16>(old(), &|vector, a, b| vector.add(a, b, b));
    // Three casts and the add, of 64 steps each, with a wait between them.
    assert_eq!(
        (add.operations, add.scratch, add.built),
        (4, 2 * 4 * ELEMENTS, vec!["add of bf16".into()])
    );
    assert!((add.cycles - (4.0 * 64.0 + 3.0 * 54.0)).abs() <= 1.0);
    let exp = price::<bf16, bf16>(new(), &|vector, a, b| vector.exp(a, b));
    assert_eq!((exp.operations, exp.scratch), (3, 0), "the 3510 has registers");

    let tight = old().builder().capacity(Memory::Ub, 8 * ELEMENTS).build().unwrap();
    let report = fault(launch::<bf16, bf16>(tight, &|vector, a, b| vector.add(a, b, b)));
    assert!(
        matches!(report.kind, FaultKind::Overflow { needed, .. } if needed == 12 * ELEMENTS),
        "{report}"
    );
}

#[test]
fn what_can_be_built_is_charged_and_listed() {
    let odd: Operation<'_, f32, i32> =
        &|vector, a, b| vector.cast_with(Rounding::Odd, OutOfRange::Saturate, a, b);
    let cases = [
        (price::<u8, u8>(old(), &|vector, a, b| vector.add(a, a, b)), "add of u8"),
        (price::<i32, i32>(old(), &|vector, a, b| vector.div(a, a, b)), "div of i32"),
        (
            price::<i32, i32>(old(), &|vector, a, b| vector.reduce_rows(Reduction::Sum, a, b)),
            "row sum of i32",
        ),
        (
            price::<i32, u8>(old(), &|vector, a, b| vector.compare(a, Comparison::Less, 0, b)),
            "order test of i32",
        ),
        (price::<i16, i16>(old(), &|vector, a, b| vector.xor(a, a, b)), "xor of i16"),
        (
            price::<f32, u32>(old(), &|vector, a, at| {
                vector.scatter(a, at.window((0, 0), (64, 4))?, 0.0, a)
            }),
            "scatter of f32",
        ),
        (
            price::<f32, f32>(old(), &|vector, a, b| {
                vector.interleave(a.window((0, 0), (64, 32))?, 0.0, b)
            }),
            "interleave of f32",
        ),
        (
            price::<bf16, bf16>(new(), &|vector, a, b| vector.reduce_rows(Reduction::Sum, a, b)),
            "sum of bf16 in f32",
        ),
        (
            price::<f16, f16>(new(), &|vector, a, b| vector.reduce_columns(Reduction::Sum, a, b)),
            "sum of f16 in f32",
        ),
        (price::<i8, i8>(new(), &|vector, a, b| vector.mul(a, a, b)), "mul of i8"),
        (price::<f32, i8>(new(), &|vector, a, b| vector.cast(a, b)), "cast from f32 to i8"),
        (price::<f32, i8>(old(), &|vector, a, b| vector.cast(a, b)), "cast from f32 to i8"),
        (price(new(), odd), "cast from f32 to i32 with `Rounding::Odd`"),
        (price::<f32, f32>(new(), &|vector, a, b| vector.rsqrt(a, b)), "rsqrt of f32"),
        (
            price::<f32, f32>(new(), &|vector, a, b| vector.broadcast(a.column(3)?, TILE, b)),
            "column inside a block",
        ),
    ];
    for (price, what) in cases {
        assert!(
            price.built == [what] && price.operations > 1 && price.cycles > 64.0,
            "{what}: {price:?}"
        );
    }
}

#[test]
fn library_routines_need_scratch_on_both_chips() {
    let routines: [Operation<'_, f32, f32>; 7] = [
        &|vector, a, b| vector.tanh(a, b),
        &|vector, a, b| vector.erf(a, b),
        &|vector, a, b| vector.sigmoid(a, b),
        &|vector, a, b| vector.sin(a, b),
        &|vector, a, b| vector.cos(a, b),
        &|vector, a, b| vector.cumsum(a, b),
        &|vector, a, b| vector.eval(a.expr().tanh(), b),
    ];
    for (chip, routine) in
        [old(), new()].iter().flat_map(|chip| routines.map(|routine| (chip, routine)))
    {
        let price = price(chip.clone(), routine);
        assert!(
            price.scratch == 2 * 4 * ELEMENTS && price.built.len() == 1 && price.operations >= 4,
            "{price:?}"
        );
    }
}

#[test]
fn the_published_rates_are_charged() {
    let sum: Operation<'_, f32, f32> = &|vector, a, b| vector.reduce_rows(Reduction::Sum, a, b);
    assert!(
        (price(old(), sum).cycles - 7.0 * 64.0).abs() <= 1.0
            && (price(new(), sum).cycles - 64.0).abs() <= 1.0
    );
    // Two instructions make the offsets.
    let gather: Operation<'_, u32, u32> = &|vector, a, b| vector.gather(a, a, b);
    assert!(
        (price(old(), gather).cycles - (ELEMENTS as f64 / 5.0 + 2.0 * (64.0 + 54.0))).abs() <= 1.0
    );
    assert!((price(new(), gather).cycles - (ELEMENTS as f64 / 32.0 + 2.0 * 64.0)).abs() <= 1.0);
    // Each row is sorted in two groups, which are merged.
    let sort = price::<f32, u32>(new(), &|vector, a, b| vector.sort(a, a, b).map(drop));
    assert!(
        (1.0..1.2).contains(&(sort.cycles / (2.0 * ELEMENTS as f64 / 2.0)))
            && sort.scratch == 20 * 64,
        "{sort:?}"
    );
}

#[test]
fn a_column_broadcast_on_the_2201_takes_an_instruction_and_a_buffer() {
    let plain = price::<f32, f32>(old(), &|vector, a, b| vector.sub(a, a.column(0)?, b));
    let fused = price::<f32, f32>(old(), &|vector, a, b| vector.eval(a.expr() - a.column(0)?, b));
    for price in [plain, fused] {
        assert_eq!(
            (price.operations, price.scratch, price.built),
            (2, 64 * 32, vec!["column broadcast".into()])
        );
    }
}

#[test]
fn a_reduction_may_write_inside_a_block() {
    let x = matrix::<f32>(3, 20);
    for chip in [old(), new()] {
        let mut y = [0.0; 9];
        Npu::new(chip.clone())
            .launch([&mut y], |core, mut outputs| {
                let Pipes { load, vector, store, .. } = core.pipes();
                let (input, output) =
                    (core.ring(Ub, "input", (3, 20), 1)?, core.ring(Ub, "output", (3, 3), 1)?);
                let (tile, totals) =
                    (load.copy(x.view(), input.next())?, core.scratch("totals", (3, 3))?);
                for (column, reduction) in
                    [Reduction::Min, Reduction::Max, Reduction::Sum].into_iter().enumerate()
                {
                    vector.reduce_rows(reduction, &tile, totals.column(column)?)?;
                }
                store.copy(
                    vector.copy(&totals, output.next())?,
                    ViewMut::new(outputs.next().unwrap(), row_major((3, 3)))?,
                )
            })
            .unwrap();
        assert_eq!(y[3..6], [-2.0, 2.0, numbers::<f32>(60)[20..40].iter().sum()]);
        let elementwise =
            launch::<f32, f32>(chip, &|vector, a, b| vector.abs(a.column(0)?, b.column(1)?));
        assert!(matches!(fault(elementwise).kind, FaultKind::Misaligned { .. }));
    }
}

#[test]
fn two_views_of_a_tile_must_not_partly_overlap() {
    launch::<f32, f32>(new(), &|vector, a, _| vector.cast(a.reinterpret::<i32>(TILE)?, a)).unwrap();
    let widening = launch::<f32, f32>(new(), &|vector, a, _| {
        vector.cast(a.reinterpret::<f16>((64, 128))?.window((0, 16), TILE)?, a)
    });
    assert!(
        matches!(fault(widening).kind, FaultKind::Overlap { position, .. } if (position.row, position.column) == (0, 8))
    );
}

fn casts_from<T: VectorElement>(vector: Vector<'_>, core: Core<'_>) -> Issued {
    fn to<T: VectorElement, U: VectorElement>(vector: Vector<'_>, core: Core<'_>) -> Issued {
        use Rounding::*;
        let (a, b) = (core.scratch::<T>("a", (1, 8))?, core.scratch::<U>("b", (1, 8))?);
        [NearestEven, NearestAway, Floor, Ceil, Truncate, Odd]
            .into_iter()
            .try_for_each(|rounding| vector.cast_with(rounding, OutOfRange::Overflow, &a, &b))
    }
    let all = [
        to::<T, i8>,
        to::<T, u8>,
        to::<T, i16>,
        to::<T, u16>,
        to::<T, i32>,
        to::<T, u32>,
        to::<T, f16>,
        to::<T, bf16>,
        to::<T, f32>,
    ];
    all.into_iter().try_for_each(|cast| cast(vector, core))
}

fn arithmetic<T: VectorElement>(vector: Vector<'_>, core: Core<'_>) -> Issued {
    let (a, b) = (&core.scratch::<T>("a", (2, 40))?, &core.scratch::<T>("b", (40, 80))?);
    let (mask, at) = (&core.scratch("mask", (2, 40))?, &core.scratch("at", (2, 40))?);
    vector.abs(a, b)?;
    vector.div(a, a, b)?;
    vector.max(a, a, b)?;
    vector.prelu(a, T::one(), b)?;
    vector.abs_diff(a, a, b)?;
    vector.mul_add(a, a, a, b)?;
    vector.compare(a, Comparison::Less, a, mask)?;
    vector.select(mask, a, a, b)?;
    vector.ramp(0, (1, 1), (2, 40), b)?;
    vector.reduce_rows(Reduction::Sum, a, b)?;
    vector.reduce_rows(Reduction::Min, a, b)?;
    vector.gather(a, at, b)?;
    vector.scatter(a, at, a, b)?;
    vector.transpose(a, b)?;
    vector.interleave(a, a, b)?;
    vector.cumsum(a, b)?;
    vector.pack_int4(a, mask)?;
    vector.unpack_int4(mask, b)?;
    vector.argmax(a, at)?;
    casts_from::<T>(vector, core)
}

fn bitwise<T: VectorInteger>(vector: Vector<'_>, core: Core<'_>) -> Issued {
    let a = &core.scratch::<T>("a", (2, 40))?;
    vector.xor(a, a, a)?;
    vector.shift_left(a, T::one(), a)?;
    vector.shift_right(a, a, a)?;
    arithmetic::<T>(vector, core)
}

#[test]
fn both_chips_run_the_operations_and_casts_of_every_type() {
    let integers = [
        bitwise::<i8>,
        bitwise::<u8>,
        bitwise::<i16>,
        bitwise::<u16>,
        bitwise::<i32>,
        bitwise::<u32>,
    ];
    for program in
        integers.into_iter().chain([arithmetic::<f16>, arithmetic::<bf16>, arithmetic::<f32>])
    {
        for chip in [old(), new()] {
            run_on(Npu::new(chip).timing_only(), |core, pipes| program(pipes.vector, core))
                .unwrap();
        }
    }
}

#[test]
fn what_cannot_be_built_is_reported() {
    assert_lacks(
        launch::<i32, u32>(new(), &|vector, a, b| vector.sort(a, a, b).map(drop)),
        "sort of i32",
    );
    let long = run_on(Npu::default().timing_only(), |core, pipes| {
        pipes.vector.gather(
            &core.scratch::<u8>("table", (1, 70000))?,
            0,
            &core.scratch("entry", (1, 1))?,
        )
    });
    assert!(matches!(fault(long).kind, FaultKind::TooLarge { value: 70000, limit: 65536, .. }));
}

#[cfg(feature = "fp8")]
#[test]
fn only_the_3510_casts_microfloats() {
    use tile_algebra::microfloat::{f4e2m1fn, f8e4m3fn, f8e8m0fnu};
    assert_eq!(price::<f32, f8e4m3fn>(new(), &|vector, a, b| vector.cast(a, b)).operations, 1);
    assert_eq!(price::<f8e8m0fnu, bf16>(new(), &|vector, a, b| vector.cast(a, b)).operations, 1);
    assert_eq!(
        price::<f4e2m1fn, f32>(new(), &|vector, a, b| vector.cast(a, b)).built,
        ["cast from fp4 e2m1 to f32"]
    );
    assert_lacks(
        launch::<f32, f8e4m3fn>(old(), &|vector, a, b| vector.cast(a, b)),
        "cast from f32 to fp8 e4m3",
    );
    let down = launch::<f32, f8e4m3fn>(new(), &|vector, a, b| {
        vector.cast_with(Rounding::Floor, OutOfRange::Saturate, a, b)
    });
    assert_lacks(down, "cast from f32 to fp8 e4m3 with `Rounding::Floor`");
}

#[test]
fn a_described_chip_has_its_own_instructions() {
    use {ElementType::*, VectorInstruction::*};
    let with_tanh =
        new().builder().vector_instruction(Tanh, &[F32]).vector_cycles(Tanh, 3.0).build().unwrap();
    let tanh =
        price::<f32, f32>(with_tanh.clone(), &|vector, a, b| vector.eval(a.expr().tanh(), b));
    assert!(
        (tanh.cycles - 3.0 * 64.0).abs() <= 1.0 && tanh.built.is_empty() && tanh.scratch == 0,
        "{tanh:?}"
    );
    assert_eq!(price::<f16, f16>(with_tanh, &|vector, a, b| vector.tanh(a, b)).operations, 3);

    let without_exp = new().builder().vector_instruction(Exp, &[F16]).build().unwrap();
    assert_lacks(
        launch::<f32, f32>(without_exp, &|vector, a, b| vector.sigmoid(a, b)),
        "sigmoid of f32",
    );
    let direct = old().builder().cast(F32, I8, &[Rounding::NearestEven]).build().unwrap();
    assert_eq!(price::<f32, i8>(direct, &|vector, a, b| vector.cast(a, b)).operations, 1);
    let error = new().builder().vector_cycles(Add, f64::NAN).build().unwrap_err();
    assert_eq!(
        error.to_string(),
        "the cycles of a step of add must be finite and at least 0.001, but is NaN"
    );
}

#[test]
fn an_unsigned_atomic_add_is_a_signed_one() {
    let add = |chip: Chip| {
        let mut total = [u32::MAX - 1];
        let outcome = Npu::new(chip).launch_shared(
            [()],
            ViewMut::new(&mut total, row_major((1, 1)))?,
            |core, _, total| {
                let (Pipes { load, store, .. }, staging) =
                    (core.pipes(), core.ring(Ub, "staging", (1, 1), 1)?);
                store.copy(load.copy(&[1_u32], staging.next())?, total.adding())
            },
        );
        outcome.inspect(|_| assert_eq!(total, [u32::MAX]))
    };
    assert_eq!(built(&add(old()).unwrap()), ["atomic add of u32"]);
    assert!(
        built(&add(old().builder().atomic_adds(&[ElementType::U32]).build().unwrap()).unwrap())
            .is_empty()
    );
    assert_lacks(
        add(old().builder().atomic_adds(&[ElementType::F32]).build().unwrap()),
        "atomic add of u32",
    );
}

fn computed<T: VectorElement, U: VectorElement>(
    chip: &Chip,
    value: T,
    operation: Operation<'_, T, U>,
) -> U {
    let mut y = [U::zero()];
    let outcome = Npu::new(chip.clone()).launch([&mut y], |core, mut outputs| {
        let (Pipes { vector, store, .. }, output) =
            (core.pipes(), core.ring(Ub, "output", (1, 1), 1)?);
        let (a, b) = (core.scratch("a", (1, 1))?, core.scratch("b", (1, 1))?);
        vector.broadcast(value, (1, 1), &a)?;
        operation(vector, &a, &b)?;
        store.copy(vector.copy(&b, output.next())?, outputs.next().unwrap())
    });
    outcome.map(|_| y[0]).unwrap()
}

#[test]
fn the_3510_flushes_subnormals_in_its_slow_operations() {
    let tiny = f32::MIN_POSITIVE / 4.0;
    let cases: [(f32, Operation<'_, f32, f32>, f32); 7] = [
        (-90.0, &|vector, a, b| vector.exp(a, b), 0.0),
        (tiny, &|vector, a, b| vector.ln(a, b), f32::NEG_INFINITY),
        (tiny, &|vector, a, b| vector.sqrt(a, b), 0.0),
        (tiny, &|vector, a, b| vector.div(a, a, b), f32::NAN),
        (-f32::MIN_POSITIVE, &|vector, a, b| vector.div(a, 4.0, b), -0.0),
        (-90.0, &|vector, a, b| vector.eval(a.expr().exp() * 1e30, b), 0.0),
        (-90.0, &|vector, a, b| vector.eval(a.expr().exp().reduce_rows(Reduction::Sum), b), 0.0),
    ];
    let exact = new().builder().flushes_subnormals(false).build().unwrap();
    for (value, operation, flushed) in cases {
        let found = computed(&new(), value, operation);
        assert!(
            found.to_bits() == flushed.to_bits() || (found.is_nan() && flushed.is_nan()),
            "{found} for {flushed}"
        );
        let kept = computed(&old(), value, operation);
        assert!(kept.is_finite() && kept != 0.0 && kept == computed(&exact, value, operation));
    }
    assert_eq!(computed::<f32, f32>(&new(), tiny, &|vector, a, b| vector.add(a, a, b)), 2.0 * tiny);
    let exp: Operation<'_, f16, f16> = &|vector, a, b| vector.exp(a, b);
    let ten = f16::from_f32(-10.0);
    assert!(computed(&new(), ten, exp) == f16::ZERO && computed(&old(), ten, exp) > f16::ZERO);
}

/// `value · 1`, on its way out of L0C.
#[cfg(feature = "fp8")]
fn through_fixpipe<T: tile_algebra::device::QuantizedFrom<f32>>(
    chip: &Chip,
    value: f32,
    mut y: [T; 1],
) -> (T, Vec<String>) {
    let outcome = Npu::new(chip.clone()).launch([&mut y], |core, mut outputs| {
        let (Pipes { load, feed, cube, fix, .. }, one) = (core.pipes(), (1, 1));
        let (l1, a0, b0) = (
            core.ring(L1, "l1", (16, 16), 2)?,
            core.ring(L0A, "a0", one, 1)?,
            core.ring(L0B, "b0", (16, 16), 1)?,
        );
        let c0 = core.ring(L0C, "c0", one, 1)?;
        let mut sum = cube.zeroed(c0.next(), one);
        let lhs = feed.copy(load.copy(&[value], l1.next())?, a0.next())?;
        cube.mma(&mut sum, lhs, feed.copy(load.copy(&[1.0_f32], l1.next())?, b0.next())?)?;
        fix.store(sum.finish(), outputs.next().unwrap(), Epilogue::quantize(Quantizer::new(1.0)))
    });
    let listed = built(&outcome.unwrap());
    (y[0], listed)
}

#[test]
fn one_mode_governs_all_saturation() {
    let [on, off] =
        [true, false].map(|saturates| new().builder().saturates(saturates).build().unwrap());
    let square: Operation<'_, f16, f16> = &|vector, a, b| vector.mul(a, a, b);
    assert_eq!(
        [&on, &off, &new()].map(|chip| computed(chip, f16::MAX, square)),
        [f16::MAX, f16::INFINITY, f16::INFINITY]
    );
    assert_eq!(computed::<f32, bf16>(&on, f32::NAN, &|vector, a, b| vector.cast(a, b)), bf16::ZERO);
    assert_eq!(
        computed::<f32, f32>(&on, f32::MAX, &|vector, a, b| vector.add(a, a, b)),
        f32::INFINITY
    );
    // Moving an element leaves it as it is.
    assert_eq!(
        computed::<f16, f16>(&on, f16::INFINITY, &|vector, a, b| vector.transpose(a, b)),
        f16::INFINITY
    );
    #[cfg(feature = "fp8")]
    {
        use tile_algebra::microfloat::f8e4m3fn;
        let halves = [&on, &off, &new()].map(|chip| through_fixpipe(chip, 1e6, [f16::ZERO]).0);
        assert_eq!(halves, [f16::MAX, f16::INFINITY, f16::INFINITY]);
        let [on, off, switched] =
            [&on, &off, &new()].map(|chip| through_fixpipe(chip, 1e6, [f8e4m3fn::ZERO]));
        assert!(on.0.to_f32() == 448.0 && off.0.to_f32().is_nan() && switched.0.to_f32() == 448.0);
        assert!(
            on.1.is_empty() && switched.1.contains(&"switch to saturation for fp8 e4m3".into())
        );
    }
}
