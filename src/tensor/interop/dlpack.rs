//! DLPack's element types and descriptors. The conversions that trust them are in `foreign`.

use super::{
    StridedLayout,
    strides::{disassemble, row_major_stride},
};
use crate::{
    layout::{LayoutError, Mapping, Refusal, sealed::TRUSTED},
    tensor::{Number, element::sealed::Kind},
};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::ptr;
use dlpark::{
    DlpackFlags,
    allocation::dynamic::Initialized,
    ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensorVersioned, DLTensor},
    metadata::Dynamic,
};

/// An element that DLPack has a type for: a [`Number`], `bool` or, with the `fp8` feature, an 8-bit float.
///
/// ```
/// use tile_algebra::{bf16, dlpark::ffi::DLDataType, tensor::DlpackElement};
///
/// assert_eq!(bf16::DTYPE, DLDataType::BF16);
/// ```
#[diagnostic::on_unimplemented(
    message = "DLPack has no type for `{Self}`",
    note = "use `f64`, `f32`, `f16`, `bf16`, an fp8 type, an integer of 8 to 64 bits, or `bool`"
)]
pub trait DlpackElement: Sealed + Send + Sync + 'static {
    /// What a tensor of these elements has as its `dtype`.
    const DTYPE: DLDataType;
}

/// Conversions believe `DTYPE`.
pub trait Sealed {}

impl<T: Number> Sealed for T {}

#[diagnostic::do_not_recommend]
impl<T: Number> DlpackElement for T {
    const DTYPE: DLDataType = {
        let code = match T::KIND {
            Kind::F64 | Kind::F32 | Kind::F16 => DLDataTypeCode::FLOAT,
            Kind::Bf16 => DLDataTypeCode::BFLOAT,
            Kind::I8 | Kind::I16 | Kind::I32 | Kind::I64 => DLDataTypeCode::INT,
            Kind::U8 | Kind::U16 | Kind::U32 | Kind::U64 => DLDataTypeCode::UINT,
        };
        DLDataType::scalar(code, 8 * size_of::<T>() as u8)
    };
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),*) => {$(
        impl Sealed for $type {}

        #[diagnostic::do_not_recommend]
        impl DlpackElement for $type {
            const DTYPE: DLDataType = DLDataType::$dtype;
        }
    )*};
}

elements!(bool: BOOL);
#[cfg(feature = "fp8")]
elements!(microfloat::f8e4m3fn: F8E4M3FN, microfloat::f8e5m2: F8E5M2, microfloat::f8e8m0fnu: F8E8M0FNU);

/// Why a tensor cannot be converted to or from DLPack.
///
/// ```
/// # use tile_algebra::{dynamic::DynLayout, prelude::*};
/// let tensor = Owned::<f64, _>::zeros(row_major(4))?.into_dlpack()?;
/// // SAFETY: the tensor owns its elements, and no one else has it.
/// let error = unsafe { View::<bf16, DynLayout>::from_dlpack(&tensor) }.unwrap_err();
/// assert_eq!(error.to_string(), "expected a DLPack tensor of bfloat16, but found one of float64");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DlpackError {
    /// The elements are not in the CPU's memory. Memory that is pinned for a GPU counts as the CPU's.
    #[error("the DLPack tensor is on {}, not on the CPU", device_name(*device))]
    #[non_exhaustive]
    Device {
        /// Where they are.
        device: DLDevice,
    },
    /// The elements have another type than the view's.
    #[error("expected a DLPack tensor of {}, but found one of {}", type_name(*expected), type_name(*found))]
    #[non_exhaustive]
    ElementType {
        /// The view's type.
        expected: DLDataType,
        /// The tensor's.
        found: DLDataType,
    },
    /// A mutable view was asked of a read-only tensor.
    #[error("the DLPack tensor is read-only, so it has no mutable view")]
    ReadOnly,
    /// The descriptor breaks DLPack's rules, as with a negative rank.
    #[error("the DLPack tensor is malformed: {0}")]
    Malformed(#[from] dlpark::tensor::Error),
    /// The shape, the strides or the address cannot be represented on the other side.
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

/// The name that NumPy and PyTorch use, where they have one.
fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let (family, format) = match code {
        DLDataTypeCode::INT => ("int", ""),
        DLDataTypeCode::UINT => ("uint", ""),
        DLDataTypeCode::FLOAT => ("float", ""),
        DLDataTypeCode::BFLOAT => ("bfloat", ""),
        DLDataTypeCode::COMPLEX => ("complex", ""),
        DLDataTypeCode::BOOL if (bits, lanes) == (8, 1) => return "bool".into(),
        DLDataTypeCode::FLOAT8_E4M3FN => ("float", "_e4m3fn"),
        DLDataTypeCode::FLOAT8_E5M2 => ("float", "_e5m2"),
        DLDataTypeCode::FLOAT8_E8M0FNU => ("float", "_e8m0fnu"),
        DLDataTypeCode::FLOAT4_E2M1FN => ("float", "_e2m1fn"),
        DLDataTypeCode(code) => return format!("type (code {code}, bits {bits}, lanes {lanes})"),
    };
    match lanes {
        1 => format!("{family}{bits}{format}"),
        _ => format!("{family}{bits}{format}_x{lanes}"),
    }
}

