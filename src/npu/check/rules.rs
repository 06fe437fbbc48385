//! What a chip demands of each instruction on its own: routes, types, alignments and sizes.

use std::format;
use std::prelude::rust_2024::*;

use crate::isa::{FormatId, Instruction, Memory, Padding, PipeId, Product, Quantize, Region, Site};
use crate::npu::memory::{BAND, Buffer, Memories, Pattern, SCALED_FP8_ALIGNMENT};
use crate::npu::work::{GlobalOperand, Work};
use crate::npu::{Checked, Chip, FaultKind};

/// The most that a 12-bit field of an instruction can count.
const MOST_COUNT: usize = 4095;
const MOST_FRACTAL_STEPS: usize = 255;
const MOST_IMG2COL_ROW: usize = 32767;

pub(crate) fn unsupported(chip: &Chip, feature: String, site: Site) -> Box<FaultKind> {
    Box::new(FaultKind::Unsupported { chip: chip.name.clone(), feature, site, advice: None })
}

pub(crate) fn unsupported_but(
    chip: &Chip,
    feature: String,
    site: Site,
    advice: &'static str,
) -> Box<FaultKind> {
    Box::new(FaultKind::Unsupported {
        chip: chip.name.clone(),
        feature,
        site,
        advice: Some(advice),
    })
}

pub(crate) fn check(work: &Work<'_>, memories: &Memories, chip: &Chip) -> Checked {
    let rules = Rules { work, memories, chip };
    if work.operation.pipe == PipeId::Scalar {
        return Ok(());
    }
    if let Some((from, to)) = work.route.filter(|&(from, to)| !chip.has_route(from, to)) {
        let (feature, site) = (format!("copy route from {from} to {to}"), work.operation.site);
        return Err(
            match chip.has_route(from, Memory::Global) && chip.has_route(Memory::Global, to) {
                true => unsupported_but(
                    chip,
                    feature,
                    site,
                    "write to a ring's slot, which goes through global memory",
                ),
                false => unsupported(chip, feature, site),
            },
        );
    }
    for region in work.reads.iter().chain(&work.write) {
        if work.operation.pipe != PipeId::Vector {
            rules.origin(region)?;
        }
        rules.at_most("number of batches", region.extent[0], MOST_COUNT)?;
        if let Some(global) = &work.global {
            rules.global_copy(global, region)?;
        }
    }
    rules.vector_unit()?;
    rules.no_overlap_through_views()?;
    match (*work.instruction, work.write) {
        (Instruction::Copy { .. }, Some(target)) if rules.feeds_cube() => {
            rules.fractal_copy(&work.reads[0], &target)
        }
        (Instruction::Copy { padding: Some(Padding { left, right, .. }), .. }, Some(target)) => {
            rules.at_most("padding on one side", left.max(right), target.element.c0())
        }
        (Instruction::Img2Col { origin: [row, column], window, target, .. }, _) => {
            let limits = [
                ("longer side of the filter", window.filter, 511),
                ("larger stride", window.stride, 63),
                ("larger dilation", window.dilation, 255),
                ("padding above or below", window.pad_rows, 255),
                ("padding on one side", window.pad_columns, 255),
            ];
            limits.into_iter().try_for_each(|(what, (first, second), most)| {
                rules.at_most(what, first.max(second), most)
            })?;
            rules.at_most("first row", row, MOST_IMG2COL_ROW)?;
            rules.multiple(&target, "first column of the unfolded map", column, target.element.c0())
        }
        (Instruction::Mma { product, target, .. }, _) => {
            product.as_ref().map_or(Ok(()), |product| rules.product(product))?;
            product
                .iter()
                .flat_map(Product::regions)
                .chain([target])
                .try_for_each(|region| rules.one_run(&region))
        }
        (Instruction::Fixpipe { source, target, quantize, .. }, _) => {
            let (from, to) = (source.element, target.element());
            let into_l1 = work.route == Some((Memory::L0C, Memory::L1));
            rules.supports(!into_l1 || to.bits() <= chip.cube.most_bits_into_l1, || {
                format!("copy of {to} from L0C to L1")
            })?;
            let is_legal =
                matches!(quantize, Quantize::None) || chip.quantizations.contains(&(from, to));
            rules.supports(is_legal, || format!("quantisation from {from} to {to}"))
        }
        _ => Ok(()),
    }
}

pub(super) struct Rules<'a> {
    pub(super) work: &'a Work<'a>,
    pub(super) memories: &'a Memories,
    pub(super) chip: &'a Chip,
}

