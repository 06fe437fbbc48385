//! Kernels whose times Huawei has published, as described in the best-practice examples of its `asc-devkit`.

use tile_algebra::kernels;
use tile_algebra::npu::Profile;
use tile_algebra::prelude::*;

pub const SIDE: usize = 8192;

pub type Outcome = Result<Profile, KernelError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    A2,
    Pr950,
}

impl Part {
    /// The published kernels also use the 8 KiB of UB that the compiler reserves by default.
    fn npu(self, vector_cores: Option<usize>) -> Npu {
        let (chip, ub) = match self {
            Self::A2 => (Chip::ascend_2201(), 192 << 10),
            Self::Pr950 => (Chip::ascend_3510(), 256 << 10),
        };
        let cores = vector_cores.unwrap_or(chip.vector_cores());
        let overhead = chip.launch_overhead() * cores as u32 / chip.vector_cores() as u32;
        let chip =
            chip.builder().capacity(Memory::Ub, ub).vector_cores(cores).launch_overhead(overhead);
        Npu::new(chip.build().expect("the settings are in range")).timing_only()
    }
}

/// Zeros that the system maps only if they are touched, which a timing-only launch never does.
fn zeros<T: bytemuck::Zeroable>(count: usize) -> Vec<T> {
    bytemuck::zeroed_vec(count)
}

/// The block of the output that one core computes.
pub fn block(part: Part) -> (usize, usize) {
    if part == Part::A2 { (2048, 1536) } else { (2048, 1024) }
}

fn tiling(part: Part, k: usize, tiles_per_load: usize) -> Tiling {
    let mut tiling = Tiling::new(if part == Part::A2 { 128 } else { 256 }, 256, k);
    tiling.l1_k = tiles_per_load * k;
    tiling.block_tiles = (block(part).0 / tiling.m, block(part).1 / tiling.n);
    tiling
}

/// An `m × n` part of the 8192³ product of `f16`.
pub fn matmul(part: Part, (m, n): (usize, usize)) -> Outcome {
    let (a, b, mut c) = (zeros::<f16>(m * SIDE), zeros::<f16>(SIDE * n), zeros::<f16>(m * n));
    let (a, b) = (View::new(&a, row_major((m, SIDE)))?, View::new(&b, row_major((SIDE, n)))?);
    let c = ViewMut::new(&mut c, row_major((m, n)))?;
    kernels::matmul_with(&mut part.npu(None), a, b, c, tiling(part, 64, 4))
}

/// An `m × n` part of the 8192³ product of block-scaled fp4 into `bf16`, on the 950PR.
#[cfg(feature = "fp8")]
pub fn scaled_matmul((m, n): (usize, usize)) -> Outcome {
    use tile_algebra::microfloat::f8e8m0fnu;
    use tile_algebra::tensor::PackedView;

    const TILE: usize = 256;
    const SLAB: usize = 2 * TILE;
    const GROUP: usize = 32;
    let (a, b, mut c) =
        (zeros::<u8>(m * SIDE / 2), zeros::<u8>(SIDE * n / 2), zeros::<bf16>(m * n));
    let (sa, sb) = (zeros::<f8e8m0fnu>(m * SIDE / GROUP), zeros::<f8e8m0fnu>(SIDE / GROUP * n));
    let a = PackedView::new(&a, row_major((m, SIDE)))?;
    let b = PackedView::new(&b, col_major((SIDE, n)))?;
    // The scales of a slab are stored together.
    let sa = View::new(&sa, row_major((m / TILE, SIDE / SLAB, TILE, SLAB / GROUP)))?;
    let sb = View::new(&sb, row_major((n / TILE, SIDE / SLAB, SLAB / GROUP, TILE)))?;
    let (down, across) = tiling(Part::Pr950, TILE, 2).block_tiles;
    let mut tiles: Vec<_> =
        ViewMut::new(&mut c, row_major((m, n)))?.tiles_mut((TILE, TILE)).into_iter().collect();
    tiles.sort_by_key(|&((i, j), _)| (i / down, j / across));
    let mut tiles = tiles.into_iter();
    let blocks = (0..tiles.len() / (down * across))
        .map(|_| tiles.by_ref().take(down * across).collect::<Vec<_>>());

    Part::Pr950.npu(None).launch(blocks, |core, blocks| {
        let (Pipes { load, feed, cube, fix, .. }, groups) = (core.pipes(), TILE / GROUP);
        let (a1, a0) =
            (core.ring(L1, "a1", (TILE, SLAB), 2)?, core.ring(L0A, "a0", (TILE, TILE), 2)?);
        let (b1, b0) =
            (core.ring(L1.zn(), "b1", (SLAB, TILE), 2)?, core.ring(L0B, "b0", (TILE, TILE), 2)?);
        // A pair of pipes has six flag ids, too few for four double-buffered rings, so these ride on the operands' flags.
        let sa1 = [
            core.buffer(L1.zz(), "sa1", (TILE, 2 * groups))?,
            core.buffer(L1.zz(), "sa1", (TILE, 2 * groups))?,
        ];
        let sb1 = [
            core.buffer(L1.nn(), "sb1", (2 * groups, TILE))?,
            core.buffer(L1.nn(), "sb1", (2 * groups, TILE))?,
        ];
        let sa0 = [
            core.buffer(L0ScaleA, "sa0", (TILE, groups))?,
            core.buffer(L0ScaleA, "sa0", (TILE, groups))?,
        ];
        let sb0 = [
            core.buffer(L0ScaleB, "sb0", (groups, TILE))?,
            core.buffer(L0ScaleB, "sb0", (groups, TILE))?,
        ];
        let c0 = core.ring(L0C, "c0", (TILE, TILE), 1)?;
        for ((i, j), out) in blocks.flatten() {
            let mut sum = cube.zeroed(c0.next(), (TILE, TILE));
            for slab in 0..SIDE / SLAB {
                let (sa1, sb1) = (&sa1[slab % 2], &sb1[slab % 2]);
                let a =
                    load.copy(a.view().slice((i * TILE, slab * SLAB), (TILE, SLAB)), a1.next())?;
                load.copy(sa.fix((i, slab, .., ..)), sa1)?;
                load.copy(sb.fix((j, slab, .., ..)), sb1)?;
                let b =
                    load.copy(b.view().slice((slab * SLAB, j * TILE), (SLAB, TILE)), b1.next())?;
                for half in 0..2 {
                    let rhs = feed.copy(b.window((half * TILE, 0), (TILE, TILE))?, b0.next())?;
                    feed.copy(sa1.window((0, half * groups), (TILE, groups))?, &sa0[half])?;
                    feed.copy(sb1.window((half * groups, 0), (groups, TILE))?, &sb0[half])?;
                    let lhs = feed.copy(a.window((0, half * TILE), (TILE, TILE))?, a0.next())?;
                    cube.mma_scaled(&mut sum, lhs, &sa0[half], rhs, &sb0[half])?;
                }
            }
            fix.store(sum.finish(), out, Epilogue::cast())?;
        }
        Ok(())
    })
}

