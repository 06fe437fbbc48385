//! Random programs over 16 × 16 buffers of `f32`, and how they run on the simulator.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use tile_algebra::device::{PipeId, Start};
use tile_algebra::npu::{Fault, Npu};
use tile_algebra::prelude::*;

use crate::support::{fault, matrix};

pub type Pair = (usize, usize);

/// A corner in one of the two UB buffers.
pub type Corner = (usize, Pair);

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
    /// From one UB buffer to the other.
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
    Set(PipeId, PipeId, usize),
    Wait(PipeId, PipeId, usize),
    Barrier(Option<PipeId>),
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
        (Fix, Vector),
        (Fix, Store),
        (Fix, Load),
    ];
    let flag = (prop::sample::select(pairs), any::<bool>(), 0..2_usize)
        .prop_map(|((a, b), back, id)| if back { (b, a, id) } else { (a, b, id) });
    let extent = (1..4_usize, prop::sample::select(vec![3_usize, 8, 8]));
    let corner = (0..2_usize, (0..3_usize, (0..2_usize).prop_map(|block| 8 * block)));
    let operands = (corner, (0..6_usize, 0..9_usize), extent, any::<bool>());
    let pipe = prop::option::weighted(0.7, prop::sample::select(PipeId::ALL));
    (0..24, operands, flag, pipe).prop_map(
        |(choice, (corner, global, extent, option), (from, to, id), pipe)| {
            let (stage, square) =
                (Op::Stage { from: global, extent: (8, extent.1) }, (extent.1, extent.1));
            let (left, right) = (Op::FeedLeft { extent }, Op::FeedRight { extent: square });
            let (mma, all) =
                (Op::Mma { extent, depth: extent.1, accumulates: option }, Op::Barrier(None));
            match choice {
                0..3 => vec![Op::Load { from: global, to: corner, extent }],
                3..7 => vec![Op::Store { from: corner, to: global, extent, adds: option }],
                7..9 => {
                    vec![Op::Abs { from: corner, to: (global.0, 8 * usize::from(option)), extent }]
                }
                9 => vec![Op::Stage { from: global, extent }],
                10 => vec![if option { left } else { right }],
                11 => vec![mma],
                12 => vec![stage, all, left, right, all, mma],
                13 => vec![Op::FixToUb { to: corner, extent }],
                14 => vec![Op::FixToGlobal { to: global, extent, adds: option }],
                15 => vec![Op::Set(from, to, id)],
                16 => vec![Op::Wait(from, to, id)],
                17 => vec![Op::Barrier(pipe)],
                _ => vec![Op::Set(from, to, id), Op::Wait(from, to, id)],
            }
        },
    )
}

/// Evaluates `$body` with the handle of a pipe that is known only at run time.
macro_rules! with_pipe {
    ($pipes:ident, $id:expr, |$pipe:ident| $body:expr) => {
        with_pipe!(@ $pipes, $id, $pipe, $body, load Load, feed Feed, cube Cube, fix Fix, vector Vector, store Store)
    };
    (@ $pipes:ident, $id:expr, $pipe:ident, $body:expr, $($field:ident $name:ident),*) => {
        match $id {
            $(PipeId::$name => {
                let $pipe = $pipes.$field;
                $body
            })*
            _ => unreachable!(),
        }
    };
}

/// Runs a core's program. The two expressions give a window of global memory to read and to write.
macro_rules! interpret {
    ($core:ident, $program:expr, $issued:ident, |$at:ident, $size:ident, $adds:pat_param| $source:expr, $target:expr) => {{
        let (pipes @ Pipes { load, feed, cube, fix, vector, store, .. }, shape) =
            ($core.pipes(), (16, 16));
        let ub = [$core.buffer::<f32, _>(Ub, "ub0", shape)?, $core.buffer(Ub, "ub1", shape)?];
        let (l1, c0) = ($core.buffer(L1, "l1", shape)?, $core.buffer(L0C, "c0", shape)?);
        let (a0, b0) = ($core.buffer(L0A, "a0", shape)?, $core.buffer(L0B, "b0", shape)?);
        let zero = (0, 0);
        for &op in $program {
            $issued.fetch_add(1, Ordering::Relaxed);
            match op {
                Op::Load { from: $at, to, extent: $size } => {
                    load.copy($source, ub[to.0].window(to.1, $size)?)
                }
                Op::Store { from, to: $at, extent: $size, adds: $adds } => {
                    store.copy(ub[from.0].window(from.1, $size)?, $target)
                }
                Op::Abs { from, to, extent } => vector
                    .abs(ub[from.0].window(from.1, extent)?, ub[1 - from.0].window(to, extent)?),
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
                Op::FixToUb { to, extent } => fix.store(
                    c0.window(zero, extent)?,
                    ub[to.0].window(to.1, extent)?,
                    Epilogue::cast(),
                ),
                Op::FixToGlobal { to: $at, extent: $size, adds: $adds } => {
                    fix.store(c0.window(zero, $size)?, $target, Epilogue::cast())
                }
                Op::Set(from, to, id) => {
                    with_pipe!(pipes, from, |pipe| with_pipe!(pipes, to, |to| pipe
                        .set_flag(to, id)))
                }
                Op::Wait(from, to, id) => {
                    with_pipe!(pipes, to, |pipe| with_pipe!(pipes, from, |from| pipe
                        .wait_flag(from, id)))
                }
                Op::Barrier(Some(id)) => with_pipe!(pipes, id, |pipe| pipe.barrier()),
                Op::Barrier(None) => $core.barrier(),
            }?;
        }
        Ok(())
    }};
}

/// Returns the fault, if any, and the number of instructions that were issued.
///
/// The simulator tracks a shared output and an exclusive one in different ways, so a program that can use the latter does.
pub fn simulate(programs: &[Vec<Op>]) -> (Option<Fault>, usize) {
    let (mut global, issued) = (matrix::<f32>(16, 16), AtomicUsize::new(0));
    let adds =
        |op: &Op| matches!(op, Op::Store { adds: true, .. } | Op::FixToGlobal { adds: true, .. });
    let outcome = if programs.len() == 1 && !programs[0].iter().any(adds) {
        Npu::default().launch([global.view_mut()], |core, mut views| {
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
        Npu::default().launch_shared(programs, global.view_mut(), |core, mut programs, global| {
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
