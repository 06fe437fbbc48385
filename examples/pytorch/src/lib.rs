//! The Python module `tile_norm._native`. Tensors come and go through DLPack, and errors become exceptions.

mod kernel;

use dlpark::python::{ImportedDlpack, from_dlpack};
use dlpark::{ffi::DLDataType, versioned::Dlpack};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use tile_algebra::{prelude::*, tensor::DlpackError};

pyo3::create_exception!(tile_norm, NpuFault, PyRuntimeError, "The simulator's report of a fault.");

/// Runs the kernel on the CPU, and returns a DLPack capsule.
#[pyfunction]
fn rms_norm(x: &Bound<PyAny>, weight: &Bound<PyAny>, epsilon: f32) -> PyResult<Dlpack> {
    Ok(run(Cpu::new(), x, weight, epsilon)?.0)
}

/// Runs the kernel on the simulated NPU, and returns a DLPack capsule and the profile.
#[pyfunction]
fn simulate(
    x: &Bound<PyAny>,
    weight: &Bound<PyAny>,
    epsilon: f32,
    omitted_syncs: Vec<usize>,
) -> PyResult<(Dlpack, String)> {
    let (y, profile) = run(Npu::default().omitting_syncs(omitted_syncs), x, weight, epsilon)?;
    Ok((y, profile.to_string()))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{NpuFault, rms_norm, simulate};
}

/// Picks the element type, and lets other Python threads run meanwhile.
fn run<D: Device<Report: Send> + Send>(
    device: D,
    x: &Bound<PyAny>,
    weight: &Bound<PyAny>,
    epsilon: f32,
) -> PyResult<(Dlpack, D::Report)> {
    let (python, x, weight) = (x.py(), import(x)?, import(weight)?);
    let typed = match x.validate().map_err(|error| refused(error.into()))?.dtype() {
        DLDataType::F16 => run_as::<D, f16>,
        DLDataType::BF16 => run_as::<D, bf16>,
        // This refuses every other type, by name.
        _ => run_as::<D, f32>,
    };
    python.detach(|| typed(device, &x, &weight, epsilon))
}

fn run_as<D: Device, T: VectorFloat>(
    mut device: D,
    x: &Dlpack,
    weight: &Dlpack,
    epsilon: f32,
) -> PyResult<(Dlpack, D::Report)> {
    // SAFETY: as with any of PyTorch's operators, no other thread may write an input during the call.
    let x = unsafe { View::<T, Layout!((?, ?):(?, ?))>::from_dlpack(x) }.map_err(refused)?;
    // SAFETY: as above.
    let weight = unsafe { View::<T, Layout!((?,):(?,))>::from_dlpack(weight) }.map_err(refused)?;
    let mut y = x.zeros_like().map_err(|error| failed(error.into()))?;
    let report = kernel::rms_norm(&mut device, x, weight, epsilon, y.view_mut()).map_err(failed)?;
    Ok((y.into_dlpack().map_err(refused)?, report))
}

fn import(tensor: &Bound<PyAny>) -> PyResult<Dlpack> {
    match from_dlpack(tensor.as_borrowed(), None, None)? {
        ImportedDlpack::Versioned(tensor) => Ok(tensor),
        ImportedDlpack::Legacy(_) => Err(PyTypeError::new_err("the tensor must support DLPack 1")),
    }
}

fn refused(error: DlpackError) -> PyErr {
    match error {
        DlpackError::ElementType { .. } => PyTypeError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

fn failed(error: KernelError) -> PyErr {
    match error.fault() {
        Some(fault) => NpuFault::new_err(fault.to_string()),
        None => PyValueError::new_err(error.to_string()),
    }
}
