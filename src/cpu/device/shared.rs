//! Outputs that all cores can reach: who touched each element, and the sums that wait for their turn.
//!
//! Writes go straight to the output. A core keeps its adds, and the cores' sums go in in order of their numbers, so that
//! rounding does not depend on which thread is quicker.

use core::ops::Range;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::vec;
use std::vec::Vec;

use super::lock;
use crate::compute::mat::AnyMut;
use crate::exec::{self, Adder, Buffers, Storage, Workspace};
use crate::isa::{ElementType, Elements, GlobalView, Instruction, Misuse, Writable};

/// The cores of a launch with shared outputs. It is fixed, so that no error or sum depends on the number of threads.
pub(super) const CORES: usize = 64;

/// The columns of one row whose sums are kept together.
const PAGE: usize = 256;

/// The tags that are cleared together.
const TAG_PAGE: usize = 1 << 14;

/// What has been done to an element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Touch {
    Read,
    Add,
    /// A write, or both of the others.
    Write,
}

/// An element's [`Touch`] and who made it, in a byte: 0 for nobody, and then three for many cores and for each one.
fn tag(touch: Touch, core: Option<usize>) -> u8 {
    const { assert!(3 * (CORES + 1) <= u8::MAX as usize) };
    (1 + 3 * core.map_or(0, |core| core + 1) + touch as usize) as u8
}

/// The tag after a touch, unless that is a race.
fn after(old: u8, touch: Touch, core: usize) -> Option<u8> {
    let mine = tag(touch, Some(core));
    if old == 0 || old == mine {
        Some(mine)
    } else if (old - 1) / 3 == (mine - 1) / 3 {
        Some(tag(Touch::Write, Some(core)))
    } else {
        (touch != Touch::Write && (old - 1) % 3 == touch as u8).then(|| tag(touch, None))
    }
}

pub(super) struct SharedOutputs<'l> {
    outputs: &'l [&'l (dyn Writable + Sync)],
    claims: Vec<Mutex<Claims>>,
    /// The first core whose sums have not gone in, and those of later cores that are done.
    turns: Mutex<(usize, BTreeMap<usize, Partials>)>,
}

struct Claims {
    extent: [usize; 3],
    /// Row-major.
    tags: Vec<u8>,
    /// The pages of them that may have been set in this round.
    touched: BTreeSet<usize>,
}

impl<'l> SharedOutputs<'l> {
    pub(super) fn new(outputs: &'l [&'l (dyn Writable + Sync)]) -> Self {
        let claims = |output: &&(dyn Writable + Sync)| {
            let mut extent = [0; 3];
            output.lend(&mut |slab| [_, extent[0], extent[1], extent[2]] = slab.extent());
            let size = if extent.contains(&0) { 0 } else { extent.iter().product() };
            Mutex::new(Claims { extent, tags: vec![0; size], touched: BTreeSet::new() })
        };
        Self { outputs, claims: outputs.iter().map(claims).collect(), turns: Mutex::default() }
    }

    /// Notes that `core` is about to touch a view of one of the outputs.
    pub(super) fn claim(
        &self,
        view: &GlobalView<'_>,
        writes: bool,
        core: usize,
    ) -> Result<(), Misuse> {
        let touch = match (writes, view.adds) {
            (false, _) => Touch::Read,
            (true, true) => Touch::Add,
            (true, false) => Touch::Write,
        };
        let (output, [batches, rows, columns]) = ranges(view);
        let Claims { extent, tags, touched } = &mut *lock(&self.claims[output]);
        for (batch, row) in batches.flat_map(|batch| rows.clone().map(move |row| (batch, row))) {
            let start = (batch * extent[1] + row) * extent[2] + columns.start;
            touched.extend(start / TAG_PAGE..=(start + columns.len() - 1) / TAG_PAGE);
            let line = &mut tags[start..][..columns.len()];
            let collision =
                |column| Misuse::Collision { output, batch, row, column: columns.start + column };
            let first = line[0];
            if line.iter().fold(true, |alike, &old| alike & (old == first)) {
                line.fill(after(first, touch, core).ok_or_else(|| collision(0))?);
                continue;
            }
            for (column, old) in line.iter_mut().enumerate() {
                *old = after(*old, touch, core).ok_or_else(|| collision(column))?;
            }
        }
        Ok(())
    }

    /// Takes the sums of a core that has ended or paused, and adds all whose turn has come.
    pub(super) fn hand_in(&self, core: usize, partials: Partials) {
        if self.outputs.is_empty() {
            return;
        }
        let (next, waiting) = &mut *lock(&self.turns);
        waiting.insert(core, partials);
        while let Some(partials) = waiting.remove(next) {
            self.add(partials);
            *next += 1;
        }
    }

    /// Adds all the sums that are left, while no core runs.
    pub(super) fn finish(&self) {
        let (_, waiting) = core::mem::take(&mut *lock(&self.turns));
        waiting.into_values().for_each(|partials| self.add(partials));
    }

    /// Lets any core touch any element again, after all have met.
    pub(super) fn next_round(&self) {
        self.finish();
        for claims in &self.claims {
            let Claims { tags, touched, .. } = &mut *lock(claims);
            for page in core::mem::take(touched) {
                tags[page * TAG_PAGE..].iter_mut().take(TAG_PAGE).for_each(|tag| *tag = 0);
            }
        }
    }

    fn add(&self, Partials { pages, mut adder }: Partials) {
        for ([output, batch, row, first], mut page) in pages {
            let view =
                GlobalView::whole(Elements::Write(self.outputs[output]), page.element, false);
            let columns = PAGE.min(view.extent()[2] - first);
            adder.add_at(&view, batch, [row, first], page.part(0..columns).as_ref());
        }
    }
}

