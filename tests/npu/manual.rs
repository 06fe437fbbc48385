//! What the manual quotes is what the simulator prints.

use tile_algebra::kernels;
use tile_algebra::prelude::*;

use crate::raw_flags;
use crate::support::{assert_in_manual, fault};

#[test]
fn the_race_report() {
    let a = Owned::zeros(row_major((50, 50))).unwrap();
    let (mut npu, mut c) = (Npu::default().omitting_syncs([raw_flags::FIRST_WAIT]), a.clone());
    let report = fault(raw_flags::matmul(&mut npu, a.view(), a.view(), c.view_mut()));
    let as_run_from_the_root =
        report.to_string().replace('\\', "/").replace("tests/npu/../../", "");
    assert_in_manual("README.md", &format!("```text\n{as_run_from_the_root}\n```"));
}

#[test]
fn the_profile() {
    let a = Owned::<f16, _>::zeros(row_major((64, 64))).unwrap();
    let mut c = a.clone();
    let profile = kernels::matmul(&mut Npu::default(), a.view(), a.view(), c.view_mut()).unwrap();
    assert_in_manual("docs/npu.md", &format!("```text\n{profile}\n```"));
}
