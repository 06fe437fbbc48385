//! The contents of a core's buffers, as plain matrices. A chip's fractal formats change no value, so none is kept.
//!
//! What has not been written since a buffer was made, or freed by its ring, reads as zero.

use core::{array, mem};
use std::vec::Vec;

use aligned_vec::AVec;
use smallvec::SmallVec;

use super::transfer::{copy_any, fill};
use crate::compute::mat::{AnyMut, AnyRef, ElementInfo};
use crate::compute::mma::Scaled;
use crate::isa::{BufferId, BufferSpec, FormatId, Memory, Region};

const LINE: usize = 64;

/// Bytes that start on a cache line. They grow on demand, and hold stale values.
#[derive(Debug)]
pub(crate) struct Storage(AVec<u8>);

impl Default for Storage {
    #[inline]
    fn default() -> Self {
        Self(AVec::new(LINE))
    }
}

impl Storage {
    #[inline]
    fn grow(&mut self, length: usize) {
        if self.0.len() < length {
            assert!(length < isize::MAX as usize / 2, "{length} bytes exceed the address space");
            self.0.resize(length, 0);
        }
    }

    /// A dense matrix. What it held before stays at its start.
    pub(crate) fn matrix(
        &mut self,
        element: &'static ElementInfo,
        extent: [usize; 2],
    ) -> AnyMut<'_> {
        self.grow((extent[0] * extent[1]).saturating_mul(element.size()));
        AnyMut::of_bytes(&mut self.0, element, extent, extent[1])
    }
}

/// Values that were not copied into a buffer, as they can be read where they lie.
#[derive(Clone, Copy, Debug)]
enum Alias<'l> {
    /// Another buffer's own storage, and whether that is transposed.
    Local(Region, bool),
    Global(AnyRef<'l>),
    /// Quantised values in global memory, and whether they are transposed. Only a product reads them as they are.
    Scaled(Scaled<'l>, bool),
}

/// Where a buffer's elements lie in its storage.
#[derive(Clone, Copy, Debug)]
struct Shape {
    element: &'static ElementInfo,
    whole: [usize; 3],
    column_major: bool,
    /// The elements from a line to the next, and from a matrix to the next.
    pitch: usize,
    matrix: usize,
}

impl Shape {
    fn new(spec: &BufferSpec, column_major: bool) -> Self {
        let (element, whole) = (spec.element.info(), [spec.batches, spec.rows, spec.columns]);
        let (lines, length) =
            if column_major { (spec.columns, spec.rows) } else { (spec.rows, spec.columns) };
        // With an odd number of cache lines in each, the few lines that a product reads at a time share no cache sets.
        let per_line = LINE >> element.size().trailing_zeros();
        let pads = spec.memory != Memory::Ub && length >= per_line;
        let pitch = if pads { (length.div_ceil(per_line) | 1) * per_line } else { length };
        Self { element, whole, column_major, pitch, matrix: lines.saturating_mul(pitch) }
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.whole[0].saturating_mul(self.matrix).saturating_mul(self.element.size())
    }

    /// The first byte of a single matrix, its extent in lines, and their pitch.
    #[inline]
    fn locate(
        &self,
        [batch, row, column]: [usize; 3],
        extent: [usize; 2],
    ) -> (usize, [usize; 2], usize) {
        let (line, lane, extent) = match self.column_major {
            true => (column, row, [extent[1], extent[0]]),
            false => (row, column, extent),
        };
        ((batch * self.matrix + line * self.pitch + lane) * self.element.size(), extent, self.pitch)
    }

    #[inline(always)]
    fn window<'s>(
        &self,
        storage: &'s Storage,
        origin: [usize; 3],
        extent: [usize; 2],
    ) -> AnyRef<'s> {
        let (start, extent, pitch) = self.locate(origin, extent);
        let window = AnyRef::of_bytes(&storage.0[start..], self.element, extent, pitch);
        if self.column_major { window.transposed() } else { window }
    }

    #[inline(always)]
    fn window_mut<'s>(
        &self,
        storage: &'s mut Storage,
        origin: [usize; 3],
        extent: [usize; 2],
    ) -> AnyMut<'s> {
        let (start, extent, pitch) = self.locate(origin, extent);
        let window = AnyMut::of_bytes(&mut storage.0[start..], self.element, extent, pitch);
        if self.column_major { window.transposed() } else { window }
    }
}

