//! From the prompt to ids, and from new ids to what is printed.

use anyhow::{Context, Result, anyhow};
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override};

use crate::files::Files;

pub enum Printer {
    /// With what goes before the next one.
    Ids(&'static str),
    Text(Box<DecodeStream>),
}

/// The ids of a prompt, and the printer of its continuation.
pub fn encode(files: &Files, prompt: &str) -> Result<(Vec<u32>, Printer)> {
    let path =
        files.get("tokenizer.json").context("--prompt needs a tokenizer, and --ids does not")?;
    let tokenizer = tokenizers::from_file(&path)
        .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let mut whole = EncodeOptions::default();
    (whole.padding, whole.truncation) = (Override::Off, Override::Off);
    let encodings = tokenizer
        .encode(prompt, &whole)
        .wait()
        .map_err(|error| anyhow!("cannot encode the prompt: {error}"))?;
    let ids = encodings[0].ids().to_vec();
    let stream = tokenizer.decode_stream(ids.clone(), DecodeOptions::default());
    Ok((ids, Printer::Text(stream.into())))
}

impl Printer {
    /// Part of a character waits for the token that ends it.
    pub fn show(&mut self, id: u32) -> Result<String> {
        match self {
            Self::Ids(separator) => Ok(format!("{}{id}", std::mem::replace(separator, ","))),
            Self::Text(stream) => {
                let text = stream
                    .step(&[id])
                    .map_err(|error| anyhow!("cannot decode the token {id}: {error}"))?;
                Ok(text.unwrap_or_default())
            }
        }
    }
}
