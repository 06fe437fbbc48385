//! Named `f32` tensors in a safetensors file.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::{Dtype, SafeTensors};
use tile_algebra::dynamic::{DynLayout, DynTuple};
use tile_algebra::prelude::*;

use crate::Result;

pub struct WeightsFile {
    buffer: Vec<u8>,
    start: usize,
}

impl WeightsFile {
    /// The header can have any length, so this places the file where the data after it is aligned.
    pub fn read(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut header_length = Vec::new();
        file.by_ref().take(8).read_to_end(&mut header_length)?;
        let low_byte = header_length.first().copied().unwrap_or_default();
        let start = usize::from(low_byte.wrapping_neg()) % align_of::<f32>();
        let mut buffer = [vec![0; start], header_length].concat();
        file.read_to_end(&mut buffer)?;
        Ok(Self { buffer, start })
    }

    pub fn weights(&self) -> Result<Weights<'_>> {
        let tensors = SafeTensors::deserialize(&self.buffer[self.start..]);
        Ok(Weights(tensors.map_err(|error| format!("not a complete safetensors file: {error}"))?))
    }
}

pub struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.0.tensor(name).is_ok()
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Parameter<'a>> {
        let tensor = self.0.tensor(name).map_err(|error| format!("not ResNet-18: {error}"))?;
        let (dtype, found) = (tensor.dtype(), tensor.shape());
        if dtype != Dtype::F32 || found != shape {
            return Err(
                format!("`{name}` is {dtype} {found:?}, but ResNet-18 has F32 {shape:?}").into()
            );
        }
        let values = match bytemuck::try_cast_slice(tensor.data()) {
            Ok(in_place) if cfg!(target_endian = "little") => Cow::Borrowed(in_place),
            _ => tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
        };
        Ok(Parameter {
            values,
            layout: DynLayout::row_major(shape.iter().copied().collect::<DynTuple>()),
        })
    }
}

/// The file's own bytes, unless they are misaligned.
pub struct Parameter<'a> {
    values: Cow<'a, [f32]>,
    layout: DynLayout,
}

impl Parameter<'_> {
    pub fn view(&self) -> View<'_, f32, DynLayout> {
        View::new(&self.values, self.layout.clone()).expect("a checked shape")
    }
}
