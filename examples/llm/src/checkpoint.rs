//! The tensors in a model's safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use memmap2::{Mmap, MmapOptions};
use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use tile_algebra::prelude::*;

use crate::files::{Files, read_json};

/// The elements that are mapped at a time. Mapped pages count as memory in use, beside their copies.
const PIECE: usize = 1 << 18;

/// The tensors that have not been taken yet.
pub struct Checkpoint(BTreeMap<String, Stored>);

pub struct Stored {
    file: Arc<File>,
    /// Where the file's data begin.
    start: usize,
    info: TensorInfo,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Checkpoint {
    pub fn open(files: &Files) -> Result<Self> {
        let paths: Vec<PathBuf> = match files.get("model.safetensors") {
            Ok(path) => vec![path],
            Err(error) => {
                let index: Index =
                    read_json(&files.get("model.safetensors.index.json").or(Err(error))?)?;
                let shards = BTreeSet::from_iter(index.weight_map.into_values());
                shards.iter().map(|shard| files.get(shard)).collect::<Result<_>>()?
            }
        };
        let mut tensors = BTreeMap::new();
        for path in paths {
            let mut read = || {
                let file = Arc::new(File::open(&path)?);
                let (length, header) =
                    SafeTensors::read_metadata(&map(&file, &MmapOptions::new())?)?;
                for (name, info) in header.tensors() {
                    let stored =
                        Stored { file: file.clone(), start: 8 + length, info: info.clone() };
                    ensure!(
                        tensors.insert(name.clone(), stored).is_none(),
                        "another shard has `{name}` too"
                    );
                }
                Ok(())
            };
            read().with_context(|| format!("{} is damaged or unreadable", path.display()))?;
        }
        Ok(Self(tensors))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The type that most bytes have.
    pub fn main_type(&self) -> Dtype {
        let bytes = |dtype: &Dtype| -> usize {
            let infos =
                self.0.values().map(|stored| &stored.info).filter(|info| info.dtype == *dtype);
            infos.map(|info| info.data_offsets.1 - info.data_offsets.0).sum()
        };
        [Dtype::F16, Dtype::BF16, Dtype::F32].into_iter().max_by_key(bytes).unwrap_or(Dtype::F32)
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Stored> {
        let stored =
            self.0.remove(name).with_context(|| format!("the tensor `{name}` is missing"))?;
        let TensorInfo { dtype, shape: found, .. } = &stored.info;
        ensure!(
            found == shape,
            "`{name}` has the shape {found:?}, but config.json implies {shape:?}"
        );
        match dtype {
            Dtype::F32 | Dtype::F16 | Dtype::BF16 => Ok(stored),
            _ => bail!("`{name}` holds {dtype}, but only F32, F16 and BF16 are implemented"),
        }
    }
}

/// The elements of some tensors, one after the other.
pub fn read<T: Number>(tensors: &[Stored]) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for_each_piece(tensors, |_, piece| {
        all.extend_from_slice(piece);
        Ok(())
    })?;
    Ok(all)
}

/// Visits some whole rows at a time, with the number of rows before them.
pub fn for_each_piece<T: Number>(
    tensors: &[Stored],
    mut visit: impl FnMut(usize, &[T]) -> Result<()>,
) -> Result<()> {
    let mut rows = 0;
    for Stored { file, start, info } in tensors {
        let TensorInfo { dtype, ref shape, data_offsets: (first, end) } = *info;
        let columns = shape.last().copied().unwrap_or(1);
        let step = (PIECE / columns).max(1) * columns * dtype.bitsize() / 8;
        for offset in (first..end).step_by(step) {
            let bytes = map(
                file,
                MmapOptions::new().offset((start + offset) as u64).len(step.min(end - offset)),
            )?;
            let piece = match dtype {
                Dtype::F16 => convert::<f16, T>(&bytes),
                Dtype::BF16 => convert::<bf16, T>(&bytes),
                _ => convert::<f32, T>(&bytes),
            };
            visit(rows, &piece)?;
            rows += piece.len() / columns;
        }
    }
    Ok(())
}

/// The format does not promise that the bytes are aligned.
fn convert<A: Number, T: Number>(bytes: &[u8]) -> Vec<T> {
    bytes
        .chunks_exact(size_of::<A>())
        .map(|one| bytemuck::pod_read_unaligned::<A>(one).cast())
        .collect()
}

fn map(file: &File, options: &MmapOptions) -> Result<Mmap> {
    // SAFETY: the file is only read, and nobody may change a model while it loads.
    Ok(unsafe { options.map(file) }?)
}
