//! The atoms by name.

use alloc::format;
use alloc::string::String;

use super::{DynCopyAtom, DynMmaAtom};
use crate::dynamic::Value;

pub(in crate::dynamic) fn named_atom(name: &str) -> Option<Value> {
    let l = |text: &str| text.parse().unwrap();
    let c = "((4,8),(2,2)):((32,1),(16,8))";
    let mma = |s, o: [&str; 3]| Some(Value::MmaAtom(DynMmaAtom::new(name, s, o.map(l))));
    let copy = |s, d| Some(Value::CopyAtom(DynCopyAtom::new(name, l(s), l(d))));
    let (x1, x2, x4) = ("((8,4),8):((8,0),1)", "((16,2),8):((8,0),1)", "(32,8):(8,1)");
    match name {
        "universal_fma" => mma([1, 1, 1], ["(1,1):(0,0)"; 3]),
        "sm80_m16n8k8_f16" => mma([16, 8, 8], [c, "((4,8),2):((16,1),8)", c]),
        "sm80_m16n8k16_f16" => mma(
            [16, 8, 16],
            ["((4,8),(2,2,2)):((32,1),(16,8,128))", "((4,8),(2,2)):((16,1),(8,64))", c],
        ),
        "sm80_m16n8k8_tf32" => {
            mma([16, 8, 8], ["((4,8),(2,2)):((16,1),(8,64))", "((4,8),2):((8,1),32)", c])
        }
        "sm80_m16n8k32_s8" => mma(
            [16, 8, 32],
            ["((4,8),(4,2,2)):((64,1),(16,8,256))", "((4,8),(4,2)):((32,1),(8,128))", c],
        ),
        "sm80_m8n8k4_f64" => {
            mma([8, 8, 4], ["((4,8),1):((8,1),0)", "((4,8),1):((8,1),0)", "((4,8),2):((16,1),8)"])
        }
        "cdna_m16n16k16_f16" => mma(
            [16, 16, 16],
            ["((16,4),4):((1,64),16)", "((16,4),4):((1,64),16)", "((16,4),4):((16,4),1)"],
        ),
        "ldmatrix_x1" => copy(x1, "(32,2):(2,1)"),
        "ldmatrix_x2" => copy(x2, "(32,(2,2)):(2,(1,64))"),
        "ldmatrix_x4" => copy(x4, "(32,(2,4)):(2,(1,64))"),
        "ldmatrix_x1_trans" => copy(x1, "((4,8),2):((16,1),8)"),
        "ldmatrix_x2_trans" => copy(x2, "((4,8),(2,2)):((16,1),(8,64))"),
        "ldmatrix_x4_trans" => copy(x4, "((4,8),(2,4)):((16,1),(8,64))"),
        _ => {
            let n = (8..=256).step_by(8).find(|n| name == format!("sm90_m64n{n}k16_f16"))?;
            mma(
                [64, n, 16],
                [
                    "((4,8,4),(2,2,2)):((128,1,16),(64,8,512))",
                    &format!("(128,({n},16)):(0,(1,{n}))"),
                    &format!("((4,8,4),(2,2,{})):((128,1,16),(64,8,512))", n / 8),
                ],
            )
        }
    }
}

/// The name of each atom that [`evaluate`](crate::dynamic::evaluate) knows.
pub fn atoms() -> impl Iterator<Item = String> {
    [
        "universal_fma",
        "sm80_m16n8k8_f16",
        "sm80_m16n8k16_f16",
        "sm80_m16n8k8_tf32",
        "sm80_m16n8k32_s8",
        "sm80_m8n8k4_f64",
        "cdna_m16n16k16_f16",
        "ldmatrix_x1",
        "ldmatrix_x2",
        "ldmatrix_x4",
        "ldmatrix_x1_trans",
        "ldmatrix_x2_trans",
        "ldmatrix_x4_trans",
    ]
    .into_iter()
    .map(String::from)
    .chain((8..=256).step_by(8).map(|n| format!("sm90_m64n{n}k16_f16")))
}
