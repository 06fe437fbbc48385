//! Where a model's files are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFRepositorySync, RepoTypeModel};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::de::DeserializeOwned;

pub enum Files {
    Folder(PathBuf),
    Hub(HFRepositorySync<RepoTypeModel>),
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
        match name.split_once('/') {
            Some((owner, name)) if is_word(owner) && is_word(name) && !model.exists() => {
                Ok(Self::Hub(HFClientSync::new()?.model(owner, name)))
            }
            _ => bail!("`{name}` is neither a folder nor a name on the hub, such as OWNER/MODEL"),
        }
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
            Self::Hub(repository) => {
                let request = || repository.download_file().filename(file);
                let cached = request().local_files_only(true).send();
                cached.or_else(|_| request().progress(Bar::new(file)).send()).with_context(|| {
                    format!(
                        "`{}` is not a folder, and its {file} could not be downloaded",
                        repository.repo_path()
                    )
                })
            }
        }
    }
}

struct Bar(ProgressBar);

impl Bar {
    fn new(file: &str) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")
            .expect("it is well formed");
        Self(
            ProgressBar::new(0)
                .with_style(style)
                .with_message(file.to_owned())
                .with_finish(ProgressFinish::AndClear),
        )
    }
}

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                files.iter().for_each(|file| self.0.set_position(file.bytes_completed))
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => {
                self.0.set_position(*bytes_completed)
            }
            DownloadEvent::Complete => self.0.finish_and_clear(),
        }
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
