//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Parser, ValueEnum};

/// Runs a Llama-architecture language model on portable kernels. RAYON_NUM_THREADS sets the number of threads.
#[derive(Parser)]
#[command(group = ArgGroup::new("input").required(true).args(["prompt", "ids", "bench"]))]
pub struct Arguments {
    /// A folder of Hugging Face's files, or a name on the hub
    #[arg(default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    pub model: PathBuf,
    /// Continues this text as it is, with no chat template
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Continues these tokens, and prints the new ones. Needs no tokenizer
    #[arg(long, value_name = "1,2,3", value_delimiter = ',', value_parser = |id: &str| id.trim().parse::<u32>())]
    pub ids: Option<Vec<u32>>,
    /// The most tokens to generate
    #[arg(long, value_name = "N", default_value_t = 64)]
    pub tokens: usize,
    /// Samples at this temperature; 0 is greedy [default: 0, or 1 with --top-k]
    #[arg(long, value_name = "T", allow_negative_numbers = true, value_parser = temperature)]
    pub temperature: Option<f32>,
    /// Samples among the K likeliest tokens [default: all]
    #[arg(long, value_name = "K")]
    pub top_k: Option<NonZeroUsize>,
    /// Makes sampling repeatable
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The type of the weights in memory [default: the file's own]
    #[arg(long, value_name = "TYPE")]
    pub weights: Option<Format>,
    /// Saves the logits after the prompt, as a JSON array
    #[arg(long, value_name = "FILE")]
    pub logits: Option<PathBuf>,
    /// `npu` is the simulator, with every check on
    #[arg(long, default_value = "cpu")]
    pub device: DeviceName,
    /// The chip that `--device npu` simulates [default: 3510]
    #[arg(long)]
    pub chip: Option<ChipName>,
    /// Prints the tokens a second for a prompt of 256 tokens, and for 32 more
    #[arg(long, conflicts_with_all = ["tokens", "temperature", "top_k", "seed", "logits"])]
    pub bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    F32,
    F16,
    Bf16,
    /// 8 bits each, with a scale for every 32
    Q8,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DeviceName {
    Cpu,
    Npu,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ChipName {
    #[value(name = "3510")]
    Ascend3510,
    #[value(name = "2201")]
    Ascend2201,
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    let number = text.parse().ok().filter(|number: &f32| number.is_finite() && *number >= 0.0);
    number.ok_or("it must be a number, and not negative")
}
