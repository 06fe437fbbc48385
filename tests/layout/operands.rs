//! Running one call in both algebras, on random values for the run-time leaves of its operands.

use proptest::collection::vec;
use proptest::sample::select;
use tile_algebra::dynamic::DynLayout;
use tile_algebra::layout::{LayoutError, Mapping, Refusal};

use crate::random::{check, leaves};
use crate::reference::moved_values;

/// A layout and its offset.
pub type Placed = (DynLayout, isize);

/// A call on two layouts and a small number. Most ignore some of them.
pub type Call = fn(&DynLayout, &DynLayout, usize) -> Result<Placed, LayoutError>;

/// Asserts a law of the operands and the result.
pub type Law = fn(&DynLayout, &DynLayout, usize, &DynLayout);

pub struct Trial {
    /// The types of the two layouts, with `?` for each run-time value.
    pub types: [&'static str; 2],
    pub typed: Call,
    pub by_value: Call,
    pub law: Law,
}

/// A [`Trial`] for each pair of types. Write the call once, with `by_value` if the two forms differ.
macro_rules! trials {
    ($law:expr, |$a:ident, $b:ident, $n:ident| $typed:expr, by_value $by_value:expr; $($A:tt, $B:tt;)+) => {
        [$(Trial {
            types: [stringify!($A), stringify!($B)],
            typed: |a, b, $n| {
                let ($a, $b) = (<Layout! $A>::try_from(a).unwrap(), <Layout! $B>::try_from(b).unwrap());
                $typed.map(|result| result.placed())
            },
            by_value: |$a, $b, $n| $by_value.map(|result| result.placed()),
            law: $law,
        }),+].iter().for_each(Trial::run)
    };
    ($law:expr, |$a:ident, $b:ident, $n:ident| $call:expr; $($types:tt)+) => {
        trials!($law, |$a, $b, $n| $call, by_value $call; $($types)+)
    };
}
pub(crate) use trials;

/// For a result that does not move the origin.
pub trait AtZero: Into<DynLayout> {
    fn placed(self) -> Placed {
        (self.into(), 0)
    }
}
impl<L: Into<DynLayout>> AtZero for L {}

pub trait Moved {
    fn placed(self) -> Placed;
}
impl<L: Into<DynLayout>> Moved for (L, isize) {
    fn placed(self) -> Placed {
        (self.0.into(), self.1)
    }
}

/// The layout of a type, with each `?` taken from the leaf in its place.
fn filled(layout_type: &str, leaves: &[(usize, isize)]) -> Option<DynLayout> {
    let (shape, stride) = layout_type[1..layout_type.len() - 1].split_once(':').unwrap();
    let fill = |tuple: &str, value: &dyn Fn(usize) -> String| -> String {
        let entries = tuple.split(',').enumerate();
        entries.map(|(leaf, entry)| entry.replace('?', &value(leaf)) + ",").collect()
    };
    let shape = fill(shape, &|leaf| leaves[leaf].0.to_string());
    let stride = fill(stride, &|leaf| leaves[leaf].1.to_string());
    format!("{}:{stride}", shape.trim_end_matches(',')).parse().ok()
}

/// Whether values alone would merge or drop some leaves, which the types cannot know.
fn hides_contiguity(layout: &DynLayout) -> bool {
    layout.coalesce().leaves() != layout.leaves()
}

impl Trial {
    fn leaf_counts(&self) -> [usize; 2] {
        self.types.map(|layout_type| layout_type.matches(',').count() / 2 + 1)
    }

    pub fn run(&self) {
        self.run_on_small_values();
        self.run_on_extreme_values();
    }

    fn run_on_small_values(&self) {
        let [first, second] = self.leaf_counts().map(|count| leaves(count..=count));
        check((first, second, 1..5_usize), |(a, b, n)| {
            let (a, b) = (filled(self.types[0], &a).unwrap(), filled(self.types[1], &b).unwrap());
            let context = format!("{a} and {b} and {n}, typed as {:?}", self.types);
            match ((self.typed)(&a, &b, n), (self.by_value)(&a, &b, n)) {
                (Ok(typed), Ok(by_value)) => {
                    (self.law)(&a, &b, n, &typed.0);
                    assert_eq!(moved_values(&typed), moved_values(&by_value), "{context}");
                    true
                }
                (Ok(typed), Err(error)) => panic!("{context} gave {typed:?}, but by value {error}"),
                (Err(error), Ok(by_value)) => {
                    // By value, a tile may leave holes that lie beyond the layout.
                    let holes = matches!(error.reason(), Refusal::LeavesHoles { .. });
                    let hidden = hides_contiguity(&a) || hides_contiguity(&b);
                    // An upcast keeps a static extent beside a run-time pitch, or refuses if that must change.
                    let shrinks = matches!(error.reason(), Refusal::StaticMismatch { .. })
                        && by_value.0.mode_size(1) != a.mode_size(1);
                    assert!(holes || hidden || shrinks, "{context}: {error}");
                    false
                }
                (Err(_), Err(_)) => false,
            }
        });
    }

    /// Too large to enumerate, so only the ends are compared. Above all, nothing may panic or wrap.
    fn run_on_extreme_values(&self) {
        let (half, root) = (isize::MAX / 2 + 1, isize::MAX.isqrt());
        let extents = vec![0, 1, 1, 2, 2, 2, 4, root as usize, half as usize];
        let strides = vec![0, 1, 1, 2, 4, -1, root, half / 2, half, -half];
        let leaves = |count| vec((select(extents.clone()), select(strides.clone())), count);
        let [first, second] = self.leaf_counts().map(leaves);
        check((first, second, select(extents.clone())), |(a, b, n)| {
            let (Some(a), Some(b)) = (filled(self.types[0], &a), filled(self.types[1], &b)) else {
                return false;
            };
            let ends = |(layout, origin): Placed| {
                let last = layout.size().checked_sub(1);
                (
                    layout.size(),
                    last.map(|last| (origin, layout.offset(last), layout.offset(last / 2))),
                )
            };
            if let (Ok(typed), Ok(by_value)) = ((self.typed)(&a, &b, n), (self.by_value)(&a, &b, n))
            {
                assert_eq!(
                    ends(typed),
                    ends(by_value),
                    "{a} and {b} and {n}, typed as {:?}",
                    self.types
                );
            }
            true
        });
    }
}