fn device_name(DLDevice { device_type, device_id }: DLDevice) -> String {
    let name = match device_type {
        DLDeviceType::CUDA => "cuda",
        DLDeviceType::ROCM => "rocm",
        DLDeviceType::METAL => "metal",
        DLDeviceType(code) => return format!("device {device_id} of type {code}"),
    };
    format!("{name}:{device_id}")
}

const HOST_MEMORIES: [DLDeviceType; 3] =
    [DLDeviceType::CPU, DLDeviceType::CUDAHOST, DLDeviceType::ROCMHOST];

/// The address of a descriptor's first element, which is yet to be checked, and its layout.
pub(super) fn interpret<T: DlpackElement, L: StridedLayout>(
    tensor: &DLTensor,
    shape: &[i64],
    strides: Option<&[i64]>,
    operation: &'static str,
) -> Result<(*mut T, L), DlpackError> {
    if !HOST_MEMORIES.contains(&tensor.device.device_type) {
        return Err(DlpackError::Device { device: tensor.device });
    }
    if tensor.dtype != T::DTYPE {
        return Err(DlpackError::ElementType { expected: T::DTYPE, found: tensor.dtype });
    }
    let refused = |refusal: Refusal| refusal.of(operation);
    let layout: L = layout_of(shape, strides, size_of::<T>()).map_err(refused)?;
    let data = tensor.data.cast::<T>();
    // An offset must not hide that the pointer is null.
    if data.is_null() || layout.size() == 0 {
        return Ok((data, layout));
    }
    let (start, address) = (i128::from(tensor.byte_offset), data.addr());
    let outside = Refusal::OutsideMemory { start, end: start + size_of::<T>() as i128, address };
    let first = usize::try_from(address as i128 + start).map_err(|_| refused(outside))?;
    Ok((data.with_addr(first), layout))
}

fn layout_of<L: StridedLayout>(
    shape: &[i64],
    strides: Option<&[i64]>,
    element_size: usize,
) -> Result<L, Refusal> {
    let narrow = |value: i64| {
        isize::try_from(value)
            .map_err(|_| Refusal::Overflow { left: value.into(), right: element_size as i128 })
    };
    let extent = |&value: &i64| {
        let extent = narrow(value)?;
        usize::try_from(extent).map_err(|_| Refusal::NegativeExtent { extent })
    };
    let shape = shape.iter().map(extent).collect::<Result<Vec<_>, _>>()?;
    L::assemble(TRUSTED, &shape, |mode| match strides {
        Some(strides) => narrow(strides[mode]),
        None => Ok(row_major_stride(&shape, mode)),
    })
}

/// A descriptor of the elements that `layout` reaches from `origin`. It drops `owner` when it is deleted.
pub(super) fn describe<T: DlpackElement>(
    origin: *mut T,
    layout: &impl Mapping,
    flags: DlpackFlags,
    owner: impl Send + 'static,
    operation: &'static str,
) -> Result<Initialized<DLManagedTensorVersioned>, DlpackError> {
    let (shape, strides) = disassemble(layout).map_err(|refusal| refusal.of(operation))?;
    let mut tensor = Dynamic::new(shape, strides)
        .initialize(Box::new(owner))
        .expect("a layout has few modes, and its extents and strides fit an `isize`");
    // DLPack asks for a null pointer where there are no elements.
    let data = if layout.size() == 0 { ptr::null_mut() } else { origin.cast() };
    tensor.set_data(data).set_device(DLDevice::CPU).set_dtype(T::DTYPE).set_flags(flags)?;
    Ok(tensor)
}
