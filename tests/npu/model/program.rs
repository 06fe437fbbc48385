//! Random programs over 16 × 16 buffers of `f32`, and how they run on the simulator.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use tile_algebra::device::{Cross, PipeId, Start};
use tile_algebra::npu::{Chip, Fault, Npu};
use tile_algebra::prelude::*;

use crate::support::{fault, matrix};

pub type Pair = (usize, usize);

/// A corner in one of four UB buffers. Vector core `h` has `2h` and `2h + 1`.
pub type Corner = (usize, Pair);

/// An event flag: the vector core whose pipes name it, the two pipes, and the id.
pub type Event = (usize, PipeId, PipeId, usize);

/// A cross-core flag and its id, a pipe, and the vector core whose pipe it is, if not both.
pub type Count = (Cross, usize, PipeId, Option<usize>);

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Load {
        from: Pair,
        to: Corner,
        extent: Pair,
    },
    Store {
        from: Corner,
        to: Pair,
        extent: Pair,
        adds: bool,
    },
    /// From one buffer of a vector core to its other.
    Abs {
        from: Corner,
        to: Pair,
        extent: Pair,
    },
    Stage {
        from: Pair,
        extent: Pair,
    },
    FeedLeft {
        extent: Pair,
    },
    FeedRight {
        extent: Pair,
    },
    Mma {
        extent: Pair,
        depth: usize,
        accumulates: bool,
    },
    FixToUb {
        to: Corner,
        extent: Pair,
    },
    FixToGlobal {
        to: Pair,
        extent: Pair,
        adds: bool,
    },
    /// Writes and frees a scratch tile, where a vector core's second buffer is going to be.
    Borrow(usize),
    /// Makes that buffer.
    Make(usize),
    Set(Event),
    Wait(Event),
    CrossSet(Count),
    CrossWait(Count),
    Barrier(Option<usize>, Option<PipeId>),
    Meet(Meeting),
}

/// How all the cores meet.
#[derive(Clone, Copy, Debug)]
pub enum Meeting {
    Barrier,
    /// A set on one pipe, and a wait on another.
    Flag(Cross, PipeId, PipeId),
}

const CUBE_PIPES: [PipeId; 4] = [PipeId::Load, PipeId::Feed, PipeId::Cube, PipeId::Fix];
const VECTOR_PIPES: [PipeId; 3] = [PipeId::Load, PipeId::Vector, PipeId::Store];

pub fn meeting() -> impl Strategy<Value = Meeting> {
    (0..3, 0..12_usize, 0..12_usize).prop_map(|(choice, from, to)| match choice {
        0 => Meeting::Barrier,
        1 => Meeting::Flag(Cross::AllCubes, CUBE_PIPES[from % 4], CUBE_PIPES[to % 4]),
        _ => Meeting::Flag(Cross::AllVectors, VECTOR_PIPES[from % 3], VECTOR_PIPES[to % 3]),
    })
}

/// A set of a cross-core flag, and a wait for it.
fn cross() -> impl Strategy<Value = [Count; 2]> {
    let only = || prop::option::weighted(0.1, 0..2_usize);
    (0..7, 0..2_usize, 0..12_usize, 0..12_usize, only(), only()).prop_map(
        |(choice, half, from, to, setter, waiter)| {
            let (cube, vector) =
                (|pick: usize| CUBE_PIPES[pick % 4], |pick: usize| VECTOR_PIPES[pick % 3]);
            let (route, id, from, to, setter, waiter) = match choice {
                0 | 1 => (Cross::CubeToVectors, half, cube(from), vector(to), None, waiter),
                2 | 3 => (Cross::VectorsToCube, half, vector(from), cube(to), setter, None),
                4 => (Cross::BetweenVectors, 2, vector(from), vector(to), setter, waiter),
                5 => (Cross::CubeToVector(half), 0, cube(from), vector(to), None, None),
                _ => (Cross::VectorToCube(half), 0, vector(from), cube(to), None, None),
            };
            [(route, id, from, setter), (route, id, to, waiter)]
        },
    )
}