impl Rules<'_> {
    pub(super) fn buffer(&self, region: &Region) -> &Buffer {
        &self.memories[region.buffer]
    }

    fn feeds_cube(&self) -> bool {
        matches!(self.work.route, Some((_, Memory::L0A | Memory::L0B)))
    }

    pub(super) fn supports(&self, holds: bool, feature: impl FnOnce() -> String) -> Checked {
        if holds {
            Ok(())
        } else {
            Err(unsupported(self.chip, feature(), self.work.operation.site))
        }
    }

    pub(super) fn at_most(&self, quantity: &'static str, value: usize, limit: usize) -> Checked {
        if value <= limit {
            return Ok(());
        }
        Err(FaultKind::TooLarge { operation: self.work.operation, quantity, value, limit }.into())
    }

    pub(super) fn multiple(
        &self,
        of: &Region,
        quantity: &'static str,
        value: usize,
        multiple: usize,
    ) -> Checked {
        if value.is_multiple_of(multiple) {
            return Ok(());
        }
        let (operation, position) = (self.work.operation, self.buffer(of).position(of.origin));
        Err(FaultKind::Misaligned { operation, position, quantity, value, multiple }.into())
    }

    /// A window starts at a block or strip; in the cube's own memories, and for scales, at a fractal.
    pub(super) fn origin(&self, region: &Region) -> Checked {
        let buffer = self.buffer(region);
        let (geometry, [_, row, column]) = (&buffer.geometry, region.origin);
        let is_operand = matches!(buffer.spec.format, FormatId::Nz | FormatId::Zn)
            && buffer.spec.memory == Memory::L1;
        let in_fractals =
            matches!(self.work.operation.pipe, PipeId::Feed | PipeId::Cube) && !is_operand;
        let line_unit = if in_fractals { geometry.line_unit } else { 1 };
        let (row_unit, column_unit) = geometry.orient(line_unit, geometry.lane_unit);
        self.multiple(region, "first row", row, row_unit)?;
        self.multiple(region, "first column", column, column_unit)?;
        let alignment = self.chip.alignment(buffer.spec.memory);
        self.multiple(region, "byte address", buffer.address(region), alignment)
    }

    fn global_copy(&self, global: &GlobalOperand<'_>, region: &Region) -> Checked {
        let buffer = self.buffer(region);
        let ([_, rows, columns], bits) = (global.view.extent(), region.element.bits());
        match (buffer.spec.memory, buffer.spec.format, global.placement.strides()) {
            // One row can go by the converting route instead, which takes any length.
            (Memory::L1, FormatId::Nd, Some([_, pitch, _]))
                if rows > 1 && global.pattern == Pattern::Nd =>
            {
                self.multiple(region, "row length", columns, 256 / bits)?;
                self.multiple(
                    region,
                    "row pitch in global memory",
                    pitch.unsigned_abs(),
                    256 / bits,
                )
            }
            (Memory::Ub, FormatId::Nd | FormatId::Dn, _) => {
                let (blocks, _) = buffer.geometry.orient(rows, columns);
                self.at_most("number of rows or columns", blocks, MOST_COUNT)
            }
            _ => Ok(()),
        }
    }

    /// A copy into L0A or L0B counts fractals, and transposes them in squares.
    fn fractal_copy(&self, source: &Region, target: &Region) -> Checked {
        let turns = matches!(self.work.instruction, Instruction::Copy { transposes: true, .. });
        let transposes = turns
            ^ self.buffer(source).geometry.transposed
            ^ self.buffer(target).geometry.transposed;
        let side = BAND.max(source.element.c0());
        for region in [source, target] {
            let geometry = &self.buffer(region).geometry;
            let window = geometry.whole_fractals(&geometry.window(region));
            let steps =
                window.lines.len().div_ceil(BAND).max(window.lanes.len() / geometry.lane_unit);
            self.at_most("number of fractals along a side", steps, MOST_FRACTAL_STEPS)?;
            for (range, unit, end) in
                [(window.lines, BAND, geometry.lines), (window.lanes, 1, geometry.lanes)]
            {
                if transposes
                    && range.start - range.start % unit + range.len().next_multiple_of(side) > end
                {
                    let quantity =
                        "extent, which a transposing copy rounds up past the buffer's end,";
                    self.multiple(region, quantity, range.len(), side)?;
                }
            }
        }
        Ok(())
    }

    /// An input that is another view of the target's buffer has the same bytes as the target, or none of them.
    fn no_overlap_through_views(&self) -> Checked {
        let Some(target) = &self.work.write else { return Ok(()) };
        let host = |region: &Region| self.buffer(region).spec.view_of.unwrap_or(region.buffer);
        let runs = |region: &Region| {
            self.buffer(region).runs(&self.buffer(region).geometry.window(region))
        };
        for input in self
            .work
            .reads
            .iter()
            .filter(|input| input.buffer != target.buffer && host(input) == host(target))
        {
            let (read, written) = (runs(input), runs(target));
            let first_shared = written.iter().find_map(|run| {
                let near = read.get(read.partition_point(|other| other.end <= run.start))?;
                (near.start < run.end).then_some(near.start.max(run.start))
            });
            if let Some(address) = first_shared.filter(|_| read != written) {
                let position = self.buffer(target).position_of_byte(address);
                return Err(FaultKind::Overlap { operation: self.work.operation, position }.into());
            }
        }
        Ok(())
    }

    /// A product takes an address and sizes, and no strides.
    fn one_run(&self, operand: &Region) -> Checked {
        let buffer = self.buffer(operand);
        if buffer.is_one_run(operand) {
            return Ok(());
        }
        let (operation, position) = (self.work.operation, buffer.position(operand.origin));
        Err(FaultKind::Strided { operation, position, extent: operand.matrix().into() }.into())
    }

    fn product(&self, Product { lhs, rhs, scales }: &Product) -> Checked {
        for operand in [lhs, rhs] {
            let element = operand.element;
            self.supports(self.chip.multiplies(element), || {
                format!("matrix multiplication of {element}")
            })?;
            self.at_most("longest side", operand.extent[1].max(operand.extent[2]), MOST_COUNT)?;
            if scales.is_some() && element.bits() == 8 {
                let address = self.buffer(operand).address(operand);
                self.multiple(operand, "byte address", address, SCALED_FP8_ALIGNMENT)?;
            }
        }
        Ok(())
    }
}
