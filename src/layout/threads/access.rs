//! What one memory instruction of a warp costs: bank conflicts, and sectors.

use crate::layout::{Mapping, Refusal, fallible::fallible, verdict::Verdict};

const WARP: usize = 32;
const BANKS: i128 = 32;
const BANK_BYTES: i128 = 4;
const SECTOR_BYTES: i128 = 32;
const WIDEST_ACCESS: usize = 16;

/// One load or store by the first 32 threads, each of which moves its values as one vector.
///
/// It takes any layout, typed or not, from `(thread, values..)` to an offset. Offset 0 is address 0.
///
/// ```
/// # use tile_algebra::{layout::WarpAccess, prelude::*};
/// // Eight threads read 16 bytes each, down a column of an `f16` tile.
/// let column = layout!((8, 8):(64, 1));
/// assert_eq!(WarpAccess::new(&column, 0, 2).bank_conflicts(), 8);
/// assert_eq!(WarpAccess::new(&Swizzle::<3, 3, 3>.over(column), 0, 2).bank_conflicts(), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpAccess {
    /// The offset of each thread's first value. None is negative, and each is a multiple of `values`.
    offsets: [isize; WARP],
    threads: usize,
    values: usize,
    element_bytes: usize,
}

impl WarpAccess {
    fallible! {
        /// The access at `origin + thread_values(thread, values..)`, for elements of `element_bytes`.
        pub fn new / try_new(thread_values: &impl Mapping, origin: isize, element_bytes: usize) -> Self,
        errors "Unless each thread's values take 1, 2, 4, 8 or 16 bytes, and follow each other from an address \
            that is a multiple of that and not negative.",
        {
            Self::of(thread_values.checked_mode_size(0)?, thread_values.size(), element_bytes, &|index| {
                let offset = thread_values.offset_of_sum(thread_values.sum_at_index(index));
                origin.checked_add(offset).ok_or(Refusal::Overflow { left: origin as i128, right: offset as i128 })
            })
        }
    }

    /// `offset` takes the indices below `size`, in which the thread runs fastest.
    pub(crate) fn of(
        threads: usize,
        size: usize,
        element_bytes: usize,
        offset: &dyn Fn(usize) -> Result<isize, Refusal>,
    ) -> Result<Self, Refusal> {
        let values = size.checked_div(threads).ok_or(Refusal::Empty {})?;
        let bytes = values.saturating_mul(element_bytes);
        let is_vector = bytes.is_power_of_two() && bytes <= WIDEST_ACCESS;
        Verdict::unless(!is_vector, Refusal::AccessWidth { values, element_bytes })
            .into_result()?;

        let mut access =
            Self { offsets: [0; WARP], threads: threads.min(WARP), values, element_bytes };
        for thread in 0..access.threads {
            let first = offset(thread)?;
            if first < 0 || first % values as isize != 0 {
                let address = first as i128 * element_bytes as i128;
                return Err(Refusal::AccessMisaligned { thread, address, bytes });
            }
            for value in 1..values {
                let (found, expected) = (offset(thread + threads * value)?, first + value as isize);
                let scattered = Refusal::AccessScattered { value, thread, found, expected };
                Verdict::unless(found != expected, scattered).into_result()?;
            }
            access.offsets[thread] = first;
        }
        Ok(access)
    }

    /// The most distinct words that one of 32 banks of 4 bytes serves at once: 1 if there is no conflict.
    ///
    /// Consecutive threads are served together, as many as move 128 bytes.
    #[must_use]
    pub fn bank_conflicts(&self) -> usize {
        // Vectors are aligned, so two that share a bank share the bank of their first words.
        let words = self.units(BANK_BYTES);
        let phase = (BANKS * BANK_BYTES) as usize / (self.values * self.element_bytes);
        let busiest = words[..self.threads].chunks(phase).map(|words| {
            let mut served = [0; BANKS as usize];
            distinct(words).for_each(|word| served[(word % BANKS) as usize] += 1);
            served.into_iter().fold(0, usize::max)
        });
        busiest.fold(0, usize::max)
    }

    /// The number of 32-byte sectors of global memory that the access touches.
    ///
    /// ```
    /// # use tile_algebra::{layout::WarpAccess, prelude::*};
    /// assert_eq!([0, 1].map(|origin| WarpAccess::new(&layout!(32:1), origin, 4).sectors()), [4, 5]);
    /// ```
    #[must_use]
    pub fn sectors(&self) -> usize {
        distinct(&self.units(SECTOR_BYTES)[..self.threads]).count()
    }

    /// For each thread, the unit of that many bytes in which its vector starts.
    fn units(&self, bytes: i128) -> [i128; WARP] {
        self.offsets.map(|offset| offset as i128 * self.element_bytes as i128 / bytes)
    }

    /// The access through a swizzle that keeps each vector together, or `None`.
    #[cfg(feature = "alloc")]
    pub(crate) fn through(self, base: usize, swizzle: impl Fn(isize) -> isize) -> Option<Self> {
        (self.values <= 1 << base).then(|| Self { offsets: self.offsets.map(swizzle), ..self })
    }

    /// The number of bits in the highest offset.
    #[cfg(feature = "alloc")]
    pub(crate) fn offset_bits(&self) -> usize {
        (isize::BITS - self.offsets.iter().fold(0, |all, offset| all | offset).leading_zeros())
            as usize
    }
}

fn distinct(units: &[i128]) -> impl Iterator<Item = i128> {
    units
        .iter()
        .enumerate()
        .filter(|&(at, unit)| !units[..at].contains(unit))
        .map(|(_, &unit)| unit)
}