/// One instruction, a set with its wait, or a pass through the cube.
pub fn ops() -> impl Strategy<Value = Vec<Op>> {
    use PipeId::{Cube, Feed, Fix, Load, Store, Vector};
    let pairs = vec![
        (Load, Vector),
        (Vector, Store),
        (Load, Store),
        (Load, Feed),
        (Feed, Cube),
        (Cube, Fix),
        (Fix, Load),
    ];
    let flag = (prop::sample::select(pairs), any::<bool>(), 0..2_usize)
        .prop_map(|((a, b), back, id)| if back { (b, a, id) } else { (a, b, id) });
    let extent = (1..4_usize, prop::sample::select(vec![3_usize, 8, 8]));
    let corner = (0..4_usize, (0..3_usize, (0..2_usize).prop_map(|block| 8 * block)));
    let operands = (corner, (0..6_usize, 0..9_usize), extent, any::<bool>());
    let pipe = prop::option::weighted(
        0.6,
        prop::sample::select(vec![Load, Feed, Cube, Fix, Vector, Store]),
    );
    (0..100, operands, flag, cross(), pipe).prop_map(
        |(choice, (corner, global, extent, option), (from, to, id), [set, wait], pipe)| {
            let (stage, square) =
                (Op::Stage { from: global, extent: (8, extent.1) }, (extent.1, extent.1));
            let (left, right) = (Op::FeedLeft { extent }, Op::FeedRight { extent: square });
            let (mma, all) =
                (Op::Mma { extent, depth: extent.1, accumulates: option }, Op::Barrier(None, None));
            let (half, fix_to_ub) = (corner.0 / 2, Op::FixToUb { to: corner, extent });
            let on_cube = [from, to].iter().any(|pipe| !VECTOR_PIPES.contains(pipe));
            let event = (if on_cube { 0 } else { half }, from, to, id);
            match choice {
                0..12 => vec![Op::Load { from: global, to: corner, extent }],
                // No load reaches these rows, so only writes meet there.
                12..15 => vec![
                    Op::Load { from: global, to: corner, extent },
                    Op::Barrier(Some(half), None),
                    Op::Store { from: corner, to: (12, global.1), extent, adds: option },
                    Op::Store { from: corner, to: (13, 0), extent, adds: false },
                ],
                15..26 => vec![Op::Store { from: corner, to: global, extent, adds: option }],
                26..33 => {
                    vec![Op::Abs { from: corner, to: (global.0, 8 * usize::from(option)), extent }]
                }
                33..36 => vec![Op::Stage { from: global, extent }],
                36..39 => vec![if option { left } else { right }],
                39..42 => vec![mma],
                42..45 => vec![stage, all, left, right, all, mma],
                45..48 => vec![Op::Borrow(half), stage, all, left, right, all, mma, all, fix_to_ub],
                48..51 => vec![fix_to_ub],
                51..55 => vec![Op::FixToGlobal { to: global, extent, adds: option }],
                55..57 => vec![Op::Set(event)],
                57..59 => vec![Op::Wait(event)],
                59..64 => vec![Op::Barrier(option.then_some(half), pipe)],
                64..66 => vec![Op::CrossSet(set)],
                66..68 => vec![Op::CrossWait(wait)],
                68 if id == 0 && option => vec![Op::CrossSet(set); 16],
                68..82 => vec![Op::CrossSet(set), Op::CrossWait(wait)],
                _ => vec![Op::Set(event), Op::Wait(event)],
            }
        },
    )
}

/// Evaluates `$body` with the handle of a pipe that is known only at run time.
macro_rules! with_pipe {
    ($pipes:expr, $id:expr, |$pipe:ident| $body:expr) => {
        with_pipe!(@ $pipes, $id, $pipe, $body, load Load, feed Feed, cube Cube, fix Fix, vector Vector, store Store)
    };
    (@ $pipes:expr, $id:expr, $pipe:ident, $body:expr, $($field:ident $name:ident),*) => {
        match $id {
            $(PipeId::$name => {
                let $pipe = $pipes.$field;
                $body
            })*
            _ => unreachable!(),
        }
    };
}

fn sync(core: Core<'_>, op: Op) -> Result<(), KernelError> {
    let halves = core.vector_cores()?;
    let handle = |half: Option<usize>| half.map_or(core, |half| halves[half]);
    match op {
        Op::Set((half, from, to, id)) => {
            let pipes = halves[half].pipes();
            with_pipe!(pipes, from, |pipe| with_pipe!(pipes, to, |to| pipe.set_flag(to, id)))
        }
        Op::Wait((half, from, to, id)) => {
            let pipes = halves[half].pipes();
            with_pipe!(pipes, to, |pipe| with_pipe!(pipes, from, |from| pipe.wait_flag(from, id)))
        }
        Op::CrossSet((route, id, pipe, half)) => {
            with_pipe!(handle(half).pipes(), pipe, |pipe| pipe.set_cross_flag(route, id))
        }
        Op::CrossWait((route, id, pipe, half)) => {
            with_pipe!(handle(half).pipes(), pipe, |pipe| pipe.wait_cross_flag(route, id))
        }
        Op::Barrier(half, Some(pipe)) => {
            with_pipe!(handle(half).pipes(), pipe, |pipe| pipe.barrier())
        }
        Op::Barrier(half, None) => handle(half).barrier(),
        Op::Meet(Meeting::Barrier) => core.all_core_barrier(),
        Op::Meet(Meeting::Flag(route, from, to)) => {
            sync(core, Op::CrossSet((route, 9, from, None)))?;
            sync(core, Op::CrossWait((route, 9, to, None)))
        }
        _ => unreachable!(),
    }
}

