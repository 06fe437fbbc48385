//! The kernel's own code reads, writes and prints tiles.

use std::sync::Mutex;

use tile_algebra::device::PipeId;
use tile_algebra::npu::{FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::cores::chips;
use crate::support::{assert_reads, fault, misuse, run, run_on};

/// Lowers a tile until it reads 0, and notes each value that it had.
pub fn count_down<D: Device>(
    device: &mut D,
    from: i32,
    y: &mut [i32; 8],
) -> Result<D::Report, KernelError> {
    device.launch([y], |core, mut outputs| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", (1, 8), 2)?, core.ring(Ub, "output", (1, 8), 1)?);
        let (left, seen) = (load.copy(&[from], input.next())?, load.copy(&[0; 8], input.next())?);
        while let value @ 1.. = core.read(&left, (0, 0))? {
            core.write(&seen, (0, (from - value) as usize), value)?;
            vector.sub(&left, 1, &left)?;
        }
        store.copy(vector.copy(seen, output.next())?, outputs.next().unwrap())
    })
}

#[test]
fn a_value_bounds_a_loop() {
    let (mut y, expected) = ([9; 8], [3, 2, 1, 0, 0, 0, 0, 0]);
    #[cfg(feature = "cpu")]
    assert_eq!(count_down(&mut Cpu::new(), 3, &mut y).map(|()| y), Ok(expected));
    for chip in chips() {
        y.fill(9);
        let profile = count_down(&mut Npu::new(chip), 3, &mut y).unwrap();
        assert_eq!(y, expected);
        assert!(!profile.busy_time(PipeId::Scalar).is_zero());
    }
    let outside = count_down(&mut Npu::default(), 9, &mut y);
    assert_eq!(misuse(outside).to_string(), "there is no column 8 among 8");
}

#[test]
fn timing_only_refuses_a_read() {
    let outcome = run_on(Npu::default().timing_only(), |core, _| {
        let x = core.scratch::<f32>("x", (1, 8))?;
        core.write(&x, (0, 0), 1.0)?;
        assert_eq!(x.to_string(), "[no data]");
        core.read(&x, (0, 0)).map(drop) // read
    });
    let expected =
        "core 0: `read` on scalar (S) at <read> needs a value, but `timing_only` computes none
        fix: run this kernel with the data";
    assert_reads(outcome, include_str!("scalar.rs"), expected);
}

#[test]
fn a_read_holds_up_what_follows_and_sees_only_what_was_written() {
    let kernel = |column: Option<usize>| {
        run(|core, Pipes { load, .. }| {
            let (x, a1) = (core.buffer(Ub, "x", (1, 16))?, core.buffer(L1, "a1", (1, 8))?);
            load.copy(&[1.0_f32; 8], x.window((0, 0), (1, 8))?)?;
            column.map(|column| core.read(x, (0, column))).transpose()?;
            load.copy(&[1.0_f32; 8], a1)
        })
    };
    assert!(kernel(Some(7)).unwrap().estimated_time() > 2 * kernel(None).unwrap().estimated_time());
    assert!(matches!(fault(kernel(Some(8))).kind, FaultKind::Unwritten { .. }));
}

#[test]
fn a_read_does_not_wait_for_the_cube_core() {
    let outcome = run(|core, Pipes { cube, fix, .. }| {
        let (c0, x) = (core.ring(L0C, "c0", (1, 8), 1)?, core.buffer::<f32, _>(Ub, "x", (1, 8))?);
        fix.store(cube.zeroed::<f32>(c0.next(), (1, 8)).finish(), x, Epilogue::cast())?;
        core.read_all(x).map(drop)
    });
    assert!(
        fault(outcome).to_string().contains("`vector.wait_cross_flag(Cross::CubeToVectors, 10)`")
    );
}

#[test]
fn printing_neither_hides_a_race_nor_causes_one() {
    let lines = Mutex::new(Vec::new());
    let kernel = |core: Core<'_>, prints: bool, races: bool| {
        let Pipes { load, feed, cube, fix, vector, .. } = core.pipes();
        let show = |tile: &dyn std::fmt::Display| {
            prints.then(|| lines.lock().unwrap().push(format!("{tile:.1}")))
        };
        let (bias1, table) =
            (core.ring(L1.nd(), "bias1", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
        let (c0, sums, raw) = (
            core.ring(L0C, "c0", (2, 2), 1)?,
            core.ring(Ub, "sums", (2, 2), 1)?,
            core.buffer(Ub, "raw", (1, 2))?,
        );
        let bias = load.copy(&[1.5_f32, -2.0], bias1.next())?;
        show(&bias);
        let sum = cube.biased(c0.next(), (1, 2), feed.copy(bias, table.next())?).finish();
        let tile: LocalTile<f32> = fix.store(sum, sums.next(), Epilogue::cast())?;
        show(&tile.column(1)?);
        load.copy(&[3.0_f32, 4.0], raw)?;
        show(&raw);
        if races { vector.abs(raw, raw) } else { vector.abs(&tile, &tile) }
    };
    for chip in chips() {
        let run = |prints, races| {
            run_on(Npu::new(chip.clone()).tracing(), |core, _| kernel(core, prints, races))
        };
        assert_eq!(run(true, false).unwrap(), run(false, false).unwrap());
        assert_eq!(fault(run(true, true)), fault(run(false, true)));
    }
    #[cfg(feature = "cpu")]
    Cpu::new().launch([()], |core, _| kernel(core, true, false)).unwrap();
    let lines = lines.into_inner().unwrap();
    assert!(lines.len() >= 12);
    lines
        .chunks(3)
        .for_each(|lines| assert_eq!(lines, ["[[ 1.5, -2.0]]", "[[-2.0]]", "[[3.0, 4.0]]"]));
}
