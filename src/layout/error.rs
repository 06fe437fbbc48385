//! Why an operation on layouts was refused.

use core::fmt;

/// A refused operation on a layout or a view: which operation, and the numbers that ruled it out.
///
/// ```
/// # use tile_algebra::prelude::*;
/// use tile_algebra::layout::Refusal;
///
/// let error = row_major((4, 6)).try_offset((4, 0)).unwrap_err();
/// assert_eq!(error.to_string(), "offset: index 4 is out of range for extent 4");
/// assert_eq!(error.operation(), "offset");
/// assert!(matches!(error.reason(), Refusal::OutOfRange { index: 4, .. }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{operation}: {reason}")]
pub struct LayoutError {
    operation: &'static str,
    reason: Refusal,
}

impl LayoutError {
    /// The name of the refused operation, such as `"compose"`.
    #[must_use]
    pub const fn operation(&self) -> &'static str {
        self.operation
    }

    /// What ruled the operation out.
    #[must_use]
    pub const fn reason(&self) -> Refusal {
        self.reason
    }
}

/// Declares each refusal once, with the text that both the compiler and `Display` print.
macro_rules! refusals {
    ($($name:ident { $($field:ident: $type:ty),* } = $text:literal,)*) => {
        /// The reason inside a [`LayoutError`]. Each `{}` of a text stands for the next field.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "a variant's text explains its fields")]
        pub enum Refusal {
            $(#[doc = $text] #[non_exhaustive] $name { $($field: $type),* },)*
        }

        impl Refusal {
            /// The text, and the numbers for its holes.
            pub(crate) const fn parts(self) -> (&'static str, [i128; MOST_FIELDS]) {
                match self {
                    $(Self::$name { $($field),* } => ($text, padded(&[$($field as i128),*])),)*
                }
            }
        }
    };
}

const MOST_FIELDS: usize = 4;

const fn padded(numbers: &[i128]) -> [i128; MOST_FIELDS] {
    let mut all = [0; MOST_FIELDS];
    all.split_at_mut(numbers.len()).0.copy_from_slice(numbers);
    all
}

refusals! {
    Overflow { left: i128, right: i128 } = "arithmetic on {} and {} overflows an `isize`",
    NegativeExtent { extent: isize } = "extent {} is negative",
    RankMismatch { expected: usize, found: usize } = "expected {} entries, one per mode, but found {}",
    TupleForLeaf { entries: usize } = "a tuple of {} entries stands where the layout has a single integer",
    LeafForTuple { modes: usize } = "a single entry stands where the layout has {} nested modes",
    TooManyModes { modes: usize, limit: usize } = "{} modes exceed the limit of {}",
    TooDeep { limit: usize } = "the nesting is deeper than the limit of {} levels",
    NoSuchMode { mode: usize, rank: usize } = "there is no mode {} in a layout of rank {}",
    NotStatic {} = "this argument decides the result's type, so it must be static: write it with `ints!` and literals",
    RunTimeValues {} = "it has run-time values",
    RepeatedMode { mode: usize } = "mode {} is named twice",
    OutOfRange { index: i128, extent: usize } = "index {} is out of range for extent {}",
    StaticMismatch { expected: isize, found: i128 } = "the type fixes a value at {}, but it is {}",
    SizeMismatch { expected: usize, found: usize } = "expected {} elements, but found {}",
    Empty {} = "an extent of 0 leaves nothing to work on",
    NotPositive { value: isize } = "expected a positive number, but found {}",

    TilerTooLong { entries: usize, rank: usize } = "the tiler has {} modes, but the layout only {}",
    Straddles { count: usize, step: isize, extent: usize } =
        "{} steps of {} do not split evenly over a mode of extent {}",
    Carries { reach: usize, extent: usize } =
        "together the tiler's modes reach index {} of a mode of extent {}, and carry into the next",
    MixedSigns {} = "a tiler with strides of both signs must stay within one mode",
    NegativeStride { stride: isize } = "stride {} is negative",
    Interleaved { stride: isize, span: isize } =
        "modes overlap or interleave: stride {} is below {}, where the mode before it ends",
    LeavesHoles { stride: isize, span: isize } = "stride {} is no multiple of {}, which leaves holes",
    FallsShort { span: usize, size: usize } = "holes make the copies span only {} of {} offsets",
    NotDivisible { value: isize, divisor: isize } = "{} is not divisible by {}",
    TiedOrder { entry: isize } = "the order holds {} twice",
    UnitStrides { found: usize } = "exactly one mode must have stride 1, but {} do",
    ThreadsNotBijective { size: usize } = "the thread layout does not number its {} threads from 0, each once",
    NotLayouts {} = "each mode must be a layout; `Layout::new` pairs a shape with a stride",
    PlainStride {} = "each stride must be a `Basis` or a static 0",
    BeforeOrigin { index: isize } = "negative strides lead to index {}",
    ThreadsDiffer {} = "the two do not give each thread the same elements",
    SwizzleOverlap { bits: usize, shift: isize } = "fields of {} bits overlap when they are {} apart",
    SwizzleTooWide { top_bit: usize } = "the swizzle reaches bit {}, beyond an offset's width",

    SkippedMode {} = "a zipped, tiled or flat result has no place for a mode that the tiler skips",
    NestedMode { mode: usize } = "mode {} is nested, but a flat layout is needed",
    Unbatched { rank: usize } =
        "a layout of rank {} has no batch mode: it needs a leading integer mode, then one nested mode or at least two modes",
    NotSqueezable { mode: usize, size: usize } = "mode {} has size {}, not 1",
    SplitsBlock { origin: usize, extent: usize, block: usize } =
        "a window at {} of extent {} cuts across blocks of {}",
    TileSplitsBlock { tile: usize, block: usize } = "tiles of {} cut across blocks of {}: one must be a multiple of the other",
    Padded { extent: usize, padded: usize } = "a mode of extent {} is padded to {}, and the padding is not part of it",
    NoBroadcast { left: usize, right: usize } = "extents {} and {} do not broadcast",
    NoView { extent: usize, stride: isize, next_stride: isize } =
        "no view has that shape: a mode {}:{} cannot merge with one of stride {}",
    BadGroups { axis: usize } = "groups must list every mode once and in order, which fails at mode {}",

    Overhang { reach: i128, size: usize } = "the result reaches index {}, outside the {} elements it was cut from",
    Overlap { extent: usize, stride: isize } = "a mutable view must not overlap itself, but mode {}:{} revisits elements",
    ShortBuffer { needed: i128, length: usize } = "the layout needs {} elements, but the buffer holds {}",
    BeforeBuffer { offset: i128, origin: usize } = "the layout reaches offset {} from origin {}, before the buffer starts",
    SplitsByte { step: isize } = "tiles of 4-bit elements must not share a byte, but a step of {} elements may end halfway through one",
    WrongElementWidth { format_bits: usize, element_bits: usize } = "the format is for elements of {} bits, but these have {}",
    WrongC0 { found: usize, expected: usize } = "the format has C0 = {}, but fractals in this memory have C0 = {}",
    TooManyBytes { elements: usize, element_size: usize } = "{} elements of {} bytes each cannot be allocated",

    NullPointer { size: usize } = "the pointer is null, but the shape has {} elements",
    Misaligned { address: usize, alignment: usize } = "address {} is no multiple of {}, the alignment of the elements",
    PartialElement { bytes: usize, element_size: usize } = "{} bytes are no whole number of {}-byte elements",
    PartialStride { mode: usize, bytes: isize, element_size: usize } =
        "mode {} has a stride of {} bytes, which is no whole number of {}-byte elements",
    OutsideMemory { start: i128, end: i128, address: usize } = "no allocation can hold bytes {}..{} from address {}",
    UnevenMode { mode: usize, stride: isize, index: usize, offset: isize } =
        "mode {} has no single stride: it starts with steps of {}, but index {} is at offset {}",
    Swizzled {} = "a swizzled layout has no strides",

    NotPowerOfTwo { value: usize } = "{} is no power of two",
    ValuesNotBijective { size: usize } = "the value layout does not number its {} values from 0, each once",
    MissesElements { size: usize } = "the thread-value layout does not reach exactly the {} elements of its operand",
    SwizzleSplitsElement { base: usize, factor: usize } =
        "a swizzle of base {} reorders the parts of an element {} times as wide",
    UnknownWidth {} = "a pointer's swizzle acts on bytes, but the width of this element type is not known",
    BasisStrides {} = "this needs integer strides, but basis strides give coordinates, which have no order",
    IntegerAndTuple {} = "one entry of the values would be both an integer and a tuple",
    AccessWidth { values: usize, element_bytes: usize } =
        "a thread moves {} values of {} bytes, but one access is 1, 2, 4, 8 or 16 bytes",
    AccessMisaligned { thread: usize, address: i128, bytes: usize } =
        "thread {} starts at address {}, which is negative or no multiple of its {} bytes",
    AccessScattered { value: usize, thread: usize, found: isize, expected: isize } =
        "value {} of thread {} is at offset {}, but one access needs it at {}",
    NoSwizzle { ways: usize } = "no swizzle removes the {}-way bank conflict",
}

impl Refusal {
    /// Names the operation that this refuses.
    pub(crate) const fn of(self, operation: &'static str) -> LayoutError {
        LayoutError { operation, reason: self }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, numbers) = self.parts();
        let mut pieces = text.split("{}");
        f.write_str(pieces.next().unwrap_or_default())?;
        pieces.zip(numbers).try_for_each(|(piece, number)| write!(f, "{number}{piece}"))
    }
}
