//! The atoms by name. Their layouts are those of the typed ones.

use alloc::format;
use alloc::string::String;

use super::{DynCopyAtom, DynMmaAtom};
use crate::dynamic::Value;
use crate::int::Extent;
use crate::layout::atoms::*;

/// Makes the atom, given its name.
type Maker = fn(&str) -> Value;

const ATOMS: &[(&str, Maker)] = &[
    ("universal_fma", |name| mma(name, UniversalFma)),
    ("sm80_m16n8k8_f16", |name| mma(name, Sm80M16N8K8F16)),
    ("sm80_m16n8k16_f16", |name| mma(name, Sm80M16N8K16F16)),
    ("sm80_m16n8k8_tf32", |name| mma(name, Sm80M16N8K8Tf32)),
    ("sm80_m16n8k32_s8", |name| mma(name, Sm80M16N8K32S8)),
    ("sm80_m8n8k4_f64", |name| mma(name, Sm80M8N8K4F64)),
    ("cdna_m16n16k16_f16", |name| mma(name, CdnaM16N16K16F16)),
    ("ldmatrix_x1", |name| copy(name, LdMatrixX1)),
    ("ldmatrix_x2", |name| copy(name, LdMatrixX2)),
    ("ldmatrix_x4", |name| copy(name, LdMatrixX4)),
    ("ldmatrix_x1_trans", |name| copy(name, LdMatrixX1Trans)),
    ("ldmatrix_x2_trans", |name| copy(name, LdMatrixX2Trans)),
    ("ldmatrix_x4_trans", |name| copy(name, LdMatrixX4Trans)),
];

/// The name and the N of each `wgmma`.
fn warpgroup_atoms() -> impl Iterator<Item = (String, usize)> {
    (8..=256).step_by(8).map(|n| (format!("sm90_m64n{n}k16_f16"), n))
}

/// The name of each atom that [`evaluate`](crate::dynamic::evaluate) knows.
///
/// ```
/// assert!(tile_algebra::dynamic::atoms().any(|name| name == "sm90_m64n128k16_f16"));
/// ```
pub fn atoms() -> impl Iterator<Item = String> {
    ATOMS.iter().map(|&(name, _)| name.into()).chain(warpgroup_atoms().map(|(name, _)| name))
}

pub(in crate::dynamic) fn named_atom(name: &str) -> Option<Value> {
    match ATOMS.iter().find(|(known, _)| *known == name) {
        Some((_, make)) => Some(make(name)),
        None => warpgroup_atoms()
            .find(|(known, _)| known == name)
            .map(|(_, n)| mma(name, Sm90M64NK16F16(n))),
    }
}

fn mma(name: &str, atom: impl MmaAtom) -> Value {
    let (m, n, k) = atom.shape();
    let operands = [atom.layout_a().into(), atom.layout_b().into(), atom.layout_c().into()];
    Value::MmaAtom(DynMmaAtom::new(name, [m.get(), n.get(), k.get()], operands))
}

fn copy(name: &str, atom: impl CopyAtom) -> Value {
    Value::CopyAtom(DynCopyAtom::new(name, atom.source().into(), atom.destination().into()))
}
