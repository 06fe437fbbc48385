//! A value for each pipe, for each memory, or for each pipe of each core of a group.

use core::ops::{Index, IndexMut};

use crate::isa::{Memory, PipeId, Unit};

/// A pipe of one core, which has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Queue {
    pub(super) unit: Unit,
    pub(super) pipe: PipeId,
}

impl Queue {
    pub(super) const ALL: &'static [Self] = &{
        use PipeId::{Cube, Feed, Fix, Load, Scalar, Store, Vector};
        let (cube, vector) = ([Load, Scalar, Feed, Cube, Fix], [Load, Scalar, Vector, Store]);
        let (mut all, mut index) = ([Self { unit: Unit::Cube, pipe: Load }; 13], 0);
        while index < all.len() {
            all[index] = match index {
                0..5 => Self { unit: Unit::Cube, pipe: cube[index] },
                _ => Self { unit: Unit::VECTORS[(index - 5) / 4], pipe: vector[(index - 5) % 4] },
            };
            index += 1;
        }
        all
    };

    pub(super) fn of(unit: Unit) -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(move |queue| queue.unit == unit)
    }

    #[inline(always)]
    fn index(self) -> usize {
        let within = match self.pipe {
            PipeId::Load => 0,
            PipeId::Scalar => 1,
            PipeId::Feed | PipeId::Vector => 2,
            PipeId::Cube | PipeId::Store => 3,
            PipeId::Fix => 4,
        };
        [0, 5, 9][self.unit as usize] + within
    }
}

macro_rules! table {
    ($table:ident, $key:ident, $index:expr) => {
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
                &self.0[$index(key)]
            }
        }

        impl<T> IndexMut<$key> for $table<T> {
            #[inline(always)]
            fn index_mut(&mut self, key: $key) -> &mut T {
                &mut self.0[$index(key)]
            }
        }
    };
}

table!(PerPipe, PipeId, |pipe| pipe as usize);
table!(PerMemory, Memory, |memory| memory as usize);
table!(PerQueue, Queue, Queue::index);
