//! Keeps the compiler from storing only those elements that change.
//!
//! In a loop that sets a place to either its old value or another, as `max` and ReLU do, it would
//! use AVX2's masked store. On AMD's processors that is up to seven times as slow as a whole one.

use core::any::Any;

use bytemuck::cast;

/// A zero that the compiler does not know to be one.
#[derive(Clone, Copy)]
pub(super) struct Veil(u32);

impl Veil {
    /// It hides nothing, and costs nothing.
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new() -> Self {
        if cfg!(target_arch = "x86_64") { Self(core::hint::black_box(0)) } else { Self::NONE }
    }

    /// `value`, bit for bit. The compiler cannot tell, if it is a number that has a masked store.
    #[inline(always)]
    pub fn hide<T: Copy + 'static>(self, mut value: T) -> T {
        macro_rules! among {
            ($($type:ty),* as $bits:ty) => {$(
                if let Some(number) = <dyn Any>::downcast_mut::<$type>(&mut value) {
                    *number = cast(cast::<$type, $bits>(*number) ^ self.0 as $bits);
                    return value;
                }
            )*};
        }
        if const { size_of::<T>() == 4 } {
            among!(f32, i32, u32 as u32);
        } else if const { size_of::<T>() == 8 } {
            among!(f64, i64, u64 as u64);
        }
        value
    }
}
