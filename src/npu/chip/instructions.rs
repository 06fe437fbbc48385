//! Which vector operations, casts and atomics a chip has.

use super::Chip;
use crate::exec::Workspace;

/// The instruction set of a chip's vector unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instructions {}

impl Instructions {
    pub(super) fn of_3510() -> Self {
        Self {}
    }

    pub(super) fn of_2201() -> Self {
        Self {}
    }
}

impl Chip {
    /// Working memory for instructions that compute as this chip does.
    pub(in crate::npu) fn workspace(&self) -> Workspace {
        Workspace::default()
    }
}
