//! The GPU as a [`Block`], and the kernels' entry points.

use core::arch::{asm, nvptx};
use core::hint::assert_unchecked;
use core::mem::transmute;
use core::ops::{Index, IndexMut};

use tile_algebra::prelude::*;

use crate::{Block, matmul, raw, transpose};

/// The calling thread, in a block of `THREADS` threads along x.
struct Gpu<const THREADS: usize>(usize);

impl<const THREADS: usize> Gpu<THREADS> {
    /// # Safety
    /// The kernel was launched with such blocks.
    #[inline(always)]
    unsafe fn new() -> Self {
        // SAFETY: the register always exists.
        Self(unsafe { nvptx::_thread_idx_x() } as usize % THREADS)
    }
}

/// The calling thread's own value, whatever the index.
struct Own<T>(T);

impl<T> Index<usize> for Own<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, _: usize) -> &T {
        &self.0
    }
}

impl<T> IndexMut<usize> for Own<T> {
    #[inline(always)]
    fn index_mut(&mut self, _: usize) -> &mut T {
        &mut self.0
    }
}

impl<const THREADS: usize> Block<THREADS> for Gpu<THREADS> {
    type Registers<T> = Own<T>;

    #[inline(always)]
    fn position(&self) -> (usize, usize) {
        // SAFETY: the registers always exist.
        unsafe { (nvptx::_block_idx_x() as usize, nvptx::_block_idx_y() as usize) }
    }

    #[inline(always)]
    fn threads(&self) -> impl Iterator<Item = usize> {
        core::iter::once(self.0)
    }

    #[inline(always)]
    fn registers<T>(&self, mut value: impl FnMut(usize) -> T) -> Own<T> {
        Own(value(self.0))
    }

    #[inline(always)]
    fn sync(&self) {
        // SAFETY: the bodies branch on a thread only between two barriers, so all threads reach each.
        unsafe { nvptx::_syncthreads() }
    }

    #[inline(always)]
    unsafe fn ldmatrix(&self, row: impl Fn(usize) -> *const f16) -> Own<[f16; 8]> {
        let mut d = [0_u32; 4];
        // SAFETY: the caller vouches for the row, and any bits are an `f16`.
        unsafe {
            asm!(
                "{{ .reg .u64 row; cvta.to.shared.u64 row, {4};",
                "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{{0}, {1}, {2}, {3}}}, [row]; }}",
                out(reg32) d[0], out(reg32) d[1], out(reg32) d[2], out(reg32) d[3], in(reg64) row(self.0),
                options(nostack, readonly),
            );
            Own(transmute::<[u32; 4], [f16; 8]>(d))
        }
    }

    #[inline(always)]
    fn mma(&self, operands: impl Fn(usize) -> ([f16; 8], [f16; 4], [f32; 4])) -> Own<[f32; 4]> {
        let (a, b, mut c) = operands(self.0);
        // SAFETY: any bits are a `u32`, and the instruction touches only registers.
        unsafe {
            let (a, b) = (transmute::<[f16; 8], [u32; 4]>(a), transmute::<[f16; 4], [u32; 2]>(b));
            asm!(
                "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
                "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                inout(reg32) c[0], inout(reg32) c[1], inout(reg32) c[2], inout(reg32) c[3],
                in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
                options(nostack, nomem),
            );
        }
        Own(c)
    }
}

unsafe extern "unadjusted" {
    /// Rust's pointers have no address space. Told this, LLVM uses the instructions for shared memory.
    #[link_name = "llvm.nvvm.isspacep.shared"]
    safe fn is_shared(address: *const u8) -> bool;
}

/// Declares shared memory for `COUNT` elements, aligned to 16 bytes. Each call site gets its own.
#[inline(always)]
fn shared<T, const COUNT: usize>() -> *mut T {
    let address: *mut T;
    // SAFETY: it only takes an address, which is aligned as declared.
    unsafe {
        asm!(
            "{{ .shared .align 16 .b8 memory[{bytes}]; cvta.shared.u64 {address}, memory; }}",
            bytes = const COUNT * size_of::<T>(), address = out(reg64) address, options(nostack, nomem),
        );
        assert_unchecked(address.addr().is_multiple_of(16));
        assert_unchecked(is_shared(address.cast()));
    }
    address
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it ends the kernel with an error.
    unsafe { nvptx::trap() }
}

/// A row-major matrix.
///
/// # Safety
/// The sizes are those of a matrix that exists.
#[inline(always)]
unsafe fn matrix(rows: usize, columns: usize) -> Layout!((?, ?):(?, 1)) {
    // SAFETY: such a matrix is no larger than memory.
    unsafe { Layout::new_unchecked((rows, columns), (columns as isize, ints!(1))) }
}

// The host launches each kernel with its `THREADS`, a block for each tile, and separate row-major matrices of the
// given sizes. Every thread holds a mutable view of the result and of shared memory, which is a pointer and no
// reference, and between two barriers no thread touches an element that another writes.

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn transpose(
    source: *const f32,
    target: *mut f32,
    rows: usize,
    columns: usize,
) {
    // SAFETY: see above.
    unsafe {
        let source = View::from_ptr(source, matrix(rows, columns));
        let target = ViewMut::from_ptr(target, matrix(columns, rows));
        transpose::transpose(
            &Gpu::new(),
            source,
            target,
            ViewMut::from_ptr(shared::<_, 1024>(), transpose::SHARED),
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn transpose_raw(
    source: *const f32,
    target: *mut f32,
    rows: usize,
    columns: usize,
) {
    // SAFETY: see above.
    unsafe { raw::transpose(&Gpu::new(), (source, target, shared::<_, 1024>()), (rows, columns)) }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn transpose_static(source: *const f32, target: *mut f32) {
    // SAFETY: see above.
    unsafe {
        let source = View::from_ptr(source, layout!((1024, 512):(512, 1)));
        let target = ViewMut::from_ptr(target, layout!((512, 1024):(1024, 1)));
        transpose::transpose(
            &Gpu::new(),
            source,
            target,
            ViewMut::from_ptr(shared::<_, 1024>(), transpose::SHARED),
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn transpose_static_raw(source: *const f32, target: *mut f32) {
    // SAFETY: see above.
    unsafe { raw::transpose(&Gpu::new(), (source, target, shared::<_, 1024>()), (1024, 512)) }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn matmul(
    a: *const f16,
    b: *const f16,
    c: *mut f32,
    m: usize,
    n: usize,
    k: usize,
) {
    // SAFETY: see above.
    unsafe {
        let (a, b) = (
            View::from_ptr(a.cast(), matrix(m, k / 8)),
            View::from_ptr(b.cast(), matrix(n, k / 8)),
        );
        let tiles = [shared::<_, 4096>(), shared::<_, 4096>()]
            .map(|tile| ViewMut::from_ptr(tile, matmul::SHARED));
        matmul::matmul(&Gpu::new(), a, b, ViewMut::from_ptr(c, matrix(m, n)), tiles);
    }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn matmul_raw(
    a: *const f16,
    b: *const f16,
    c: *mut f32,
    _m: usize,
    n: usize,
    k: usize,
) {
    // SAFETY: see above.
    unsafe {
        raw::matmul(&Gpu::new(), (a, b, c), [shared::<_, 4096>(), shared::<_, 4096>()], (n, k))
    }
}