/// Which output a view is part of, and its batches, rows and columns there.
fn ranges(view: &GlobalView<'_>) -> (usize, [Range<usize>; 3]) {
    let range =
        |dimension: usize| view.origin[dimension]..view.origin[dimension] + view.sizes[dimension];
    (view.shared.expect("the view is of a shared output"), [1, 2, 3].map(range))
}

/// The pages that some columns lie in: the first column of each, and the columns' places in it.
fn pages(columns: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let firsts = (columns.start / PAGE * PAGE..columns.end).step_by(PAGE);
    firsts.map(move |first| {
        (first, columns.start.saturating_sub(first)..PAGE.min(columns.end - first))
    })
}

/// One core's adds, summed.
#[derive(Default)]
pub(super) struct Partials {
    /// By output, batch, row and first column.
    pages: BTreeMap<[usize; 4], Page>,
    adder: Adder,
}

struct Page {
    element: ElementType,
    /// How many of its columns have been given a value.
    length: usize,
    sums: Storage,
}

impl Page {
    fn part(&mut self, columns: Range<usize>) -> AnyMut<'_> {
        if self.length < columns.end {
            let new = core::mem::replace(&mut self.length, columns.end)..columns.end;
            self.clear(new);
        }
        self.sums
            .matrix(self.element.info(), [1, columns.end])
            .slice([0, columns.start], [1, columns.len()])
    }

    /// Adding -0 changes no float, not even a zero.
    fn clear(&mut self, columns: Range<usize>) {
        let sign = if self.element.is_integer() { 0 } else { 1 << (self.element.bits() - 1) };
        exec::fill(sign, self.part(columns));
    }
}

impl Partials {
    /// Runs an instruction that adds to `view`.
    pub(super) fn add(
        &mut self,
        view: &GlobalView<'_>,
        instruction: &Instruction<'_>,
        buffers: &mut Buffers<'_>,
        workspace: &mut Workspace,
    ) {
        let ((output, [batches, rows, columns]), element) = (ranges(view), view.element);
        exec::for_each_addend(
            instruction,
            buffers,
            &mut workspace.staging,
            None,
            &mut |batch, [top, left], added| {
                let left = columns.start + left;
                for (first, places) in pages(left..left + added.columns()) {
                    for row in 0..added.rows() {
                        let key = [output, batches.start + batch, rows.start + top + row, first];
                        let page = self.pages.entry(key).or_insert_with(|| Page {
                            element,
                            length: 0,
                            sums: Storage::default(),
                        });
                        let added =
                            added.slice([row, first + places.start - left], [1, places.len()]);
                        self.adder.add(element, added, page.part(places.clone()));
                    }
                }
            },
        );
    }

    /// Puts in the sums for a view that this core alone may touch, before it does.
    pub(super) fn settle(&mut self, view: &GlobalView<'_>) {
        if self.pages.is_empty() {
            return;
        }
        let (output, [batches, rows, columns]) = ranges(view);
        for (batch, row) in
            batches.clone().flat_map(|batch| rows.clone().map(move |row| (batch, row)))
        {
            for (first, places) in pages(columns.clone()) {
                let Some(page) = self.pages.get_mut(&[output, batch, row, first]) else { continue };
                let at = [row - rows.start, first + places.start - columns.start];
                self.adder.add_at(
                    view,
                    batch - batches.start,
                    at,
                    page.part(places.clone()).as_ref(),
                );
                page.clear(places);
            }
        }
    }
}
