//! Bad arguments get the same typed error on both devices, and nothing is written.

use tile_algebra::device::{Load, Misuse, Start, Store};
use tile_algebra::kernels::{self, Mask};
use tile_algebra::npu::FaultKind;
use tile_algebra::prelude::*;

use crate::support::*;

#[track_caller]
fn assert_misuse<R: std::fmt::Debug>(result: Result<R, KernelError>, text: &str) {
    let Err(error @ KernelError::Misuse { site, .. }) = &result else {
        panic!("expected a misuse, but got {result:?}")
    };
    assert_eq!(error.to_string().replace(&format!(" at {site}"), ""), text);
    assert_eq!(site.file(), file!());
}

#[track_caller]
fn assert_refused(text: &str, kernel: fn(Core<'_>) -> Result<(), KernelError>) {
    for npu in [false, true] {
        assert_misuse(on_one_core(npu, kernel, |core, kernel| kernel(core)), text);
    }
}

fn data<const RANK: usize>(shape: [usize; RANK]) -> Data<f32, RANK> {
    Data::output(shape, Order::RowMajor)
}

#[test]
fn kernels_check_their_shapes() {
    let (cpu, mut c) = (&mut Cpu::new(), data([2, 4]));
    let (a, b) = (data([2, 3]), data([3, 4]));
    assert_misuse(
        kernels::matmul(cpu, a.view(), a.view(), c.view_mut()),
        "`matmul`: cannot multiply 2×3 by 2×3: the inner sizes differ",
    );
    assert_misuse(
        kernels::matmul(cpu, data([5, 3]).view(), b.view(), c.view_mut()),
        "`matmul`: the output must be 5×4, but is 2×4",
    );
    assert_misuse(
        kernels::matmul_bias(cpu, a.view(), b.view(), &[0.0], c.view_mut()),
        "`matmul_bias`: the length of the bias must be 4, but is 1",
    );
    let flat = Tiling::new(16, 0, 16);
    assert_misuse(
        kernels::matmul_with(cpu, a.view(), b.view(), c.view_mut(), flat),
        "`matmul_with`: the tiling's n must be at least 1, but is 0",
    );
    assert_misuse(
        kernels::softmax(cpu, a.view(), c.view_mut()),
        "`softmax`: the output must be 2×3, but is 2×4",
    );
    assert_misuse(
        kernels::layer_norm(cpu, data([2, 4]).view(), &[1.0; 4], &[], 0.0, c.view_mut()),
        "`layer_norm`: the length of beta must be 4, but is 0",
    );
    assert_eq!(c, data([2, 4]));

    let (q, mut out) = (data([1, 2, 3]), data([1, 2, 3]));
    let attention = kernels::flash_attention(
        cpu,
        q.view(),
        data([1, 2, 4]).view(),
        q.view(),
        Mask::None,
        out.view_mut(),
    );
    assert_misuse(attention, "`flash_attention`: the width of a key must be 3, but is 4");
    assert_eq!(out, q);

    let (x, w, mut y) = (data([1, 2, 3, 3]), data([1, 2, 3, 3]), data([1, 1, 1, 1]));
    let windows = [
        (Img2Col::new((3, 3)).stride((0, 1)), "the stride must be at least 1, but is 0"),
        (
            Img2Col::new((3, 3)).padding((0, 32769), (0, 0)),
            "the padding must be at most 32768, but is 32769",
        ),
        (
            Img2Col::new((3, 3)).dilation((1, 2)),
            "the padded width of the input must be at least 5, but is 3",
        ),
        (Img2Col::new((2, 3)), "the height of the filters must be 2, but is 3"),
    ];
    for (window, text) in windows {
        assert_misuse(
            kernels::conv2d(cpu, x.view(), w.view(), None, window, y.view_mut()),
            &format!("`conv2d`: {text}"),
        );
    }
    assert_eq!(y, data([1, 1, 1, 1]));
}

#[test]
fn an_overflow_names_the_memory_and_both_sizes() {
    let (a, mut c) = (data([256, 256]), data([256, 256]));
    let error = kernels::matmul_with(
        &mut Npu::default(),
        a.view(),
        a.view(),
        c.view_mut(),
        Tiling::new(256, 256, 64),
    )
    .unwrap_err();
    let FaultKind::Overflow { memory, needed, capacity, .. } = error.fault().unwrap().kind else {
        panic!("{error}")
    };
    assert_eq!((memory, needed, capacity), (Memory::L0A, 128 << 10, 64 << 10));
}

#[test]
fn buffers_check_their_operands() {
    assert_refused("`copy`: 1×9 elements do not fit `x`, which has room for 1×8", |core| {
        core.pipes().load.copy(&[0_u8; 9][..], &core.buffer(Ub, "x", (1, 8))?)
    });
    assert_refused(
        "`window`: a window at (0, 9) starts outside the 1×8 elements it is cut from",
        |core| core.buffer::<u8, _>(Ub, "x", (1, 8))?.window((0, 9), (1, 1)).map(drop),
    );
    assert_refused("`batch`: there is no batch 2 among 2", |core| {
        core.buffer::<u8, _>(Ub, "x", (2, 1, 8))?.batch(2).map(drop)
    });
    assert_refused(
        "`buffer`: buffer `x` of 1099511627776×1099511627776 elements exceeds the limit of 1073741824",
        |core| core.buffer::<u8, _>(Ub, "x", (1 << 40, 1 << 40)).map(drop),
    );
    assert_refused("`add`: vector operands must broadcast, but are 2×8 and 3×8", |core| {
        let (a, b) = (core.scratch::<f32>("a", (2, 8))?, core.scratch("b", (3, 8))?);
        core.pipes().vector.add(&a, &b, &b)
    });
    assert_refused("`mma_into`: the right operand must be 8×4, but is 9×4", |core| {
        let (a, b) =
            (core.buffer::<f32, _>(L0A, "a", (4, 8))?, core.buffer::<f32, _>(L0B, "b", (9, 4))?);
        core.pipes().cube.mma_into(&a, &b, &core.buffer(L0C, "c", (4, 4))?, Start::Zero)
    });
    assert_refused("`column`: there is no column 8 among 8", |core| {
        core.buffer::<u8, _>(Ub, "x", (1, 8))?.window((0, 0), (1, 8))?.column(8).map(drop)
    });
    assert_refused(
        "`img2col`: img2col needs a whole feature map that is not empty, but `x` holds none",
        |core| {
            let (map, unfolded) =
                (core.buffer::<f32, _>(L1.nc1hwc0(), "x", (4, 8))?, core.buffer(L0A, "a", (4, 8))?);
            core.pipes().feed.img2col(&map, Img2Col::new((1, 1)), (0, 0), (4, 8), &unfolded)
        },
    );
}

#[test]
fn one_tile_more_than_a_ring_is_deep() {
    assert_refused(
        "`next`: all 2 buffers of ring `x` are in use: drop a tile first, or make the ring deeper",
        |core| {
            let ring = core.ring::<u8, _, Load, Store>(Ub, "x", (1, 8), 2)?;
            let _held = [ring.next(), ring.next()];
            core.pipes().load.copy(&[0][..], ring.next()).map(drop)
        },
    );
}

#[test]
fn a_dropped_error_still_ends_the_launch_and_stops_later_writes() {
    for npu in [false, true] {
        let mut out = data([1, 2]);
        let result = on_one_core(npu, out.view_mut(), |core, mut out| {
            let (Pipes { vector, store, .. }, ring) =
                (core.pipes(), core.ring(Ub, "x", (1, 3), 2)?);
            let (wide, fitting) = (
                vector.broadcast(0.0, (1, 3), ring.next())?,
                vector.broadcast(0.0, (1, 2), ring.next())?,
            );
            assert!(store.copy(wide, out.view_mut()).is_err() && store.copy(fitting, out).is_err());
            Ok(())
        });
        assert_misuse(result, "`copy`: the target must be 1×3, but is 1×2");
        assert_eq!(out, data([1, 2]));
    }
}

#[test]
fn vector_cores_have_only_ub() {
    let result =
        Cpu::new().launch_vector([()], |core, _| core.buffer::<f32, _>(L1, "x", (1, 1)).map(drop));
    assert!(matches!(
        result,
        Err(KernelError::Misuse { misuse: Misuse::NotOnVectorCore { memory: Memory::L1, .. }, .. })
    ));
}