/// Runs a core's program. The two expressions give a window of global memory to read and to write.
macro_rules! interpret {
    ($core:ident, $program:expr, $issued:ident, |$at:ident, $size:ident, $adds:pat_param| $source:expr, $target:expr) => {{
        let Pipes { load, feed, cube, fix, vector, store, .. } = $core.pipes();
        let (halves, shape, zero) = ($core.vector_cores()?, (16, 16), (0, 0));
        let make = |index: usize| {
            halves[index / 2].buffer::<f32, _>(Ub, super::naive::NAMES[index], shape)
        };
        let mut ub = [Some(make(0)?), None, Some(make(2)?), None];
        let (l1, c0) = ($core.buffer(L1, "l1", shape)?, $core.buffer(L0C, "c0", shape)?);
        let (a0, b0) = ($core.buffer(L0A, "a0", shape)?, $core.buffer(L0B, "b0", shape)?);
        for &op in $program {
            $issued.fetch_add(1, Ordering::Relaxed);
            let window =
                move |(index, origin): Corner, extent| ub[index].unwrap().window(origin, extent);
            match op {
                Op::Load { from: $at, to, extent: $size } => load.copy($source, window(to, $size)?),
                Op::Store { from, to: $at, extent: $size, adds: $adds } => {
                    store.copy(window(from, $size)?, $target)
                }
                Op::Abs { from, to, extent } => {
                    vector.abs(window(from, extent)?, window((from.0 ^ 1, to), extent)?)
                }
                Op::Stage { from: $at, extent: $size } => load.copy($source, &l1),
                Op::FeedLeft { extent } => feed.copy(l1.window(zero, extent)?, &a0),
                Op::FeedRight { extent } => feed.copy(l1.window(zero, extent)?, &b0),
                Op::Mma { extent: (m, n), depth, accumulates } => {
                    let start = if accumulates { Start::Accumulate } else { Start::Zero };
                    cube.mma_into(
                        a0.window(zero, (m, depth))?,
                        b0.window(zero, (depth, n))?,
                        &c0,
                        start,
                    )
                }
                Op::FixToUb { to, extent } => {
                    fix.store(c0.window(zero, extent)?, window(to, extent)?, Epilogue::cast())
                }
                Op::FixToGlobal { to: $at, extent: $size, adds: $adds } => {
                    fix.store(c0.window(zero, $size)?, $target, Epilogue::cast())
                }
                Op::Borrow(half) => {
                    vector.broadcast(0.0_f32, (2, 16), &halves[half].scratch("borrowed", shape)?)
                }
                Op::Make(half) => make(2 * half + 1).map(|buffer| ub[2 * half + 1] = Some(buffer)),
                _ => sync($core, op),
            }?;
        }
        Ok(())
    }};
}

/// Returns the fault, if any, and the number of instructions that were issued.
///
/// The simulator tracks a shared output and an exclusive one in different ways, so a program that can use the latter does.
pub fn simulate(chip: Chip, programs: &[Vec<Op>]) -> (Option<Fault>, usize) {
    let (mut global, issued) = (matrix::<f32>(16, 16), AtomicUsize::new(0));
    let adds =
        |op: &Op| matches!(op, Op::Store { adds: true, .. } | Op::FixToGlobal { adds: true, .. });
    let outcome = if programs.len() == 1 && !programs[0].iter().any(adds) {
        Npu::new(chip).launch([global.view_mut()], |core, mut views| {
            let mut global = views.next().unwrap();
            interpret!(
                core,
                &programs[0],
                issued,
                |at, size, _| global.view().slice(at, size),
                global.view_mut().slice(at, size)
            )
        })
    } else {
        Npu::new(chip).launch_shared(programs, global.view_mut(), |core, mut programs, global| {
            interpret!(
                core,
                programs.next().unwrap(),
                issued,
                |at, size, adds| global.window(at, size)?,
                {
                    let window = global.window(at, size)?;
                    if adds { window.adding() } else { window }
                }
            )
        })
    };
    (outcome.is_err().then(|| fault(outcome)), issued.into_inner())
}