#[derive(Debug)]
struct Buffer<'l> {
    spec: BufferSpec,
    /// The buffer that has the storage: this one, unless it is a view. A view uses only its own shape.
    host: BufferId,
    shape: Shape,
    storage: Storage,
    /// The box from the origin that has values. The rest of the storage is stale.
    valid: [usize; 3],
    /// Where the valid box is, if not in the storage.
    alias: Option<Alias<'l>>,
    /// How many other buffers are aliases of this one's storage.
    borrowers: usize,
}

impl Buffer<'_> {
    #[inline]
    fn holds(&self, region: &Region) -> bool {
        (0..3).all(|axis| region.origin[axis] + region.extent[axis] <= self.valid[axis])
    }

    /// Whether a write to `region` leaves nothing of the old values.
    #[inline]
    fn is_replaced_by(&self, region: &Region) -> bool {
        region.origin == [0; 3] && (0..3).all(|axis| self.valid[axis] <= region.extent[axis])
    }

    /// The axis along which `region` makes the valid box longer, if it leaves it a box.
    fn is_extended_by(&self, region: &Region) -> Option<usize> {
        let spans =
            |axis: usize| region.origin[axis] == 0 && region.extent[axis] == self.valid[axis];
        (0..3).find(|&axis| {
            region.origin[axis] == self.valid[axis]
                && (0..3).all(|other| other == axis || spans(other))
        })
    }

    /// Whether only copies and products read it, which take any strides.
    fn feeds_cube(&self) -> bool {
        matches!(self.spec.memory, Memory::L1 | Memory::L0A | Memory::L0B)
            && matches!(self.spec.format, FormatId::Nz | FormatId::Zn)
    }
}

/// The buffers of one core. They may read global memory that is borrowed for `'l`.
#[derive(Debug, Default)]
pub(crate) struct Buffers<'l> {
    list: Vec<Buffer<'l>>,
    /// Storage for buffers yet to be made, the next one's last.
    spare: Vec<Storage>,
    /// The old contents of a buffer that an instruction both reads and writes.
    snapshot: Storage,
}

/// The inputs of an instruction, while its target is borrowed.
pub(super) struct Sources<'s, 'l> {
    buffers: &'s Buffers<'l>,
    target: &'s Region,
    host: BufferId,
    in_place: bool,
}

impl<'s> Sources<'s, '_> {
    /// A single matrix, or nothing if it is the target itself.
    #[inline(always)]
    pub(super) fn find(&self, region: &Region) -> Option<AnyRef<'s>> {
        let buffer = &self.buffers.list[region.buffer.0];
        if buffer.host != self.host || buffer.alias.is_some() {
            return Some(self.buffers.window(region));
        }
        let old = || buffer.shape.window(&self.buffers.snapshot, region.origin, region.matrix());
        (!self.in_place || region != self.target).then(old)
    }

    /// A single matrix, for an instruction that does not run in place.
    pub(super) fn get(&self, region: &Region) -> AnyRef<'s> {
        self.find(region).expect("only an instruction that runs in place reads its target")
    }
}

impl<'l> Buffers<'l> {
    /// No buffers, with the storage of [`into_storage`](Self::into_storage) to make them from.
    pub(crate) fn reusing(mut spare: Vec<Storage>) -> Self {
        let snapshot = spare.pop().unwrap_or_default();
        Self { list: Vec::with_capacity(spare.len()), spare, snapshot }
    }

    /// The memory, in the order in which the same program would ask for it again.
    pub(crate) fn into_storage(mut self) -> Vec<Storage> {
        self.spare.extend(self.list.into_iter().rev().map(|buffer| buffer.storage));
        self.spare.push(self.snapshot);
        self.spare
    }

    /// A buffer that takes the number of a freed one gets its storage.
    pub(crate) fn allocate(&mut self, id: BufferId, spec: &BufferSpec) {
        let mut buffer = Buffer {
            spec: *spec,
            host: spec.view_of.unwrap_or(id),
            shape: Shape::new(spec, false),
            storage: Storage::default(),
            valid: [0; 3],
            alias: None,
            borrowers: 0,
        };
        if id.0 == self.list.len() {
            buffer.storage = self.spare.pop().unwrap_or_default();
            return self.list.push(buffer);
        }
        self.recall_loans(id);
        buffer.storage = mem::take(&mut self.list[id.0].storage);
        self.list[id.0] = buffer;
    }

