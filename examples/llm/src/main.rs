//! Runs a Llama-architecture language model, with every operation on tensors a portable kernel.

mod arena;
mod arguments;
mod checkpoint;
mod config;
mod files;
mod matrix;
mod meter;
mod model;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;
use std::{fs, slice};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use safetensors::Dtype;
use tile_algebra::kernels;
use tile_algebra::prelude::*;

use crate::arguments::{Arguments, ChipName, DeviceName, Format};
use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::files::Files;
use crate::matrix::{Dense, Matrix, Q8};
use crate::meter::Meter;
use crate::model::{Cache, Model, rows};
use crate::text::Printer;

/// The tokens of the benchmark's prompt, and those that follow it one by one.
const BENCH: (usize, usize) = (256, 32);

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Within the pool, a launch shares its work without waking a thread.
    let Err(error) = rayon::scope(|_| start(&arguments)) else { return ExitCode::SUCCESS };
    if error
        .downcast_ref()
        .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}

/// All that is settled before the weights are read.
struct Job<'a> {
    arguments: &'a Arguments,
    config: &'a Config,
    prompt: Vec<u32>,
    printer: Printer,
}

fn start(arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.chip.is_none() || arguments.device == DeviceName::Npu,
        "--chip needs --device npu"
    );
    let files = Files::new(&arguments.model)?;
    let config = &Config::read(&files.get("config.json")?)?;
    let Config { context, vocabulary, .. } = *config;
    let (prompt, printer) = match (&arguments.prompt, &arguments.ids) {
        (Some(text), _) => text::encode(&files, text)?,
        (_, Some(ids)) => (ids.clone(), Printer::Ids("")),
        _ => (
            (0..BENCH.0 + BENCH.1).map(|index| ((100 + index) % vocabulary) as u32).collect(),
            Printer::Ids(""),
        ),
    };
    let (what, length) = (if arguments.bench { "--bench" } else { "the prompt" }, prompt.len());
    ensure!(length > 0, "the prompt is empty");
    ensure!(
        length <= context,
        "{what} has {length} tokens, which is longer than the model's context of {context}"
    );
    if let Some(id) = prompt.iter().find(|&&id| id as usize >= vocabulary) {
        bail!("the id {id} is outside the vocabulary of {vocabulary} tokens");
    }

    let (job, checkpoint) = (Job { arguments, config, prompt, printer }, Checkpoint::open(&files)?);
    match (arguments.weights, checkpoint.main_type()) {
        (Some(Format::Q8), _) => job.load::<Q8>(checkpoint),
        (Some(Format::Bf16), _) | (None, Dtype::BF16) => job.load::<Dense<bf16>>(checkpoint),
        (Some(Format::F16), _) | (None, Dtype::F16) => job.load::<Dense<f16>>(checkpoint),
        (Some(Format::F32) | None, _) => job.load::<Dense<f32>>(checkpoint),
    }
}

impl Job<'_> {
    fn load<M: Matrix>(self, checkpoint: Checkpoint) -> Result<()> {
        let model = &Model::<M>::load(self.config, checkpoint)?;
        match (self.arguments.device, self.arguments.chip) {
            (DeviceName::Cpu, _) => self.run(model, Cpu::new()),
            (_, Some(ChipName::Ascend2201)) => self.run(model, Npu::new(Chip::ascend_2201())),
            (_, Some(ChipName::Ascend3510) | None) => {
                self.run(model, Npu::new(Chip::ascend_3510()))
            }
        }
    }

    fn run(self, model: &Model<impl Matrix>, device: impl Device) -> Result<()> {
        let meter = &mut Meter::new(device, self.arguments.device == DeviceName::Npu);
        if self.arguments.bench { self.bench(model, meter) } else { self.generate(model, meter) }?;
        Ok(meter.report(&mut io::stderr())?)
    }

    fn generate(
        mut self,
        model: &Model<impl Matrix>,
        meter: &mut Meter<impl Device>,
    ) -> Result<()> {
        let Arguments { tokens, temperature, top_k, seed, .. } = *self.arguments;
        let temperature = temperature.unwrap_or(if top_k.is_some() { 1.0 } else { 0.0 });
        let mut random = seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let capacity = self.prompt.len().saturating_add(tokens).min(self.config.context);
        let cache = &mut Cache::new(self.config, capacity)?;
        let (out, log) = (&mut io::stdout(), &mut io::stderr());

        let mut logits = finite(model.forward(meter, cache, &self.prompt)?)?;
        let prefilled = meter.now();
        if let Some(path) = &self.arguments.logits {
            fs::write(path, serde_json::to_vec(&logits)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let (started, mut is_full) = (meter.now(), false);
        for count in 1..=tokens {
            let (row, mut id) = (rows(&logits, logits.len()), 0);
            let chosen = slice::from_mut(&mut id);
            if temperature == 0.0 {
                meter.run("argmax", |device| kernels::argmax(device, row, chosen))?;
            } else {
                let (k, draw) = (top_k.map_or(usize::MAX, usize::from), [random.f32()]);
                meter.run("sample_top_k", |device| {
                    kernels::sample_top_k(device, row, k, temperature, &draw, chosen)
                })?;
            }
            write!(out, "{}", self.printer.show(id)?)?;
            out.flush()?;
            if count == tokens || self.config.stops.contains(&id) {
                break;
            }
            is_full = cache.tokens == self.config.context;
            if is_full {
                break;
            }
            logits = finite(model.forward(meter, cache, &[id])?)?;
        }
        writeln!(out)?;

        if is_full {
            writeln!(log, "stopped at the end of the model's context of {} tokens", cache.tokens)?;
        }
        let estimated = if meter.is_simulated { ", estimated" } else { "" };
        let (prompt, decoded) = (self.prompt.len(), cache.tokens - self.prompt.len());
        for (phase, count, seconds) in
            [("prefill", prompt, prefilled), ("decode", decoded, meter.now() - started)]
        {
            if count > 0 {
                writeln!(
                    log,
                    "{phase}: {count} tokens, {:.1} tokens a second{estimated}",
                    count as f64 / seconds
                )?;
            }
        }
        Ok(())
    }

    /// The best of three rounds, or one estimate.
    fn bench(self, model: &Model<impl Matrix>, meter: &mut Meter<impl Device>) -> Result<()> {
        let ((prompt, rest), mut prefill, mut decode) =
            (self.prompt.split_at(BENCH.0), 0.0_f64, 0.0_f64);
        for _ in 0..if meter.is_simulated { 1 } else { 3 } {
            let (cache, start) = (&mut Cache::new(self.config, self.prompt.len())?, meter.now());
            model.forward(meter, cache, prompt)?;
            let middle = meter.now();
            rest.chunks(1).try_for_each(|id| model.forward(meter, cache, id).map(drop))?;
            prefill = prefill.max(prompt.len() as f64 / (middle - start));
            decode = decode.max(rest.len() as f64 / (meter.now() - middle));
        }
        Ok(writeln!(io::stdout(), "prefill {prefill:.1}\ndecode {decode:.1}")?)
    }
}

fn finite(logits: Vec<f32>) -> Result<Vec<f32>> {
    ensure!(
        logits.iter().all(|logit| logit.is_finite()),
        "the logits are not finite: the weights are damaged, or overflow this type and need --weights f32"
    );
    Ok(logits)
}
