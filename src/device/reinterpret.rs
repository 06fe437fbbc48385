//! The bytes of a tile, under another shape or element type.

use super::example::{kernel_end, kernel_start};
use super::life::Life;
use super::state::{Local, Part, State};
use super::{Buffer, Dims, Element, ElementType, KernelError, LocalTile, Misuse, Window};
use crate::isa::{BufferId, BufferSpec, Call};
use crate::tensor::Ub;

/// Rows of UB start this many bytes apart, or a multiple of it.
const BLOCK: usize = 32;

impl<T: Element, P> LocalTile<'_, T, Ub, P> {
    /// Lends the valid elements, row after row, as a tile of another `shape` or of another type. Nothing is copied or
    /// converted, and a write to either shows in both.
    #[doc = kernel_start!(f32; 2)]
    /// let (input, output) = (core.ring(Ub, "input", (1, 16), 1)?, core.ring(Ub, "output", (2, 1), 1)?);
    /// let tile = load.copy(&[1.0_f32; 16], input.next())?;
    /// let bits = tile.reinterpret::<u32>((1, 16))?;
    /// vector.or(bits, 1 << 31, bits)?;
    /// let sums = vector.reduce_rows(Reduction::Sum, tile.reinterpret::<f32>((2, 8))?, output.next())?;
    /// store.copy(sums, ViewMut::new(y, row_major((2, 1)))?)?;
    #[doc = kernel_end!("[-8.0, -8.0]")]
    ///
    /// # Errors
    /// Unless the shape has as many bytes. If its rows have other bytes than the tile's, there must be no padding between
    /// the rows of either: they are whole blocks of 32 bytes, and the tile's fill its buffer's.
    #[track_caller]
    pub fn reinterpret<U: Element>(
        &self,
        shape: impl Into<Dims>,
    ) -> Result<Window<'_, U, Ub, P>, KernelError> {
        let (core, shape, call) = (self.lease.core, shape.into(), Call::here("reinterpret"));
        let view = core.run(|state| state.view(self.lease.whole(), U::TYPE, shape, call))?;
        Ok(Window::new(core, view))
    }
}

impl<'c, T: Element> Buffer<'c, T, Ub> {
    /// As [`LocalTile::reinterpret`], which has an example.
    ///
    /// # Errors
    /// Also for a window that does not start at the buffer's origin.
    #[track_caller]
    pub fn reinterpret<U: Element>(
        self,
        shape: impl Into<Dims>,
    ) -> Result<Buffer<'c, U, Ub>, KernelError> {
        let (shape, call) = (shape.into(), Call::here("reinterpret"));
        let view = self.core.run(|state| state.view(self.local, U::TYPE, shape, call))?;
        Ok(Buffer::new(self.core, view))
    }
}

impl State<'_> {
    fn view(
        &mut self,
        of: Local,
        element: ElementType,
        Dims { batches, rows, columns }: Dims,
        call: Call,
    ) -> Result<Local, KernelError> {
        let (old, host) = (*self.part(&of), self.buffer(of.buffer).spec);
        let [old_size, size] = [host.element, element].map(|element| element.bits() / 8);
        let (old_lines, lines) = (old.extent[0] * old.extent[1], batches.saturating_mul(rows));
        let (old_line, line) = (old.extent[2] * old_size, columns.saturating_mul(size));
        Misuse::equal(
            "the bytes of the new shape",
            lines.saturating_mul(line),
            old_lines * old_line,
            call,
        )?;
        let start = old.origin.into_iter().max().unwrap_or(0);
        Misuse::equal("the origin of what is reinterpreted", start, 0, call)?;
        if old.extent[0] > 1 {
            Misuse::equal("the valid rows of a batched tile", old.extent[1], host.rows, call)?;
        }
        let (mut pitch, host_pitch) = (line, host.columns * old_size);
        if old_lines * old_line == 0 {
            let window = Some(Part::at_origin([batches, rows, columns], [false; 2]));
            let empty = BufferSpec { batches: 0, rows: 0, columns: 0, element, ..host };
            return Ok(Local { buffer: self.view_with(of.buffer, empty, call)?, window });
        } else if line != old_line {
            if old_lines > 1 {
                Misuse::equal(
                    "the valid columns of a tile whose rows change",
                    old.extent[2],
                    host.columns,
                    call,
                )?;
                Misuse::multiple("the bytes of an old row", old_line, BLOCK, call)?;
            }
            Misuse::multiple("the bytes of a new row", line, BLOCK, call)?;
        } else {
            if lines > 1 {
                Misuse::multiple("the bytes of the buffer's rows", host_pitch, size, call)?;
            }
            pitch = host_pitch;
        }
        let spec = BufferSpec { batches, rows, columns: pitch / size, element, ..host };
        let unit = [old.unit[0] && rows == 1, old.unit[1] && columns == 1];
        let window = Some(Part::at_origin([batches, rows, columns], unit));
        Ok(Local { buffer: self.view_with(of.buffer, spec, call)?, window })
    }

    /// A view lasts as long as its buffer, so a loop finds the one that it made before.
    fn view_with(
        &mut self,
        of: BufferId,
        spec: BufferSpec,
        call: Call,
    ) -> Result<BufferId, KernelError> {
        if self.full_stage(of).is_some() {
            self.acquire(of, call)?;
        }
        self.host(of).has_views = true;
        let view_of = spec.view_of.or(Some(of));
        let spec = BufferSpec { view_of, slot: None, consumer: None, ..spec };
        let old = self.buffers.iter().position(|old| old.life == Life::View && old.spec == spec);
        old.map_or_else(|| self.allocate(spec, Life::View, 1, call), |old| Ok(BufferId(old)))
    }
}