    /// Copies out the elements of a region, row after row.
    pub(crate) fn peek(&mut self, region: &Region, bytes: &mut [u8]) {
        self.prepare(region);
        let (element, extent) = (region.element.info(), region.matrix());
        for (batch, bytes) in bytes.chunks_mut(extent[0] * extent[1] * element.size()).enumerate() {
            let to = AnyMut::of_bytes(bytes, element, extent, extent[1]);
            copy_any(self.window(&region.batch(batch)), to);
        }
    }

    /// The inverse of [`peek`](Self::peek).
    pub(crate) fn poke(&mut self, region: &Region, bytes: &[u8]) {
        let (element, extent) = (region.element.info(), region.matrix());
        for (batch, bytes) in bytes.chunks(extent[0] * extent[1] * element.size()).enumerate() {
            let from = AnyRef::of_bytes(bytes, element, extent, extent[1]);
            self.write(&region.batch(batch), &[], |_, to| copy_any(from, to));
        }
    }

    pub(crate) fn spec(&self, id: BufferId) -> &BufferSpec {
        &self.list[id.0].spec
    }

    pub(crate) fn release(&mut self, id: BufferId) {
        self.set_alias(id, None);
        self.list[id.0].valid = [0; 3];
    }

    /// Gives every element of `region` a value, so that [`window`](Self::window) can lend it.
    #[inline]
    pub(crate) fn prepare(&mut self, region: &Region) {
        let buffer = &self.list[region.buffer.0];
        if !buffer.holds(region) {
            self.complete(buffer.host);
        } else if matches!(buffer.alias, Some(Alias::Scaled(..))) {
            self.own(region.buffer);
        }
    }