/// Loads a 12288 × 12288 matrix of `f16` into UB, on all vector cores.
pub fn load(part: Part, tile: (usize, usize)) -> Outcome {
    let (side, mut npu) = (12288, part.npu(None));
    let (x, cores) = (zeros::<f16>(side * side), npu.chip().vector_cores());
    let bands = View::new(&x, row_major((side, side)))?.tiles((side / cores, side));
    npu.launch_vector(bands, |core, bands| {
        let buffer = core.buffer(Ub, "x", tile)?;
        let mut tiles = bands.flat_map(|(_, band)| band.tiles(tile));
        tiles.try_for_each(|(_, tile)| core.pipes().load.copy(tile, &buffer))
    })
}

/// How the sum of two 8192 × 8192 matrices of `f16` is cut up.
#[derive(Clone, Copy, Debug)]
pub struct Add {
    pub cores: Option<usize>,
    pub chunk: usize,
    pub depth: usize,
    pub inputs: CacheHint,
}

pub fn add(part: Part, Add { cores, chunk, depth, inputs }: Add) -> Outcome {
    let (layout, chunk) = (row_major((1, SIDE * SIDE)), (1, chunk));
    let (x, y, mut z) =
        (zeros::<f16>(SIDE * SIDE), zeros::<f16>(SIDE * SIDE), zeros::<f16>(SIDE * SIDE));
    let x = View::new(&x, layout)?.with_cache_hint(inputs).tiles(chunk);
    let y = View::new(&y, layout)?.with_cache_hint(inputs).tiles(chunk);
    part.npu(cores).launch_vector(ViewMut::new(&mut z, layout)?.tiles_mut(chunk), |core, chunks| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (left, right) = (core.ring(Ub, "x", chunk, depth)?, core.ring(Ub, "y", chunk, depth)?);
        let sums = core.ring(Ub, "z", chunk, depth)?;
        for (at, out) in chunks {
            let (x, y) =
                (load.copy(x.tile(at), left.next())?, load.copy(y.tile(at), right.next())?);
            store.copy(vector.add(x, y, sums.next())?, out)?;
        }
        Ok(())
    })
}

/// The all-core additions and their published totals in µs.
pub fn all_core_adds(part: Part) -> [(&'static str, Add, f64); 3] {
    let (chunk, totals) = match part {
        Part::A2 => (16384, [306.6, 264.0, 187.7]),
        Part::Pr950 => (21760, [310.5, 247.7, 182.0]),
    };
    let single = Add { cores: None, chunk: 4096, depth: 1, inputs: CacheHint::Normal };
    let double = Add { chunk, depth: 2, ..single };
    [
        ("add, chunks of 4096", single, totals[0]),
        ("add, double-buffered", double, totals[1]),
        ("add, inputs bypass L2", Add { inputs: CacheHint::Disable, ..double }, totals[2]),
    ]
}
