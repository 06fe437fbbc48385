//! A value for each pipe, or for each memory.

use core::ops::{Index, IndexMut};

use crate::isa::{Memory, PipeId};

macro_rules! table {
    ($table:ident, $key:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub(super) struct $table<T>(pub(super) [T; $key::ALL.len()]);

        impl<T> $table<T> {
            pub(super) fn iter(&self) -> impl Iterator<Item = ($key, &T)> {
                $key::ALL.iter().copied().zip(&self.0)
            }
        }

        impl<T> Index<$key> for $table<T> {
            type Output = T;

            #[inline(always)]
            fn index(&self, key: $key) -> &T {
                &self.0[key as usize]
            }
        }

        impl<T> IndexMut<$key> for $table<T> {
            #[inline(always)]
            fn index_mut(&mut self, key: $key) -> &mut T {
                &mut self.0[key as usize]
            }
        }
    };
}

table!(PerPipe, PipeId);
table!(PerMemory, Memory);

impl<T: Copy> PerPipe<T> {
    pub(super) fn splat(value: T) -> Self {
        Self([value; PipeId::ALL.len()])
    }
}
