//! Where a model's files are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::api::sync::{ApiBuilder, ApiRepo};
use serde::de::DeserializeOwned;

pub enum Files {
    Folder(PathBuf),
    Hub(String, Box<ApiRepo>),
}

impl Files {
    /// A folder if there is one, and otherwise a name on the hub.
    pub fn new(model: &Path) -> Result<Self> {
        if model.is_dir() {
            return Ok(Self::Folder(model.into()));
        }
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let name = model.to_string_lossy();
        ensure!(
            !model.exists() && name.split_once('/').is_some_and(|(a, b)| is_word(a) && is_word(b)),
            "`{name}` is neither a folder nor a name on the hub, such as OWNER/MODEL"
        );
        let repository = ApiBuilder::from_env().with_retries(3).build()?.model(name.to_string());
        Ok(Self::Hub(name.into(), repository.into()))
    }

    /// The path of a file, which is downloaded if need be.
    pub fn get(&self, file: &str) -> Result<PathBuf> {
        ensure!(Path::new(file).file_name() == Some(file.as_ref()), "`{file}` is not a file name");
        match self {
            Self::Folder(folder) => {
                let path = folder.join(file);
                ensure!(path.is_file(), "{} is missing", path.display());
                Ok(path)
            }
            Self::Hub(name, repository) => repository.get(file).with_context(|| {
                format!("`{name}` is not a folder, and its {file} could not be downloaded")
            }),
        }
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
