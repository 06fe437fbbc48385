//! The matmul example, on NumPy files that are written here byte by byte.

use std::fs;
use std::path::PathBuf;

use tile_algebra::f16;

#[path = "../../examples/matmul.rs"]
#[allow(dead_code, reason = "the tests stand in for `main`")]
mod matmul;

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("matmul-example-{name}.npy"))
}

fn npy(name: &str, dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> PathBuf {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    fs::write(
        path(name),
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), data].concat(),
    )
    .unwrap();
    path(name)
}

#[test]
fn multiplies_files_of_either_order_and_any_float() {
    let a = npy(
        "a",
        "<f8",
        "True",
        "(2, 3)",
        [1.0, 4.0, 2.0, 5.0, 3.0, 6.0].map(f64::to_le_bytes).as_flattened(),
    );
    let b = npy(
        "b",
        ">f2",
        "False",
        "(3, 1)",
        [1.0, 10.0, 100.0].map(|x| f16::from_f32(x).to_be_bytes()).as_flattened(),
    );
    matmul::run(&[a, b, path("c")], &mut std::io::sink()).unwrap();
    let product = npyz::NpyFile::new(fs::File::open(path("c")).unwrap()).unwrap();
    assert_eq!(product.shape(), [2, 1]);
    assert_eq!(product.into_vec::<f32>().unwrap(), [321.0, 654.0]);
}

#[test]
fn bad_files_get_one_line() {
    let good = npy("good", "<f4", "False", "(2, 2)", &[0; 16]);
    let cases = [
        (path("missing"), "missing.npy: "),
        (npy("cut", "<f4", "False", "(2, 2)", &[0; 15]), "the file is truncated"),
        (npy("wide", "<f4", "False", "(1, 3)", &[0; 12]), "cannot multiply 1×3 by 2×2"),
        (npy("integers", "<i4", "False", "(2, 2)", &[0; 16]), "expected f16, f32 or f64"),
        (npy("vector", "<f4", "False", "(2,)", &[0; 8]), "expected a matrix"),
    ];
    for (bad, text) in cases {
        let error = matmul::run(&[bad, good.clone(), path("unwritten")], &mut std::io::sink())
            .unwrap_err()
            .to_string();
        assert!(error.contains(text) && !error.contains('\n'), "{error}");
    }
    assert!(!path("unwritten").exists());
}

#[test]
fn values_that_f32_cannot_hold_are_refused() {
    let multiply = |row: [f64; 3], factor: f64| {
        let a = npy("row", "<f8", "False", "(1, 3)", row.map(f64::to_le_bytes).as_flattened());
        let b = npy("column", "<f8", "False", "(3, 1)", [factor.to_le_bytes(); 3].as_flattened());
        matmul::run(&[a, b], &mut std::io::sink()).map_err(|error| error.to_string())
    };
    let cases = [
        ([1.0, 1e-60, 0.0], 1.0, "row.npy: 1e-60 is too small for f32"),
        ([1.0, 1e-44, 0.0], 1.0, "row.npy: 1e-44 is too small for f32"),
        ([1.0; 3], -1e39, "column.npy: -1e39 is too large for f32"),
        (
            [2_f64.powi(100); 3],
            2_f64.powi(30),
            "of the product: 4.0833884030512616e39 is too large for f32",
        ),
        ([1e-30; 3], 1e-30, "is too small for f32"),
        ([1e30, -1e30, 0.0], 1e30, "the terms of 0e0 are too large to sum in f32"),
    ];
    for (row, factor, text) in cases {
        let error = multiply(row, factor).unwrap_err();
        assert!(error.ends_with(text), "{error}");
    }
    for row in [[1.0, -1.0, 1e-30], [2_f64.powi(-100); 3], [f64::INFINITY, 1.0, 0.0], [f64::NAN; 3]]
    {
        assert_eq!(multiply(row, 2_f64.powi(-45)), Ok(()), "{row:?}");
    }
}