    /// A single matrix that has been [prepared](Self::prepare).
    #[inline(always)]
    pub(crate) fn window(&self, region: &Region) -> AnyRef<'_> {
        let stored = |region: &Region| {
            let buffer = &self.list[region.buffer.0];
            buffer.shape.window(&self.list[buffer.host.0].storage, region.origin, region.matrix())
        };
        let whole = match &self.list[region.buffer.0].alias {
            None => return stored(region),
            Some(Alias::Global(window)) => *window,
            Some(Alias::Local(root, false)) => stored(root),
            Some(Alias::Local(root, true)) => stored(root).transposed(),
            Some(Alias::Scaled(..)) => unreachable!("preparing it computes its values"),
        };
        whole.slice([region.origin[1], region.origin[2]], region.matrix())
    }

    /// What a single matrix stands for, if its values are not in its own storage.
    #[inline]
    fn alias_of(&self, region: &Region) -> Option<Alias<'l>> {
        let buffer = &self.list[region.buffer.0];
        let alias = buffer.alias.as_ref().filter(|_| buffer.holds(region))?;
        let ([_, top, left], [high, wide]) = (region.origin, region.matrix());
        let cut = |is_transposed| {
            if is_transposed { ([left, top], [wide, high]) } else { ([top, left], [high, wide]) }
        };
        Some(match *alias {
            Alias::Global(window) => Alias::Global(window.slice([top, left], [high, wide])),
            Alias::Scaled(scaled, is_transposed) => {
                let (origin, extent) = cut(is_transposed);
                Alias::Scaled(scaled.slice(origin, extent), is_transposed)
            }
            Alias::Local(root @ Region { origin: [batch, row, column], .. }, is_transposed) => {
                let ([down, across], [rows, columns]) = cut(is_transposed);
                let (origin, extent) = ([batch, row + down, column + across], [1, rows, columns]);
                Alias::Local(Region { origin, extent, ..root }, is_transposed)
            }
        })
    }

    /// The global memory that a single matrix of a ring stands for, if it does.
    pub(crate) fn lent(&self, region: &Region) -> Option<AnyRef<'l>> {
        self.spec(region.buffer).slot?;
        if let Alias::Global(window) = self.alias_of(region)? { Some(window) } else { None }
    }

    /// The quantised values whose transpose a single matrix stands for, if it does.
    pub(super) fn transposed_scaled(&self, region: &Region) -> Option<Scaled<'l>> {
        if let Alias::Scaled(scaled, true) = self.alias_of(region)? { Some(scaled) } else { None }
    }

    /// Lends a single matrix for writing, beside the `sources` as they were before.
    pub(super) fn write(
        &mut self,
        target: &Region,
        sources: &[Region],
        write: impl FnOnce(&Sources<'_, 'l>, AnyMut<'_>),
    ) {
        self.update(target, sources.iter(), false, write);
    }

    /// As [`write`](Self::write). If it is `in_place`, a source that is the target is not lent twice.
    #[inline]
    pub(super) fn update<'r>(
        &mut self,
        target: &Region,
        sources: impl Iterator<Item = &'r Region> + Clone,
        in_place: bool,
        write: impl FnOnce(&Sources<'_, 'l>, AnyMut<'_>),
    ) {
        let Buffer { host: id, shape, .. } = self.list[target.buffer.0];
        sources.clone().for_each(|source| self.prepare(source));
        self.make_writable(target);
        let Self { list, snapshot, .. } = self;
        let mut storage = mem::take(&mut list[id.0].storage);
        for source in sources {
            let Buffer { host, shape, alias, .. } = &list[source.buffer.0];
            if *host == id && alias.is_none() && (!in_place || source != target) {
                snapshot.grow(shape.bytes());
                let (origin, extent) = (source.origin, source.matrix());
                copy_any(
                    shape.window(&storage, origin, extent),
                    shape.window_mut(snapshot, origin, extent),
                );
            }
        }
        let to = shape.window_mut(&mut storage, target.origin, target.matrix());
        write(&Sources { buffers: self, target, host: id, in_place }, to);
        self.list[id.0].storage = storage;
        if self.list[id.0].alias.is_some() {
            self.set_alias(id, None);
        }
    }

    /// Lets a matrix operand that is about to be replaced keep the storage order of its source.
    pub(super) fn prefer_column_major(&mut self, target: &Region, column_major: bool) {
        let buffer = &self.list[target.buffer.0];
        if buffer.shape.column_major != column_major
            && buffer.feeds_cube()
            && buffer.is_replaced_by(target)
            && target.extent[0] == 1
        {
            self.recall_loans(target.buffer);
            let buffer = &mut self.list[target.buffer.0];
            buffer.shape = Shape::new(&buffer.spec, column_major);
        }
    }

    /// Makes `target` stand for `source`, a window that nothing can change, if that spares a copy.
    pub(crate) fn alias_global(&mut self, source: AnyRef<'l>, target: &Region) -> bool {
        self.alias(Alias::Global(source), target)
    }

    /// Puts off dequantising until the values are needed, which a product may spare.
    pub(crate) fn alias_scaled(&mut self, source: Scaled<'l>, target: &Region) -> bool {
        self.alias(Alias::Scaled(source, false), target)
    }

    /// Puts off a copy until its source is overwritten, if that may spare it. A ring frees its tile before then.
    pub(crate) fn alias_local(
        &mut self,
        source: &Region,
        transposes: bool,
        target: &Region,
    ) -> bool {
        let is_view = self.list[source.buffer.0].spec.view_of.is_some();
        if source.extent[0] != 1 || source.element != target.element || is_view {
            return false;
        }
        let alias = match self.alias_of(source) {
            Some(Alias::Global(window)) if transposes => Alias::Global(window.transposed()),
            Some(same @ Alias::Global(_)) => same,
            Some(Alias::Scaled(scaled, is_transposed)) => {
                Alias::Scaled(scaled, is_transposed ^ transposes)
            }
            Some(Alias::Local(root, is_transposed)) => {
                Alias::Local(root, is_transposed ^ transposes)
            }
            None => {
                self.prepare(source);
                Alias::Local(*source, transposes)
            }
        };
        self.alias(alias, target)
    }

    #[inline]
    fn alias(&mut self, alias: Alias<'l>, target: &Region) -> bool {
        let (has_rows, has_columns) = match alias {
            Alias::Global(window) => (window.has_rows(), window.transposed().has_rows()),
            // It changes the order of a sum, so it must not hang on what an earlier item left in the buffer.
            Alias::Scaled(..) if self.spec(target.buffer).slot.is_none() => return false,
            Alias::Scaled(_, is_transposed) => (!is_transposed, true),
            Alias::Local(root, _) if root.buffer == target.buffer => return false,
            Alias::Local(root, is_transposed) => {
                (self.list[root.buffer.0].shape.column_major == is_transposed, true)
            }
        };
        let buffer = &self.list[target.buffer.0];
        let suits =
            buffer.spec.view_of.is_none() && (has_rows || (has_columns && buffer.feeds_cube()));
        if !(suits && target.extent[0] == 1 && buffer.is_replaced_by(target)) {
            return false;
        }
        self.recall_loans(target.buffer);
        self.set_alias(target.buffer, Some(alias));
        self.list[target.buffer.0].valid = target.extent;
        true
    }

    #[inline]
    fn set_alias(&mut self, id: BufferId, alias: Option<Alias<'l>>) {
        if let Some(Alias::Local(old, _)) = mem::replace(&mut self.list[id.0].alias, alias) {
            self.list[old.buffer.0].borrowers -= 1;
        }
        if let Some(Alias::Local(new, _)) = alias {
            self.list[new.buffer.0].borrowers += 1;
        }
    }

    /// Readies a buffer's own storage for a write. If that replaces an alias, the alias can still be read meanwhile.
    #[inline]
    fn make_writable(&mut self, target: &Region) {
        let id = self.list[target.buffer.0].host;
        self.recall_loans(id);
        let buffer = &mut self.list[id.0];
        if id != target.buffer {
            self.complete(id);
        } else if buffer.is_replaced_by(target) {
            buffer.valid = target.extent;
            buffer.storage.grow(buffer.shape.bytes());
        } else if buffer.holds(target) {
            self.own(id);
        } else if let Some(axis) = buffer.is_extended_by(target) {
            self.own(id);
            self.list[id.0].valid[axis] += target.extent[axis];
        } else {
            self.complete(id);
        }
    }

    /// Makes the copies that were put off, before their source changes.
    #[inline]
    fn recall_loans(&mut self, id: BufferId) {
        if self.list[id.0].borrowers > 0 {
            let borrows = |buffer: &Buffer<'_>| matches!(buffer.alias, Some(Alias::Local(region, _)) if region.buffer == id);
            let all = (0..self.list.len()).filter(|&other| borrows(&self.list[other]));
            all.collect::<SmallVec<[usize; 8]>>()
                .into_iter()
                .for_each(|other| self.own(BufferId(other)));
        }
    }

    /// Moves a buffer's values into its own storage, which nobody borrows while it is an alias.
    fn own(&mut self, id: BufferId) {
        let Buffer { spec, shape, storage, valid, alias, .. } = &mut self.list[id.0];
        if let Some(Alias::Scaled(_, is_transposed)) = *alias {
            *shape = Shape::new(spec, is_transposed);
        }
        storage.grow(shape.bytes());
        let Some(alias) = *alias else { return };
        let all = Region { buffer: id, element: spec.element, origin: [0; 3], extent: *valid };
        let (shape, mut storage) = (*shape, mem::take(storage));
        let to = shape.window_mut(&mut storage, [0; 3], all.matrix());
        match alias {
            Alias::Scaled(scaled, is_transposed) => {
                scaled.write(if is_transposed { to.transposed() } else { to })
            }
            _ => copy_any(self.window(&all), to),
        }
        self.list[id.0].storage = storage;
        self.set_alias(id, None);
    }

    /// Puts all the values in the buffer's own storage, and zeroes what has none yet.
    #[cold]
    fn complete(&mut self, id: BufferId) {
        let Buffer { valid, shape, alias, .. } = self.list[id.0];
        if valid == shape.whole && alias.is_none() {
            return;
        }
        self.recall_loans(id);
        self.own(id);
        let Buffer { shape, storage, valid, .. } = &mut self.list[id.0];
        let [batches, rows, columns] = shape.whole;
        for batch in 0..batches {
            let kept: [usize; 2] =
                array::from_fn(|axis| if batch < valid[0] { valid[axis + 1] } else { 0 });
            let (top, below) =
                shape.window_mut(storage, [batch, 0, 0], [rows, columns]).split_rows(kept[0]);
            fill(0, top.split_columns(kept[1]).1);
            fill(0, below);
        }
        *valid = shape.whole;
    }
}
