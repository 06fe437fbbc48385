//! The word that says how to quantise a column of sums.

use core::fmt;

/// A scale and an offset, packed as the fixpipe reads them.
///
/// A sum `x` is first converted to `f32`. Then:
///
/// | Output | Value |
/// |---|---|
/// | `i8`, `u8` | `saturate(round(clamp(x · scale, -256, 255)) + offset)`, ties to even; NaN counts as 0 |
/// | `f32`, `f16`, `bf16` | `x · scale`, rounded to nearest, ties to even; too large a value is infinite |
/// | fp8 e4m3 | the same, but saturating at ±448 |
///
/// ```
/// use tile_algebra::device::Quantizer;
///
/// let word = Quantizer::new(0.1).with_offset(-3);
/// assert_eq!((word.scale(), word.offset()), (0.099975586, -3));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Quantizer(u64);

const SCALE_MASK: u32 = !0 << 13;
const OFFSET_SHIFT: u32 = 37;
const OFFSET_BITS: u32 = 9;

impl Quantizer {
    /// Multiplies by `scale`, of which the word keeps only the first 10 mantissa bits.
    #[must_use]
    pub const fn new(scale: f32) -> Self {
        Self((scale.to_bits() & SCALE_MASK) as u64)
    }

    /// Also adds `offset` to 8-bit integer outputs.
    ///
    /// # Panics
    /// If the offset is outside `-256..=255`.
    #[must_use]
    #[track_caller]
    pub fn with_offset(self, offset: i16) -> Self {
        match self.try_with_offset(offset) {
            Ok(word) => word,
            Err(misuse) => panic!("{misuse}"),
        }
    }

    /// As [`with_offset`](Self::with_offset).
    ///
    /// # Errors
    /// If the offset is outside `-256..=255`.
    pub fn try_with_offset(self, offset: i16) -> Result<Self, super::Misuse> {
        if !(-256..=255).contains(&offset) {
            return Err(super::Misuse::QuantizerOffset { offset });
        }
        let field = offset as u64 & ((1 << OFFSET_BITS) - 1);
        Ok(Self((self.0 & SCALE_MASK as u64) | (field << OFFSET_SHIFT)))
    }

    /// The scale that is applied, after the cut to 10 mantissa bits.
    #[must_use]
    pub const fn scale(self) -> f32 {
        f32::from_bits(self.0 as u32 & SCALE_MASK)
    }

    /// The offset added to 8-bit integer outputs.
    #[must_use]
    pub const fn offset(self) -> i16 {
        ((self.0 << (64 - OFFSET_SHIFT - OFFSET_BITS)) as i64 >> (64 - OFFSET_BITS)) as i16
    }

    pub(crate) const fn to_bits(self) -> u64 {
        self.0
    }
}

impl Default for Quantizer {
    /// A scale of 1.
    fn default() -> Self {
        Self::new(1.0)
    }
}

impl fmt::Debug for Quantizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Quantizer")
            .field("scale", &self.scale())
            .field("offset", &self.offset())
            .finish()
    }
}
