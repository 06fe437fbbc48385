//! Classifies an image with ResNet-18, on the CPU or on the simulated NPU.
//!
//! ```text
//! curl -LO https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors
//! cargo run --release --manifest-path examples/resnet18/Cargo.toml -- model.safetensors [IMAGE] [--device npu] [--logits FILE]
//! ```
//!
//! `IMAGE` is a PNG or JPEG file; without one the input is a fixed pattern. Classes are printed as
//! their numbers in ImageNet-1k, from 0. `--logits` saves all 1,000 logits as a JSON array. With
//! `--device npu` the convolutions and the last layer run on the simulator, with every check on,
//! and each prints a line of its profile.

mod input;
mod model;
mod picture;
mod weights;

use std::ffi::OsString;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use tile_algebra::npu::Npu;
use tile_algebra::prelude::*;

use model::ResNet18;
use weights::WeightsFile;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Images = Owned<f32, tile_algebra::layout::results::RowMajor<(usize, usize, usize, usize)>>;

const USAGE: &str = "usage: resnet18 model.safetensors [IMAGE] [--device cpu|npu] [--logits FILE]";

#[derive(Default)]
struct Options {
    weights: PathBuf,
    image: Option<PathBuf>,
    logits: Option<PathBuf>,
    on_npu: bool,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let (mut options, mut paths) = (Self::default(), Vec::new());
        while let Some(argument) = arguments.next() {
            let mut value =
                || arguments.next().ok_or(format!("{} needs a value", argument.display()));
            match argument.to_str() {
                Some("--logits") => options.logits = Some(value()?.into()),
                Some("--device") => match value()? {
                    device if device == "cpu" || device == "npu" => {
                        options.on_npu = device == "npu"
                    }
                    device => {
                        return Err(format!("the device is cpu or npu, not {device:?}").into());
                    }
                },
                Some(flag) if flag.starts_with('-') => return Err(USAGE.into()),
                _ => paths.push(PathBuf::from(argument)),
            }
        }
        let mut paths = paths.into_iter();
        (options.weights, options.image) = (paths.next().ok_or(USAGE)?, paths.next());
        if paths.next().is_some() { Err(USAGE.into()) } else { Ok(options) }
    }
}

fn main() -> ExitCode {
    match Options::parse(std::env::args_os().skip(1)).and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // A decoder's message may have several lines.
            _ = writeln!(
                io::stderr(),
                "error: {}",
                error.to_string().trim_end().replace('\n', " ")
            );
            ExitCode::FAILURE
        }
    }
}

/// Prints a line. A reader that has seen enough, such as `head`, does not stop the work.
fn say(line: fmt::Arguments<'_>) -> io::Result<()> {
    writeln!(io::stdout(), "{line}").or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// Puts a file's name before an error about it.
fn about<T>(path: &Path, result: Result<T>) -> Result<T> {
    result.map_err(|error| format!("{}: {error}", path.display()).into())
}

fn run(options: &Options) -> Result<()> {
    let file = about(&options.weights, WeightsFile::read(&options.weights))?;
    let model =
        about(&options.weights, file.weights().and_then(|weights| ResNet18::load(&weights)))?;
    let input = match &options.image {
        Some(path) => about(path, input::from_file(path))?,
        None => input::pattern()?,
    };

    let start = Instant::now();
    let logits = model.logits(&input, &mut options.on_npu.then(Npu::default))?;
    let elapsed = start.elapsed();
    if logits.iter().any(|logit| !logit.is_finite()) {
        return about(
            &options.weights,
            Err("these weights give logits that are not finite".into()),
        );
    }

    let chances = View::new(&logits, row_major(logits.len()))?.softmax(0);
    let mut classes: Vec<usize> = (0..logits.len()).collect();
    classes.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
    for &class in &classes[..5] {
        say(format_args!(
            "class {class:3}  {:5.2}%  logit {:.4}",
            100.0 * chances[class],
            logits[class]
        ))?;
    }
    say(format_args!(
        "{elapsed:.1?} {}",
        if options.on_npu { "to simulate" } else { "on the CPU" }
    ))?;
    if let Some(path) = &options.logits {
        about(path, std::fs::write(path, serde_json::to_string(&logits)?).map_err(Into::into))?;
    }
    Ok(())
}
