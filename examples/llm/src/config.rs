//! The sizes and settings in `config.json`, as versions 4 and 5 of transformers write it.

use std::f64::consts::TAU;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tile_algebra::kernels::Activation;

use crate::files::read_json;

pub struct Config {
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    pub context: usize,
    pub epsilon: f32,
    pub activation: Activation,
    pub attention_bias: bool,
    /// Whether the head is the embedding, if the file says.
    pub is_tied: Option<bool>,
    /// The tokens that end a text.
    pub stops: Vec<u32>,
    theta: f64,
    scaling: Scaling,
}

/// How rotations are slowed, to reach a longer context.
enum Scaling {
    Linear { factor: f64 },
    Llama3 { factor: f64, low: f64, high: f64, context: f64 },
}

/// A JSON object in which `null` is the same as no entry.
struct Settings(Map<String, Value>);

impl Settings {
    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else { return Ok(None) };
        serde_json::from_value(value.clone()).with_context(|| format!("`{key}` cannot be {value}"))
    }

    fn positive(&self, key: &str, default: Option<f64>) -> Result<f64> {
        let value = self.get(key)?.or(default).with_context(|| format!("`{key}` is missing"))?;
        ensure!(value > 0.0, "`{key}` must be positive, but is {value}");
        Ok(value)
    }

    fn size(&self, key: &str, default: Option<usize>) -> Result<usize> {
        self.positive(key, default.map(|size| size as f64))?;
        Ok(self.get::<u32>(key)?.map(|size| size as usize).or(default).unwrap_or_default())
    }

    /// Refuses any value but the `usual` one.
    fn only(&self, key: &str, usual: Value) -> Result<()> {
        let is_usual = |found: &Value| {
            *found == usual || (found.is_number() && found.as_f64() == usual.as_f64())
        };
        match self.get(key)? {
            Some(found) if !is_usual(&found) => {
                bail!("`{key}` is {found}, but only {usual} is implemented")
            }
            _ => Ok(()),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(&Settings(read_json(path)?)).with_context(|| format!("in {}", path.display()))
    }

    fn new(file: &Settings) -> Result<Self> {
        file.only("model_type", "llama".into())?;
        file.only("architectures", ["LlamaForCausalLM"].into()).or_else(|error| {
            // The first converted checkpoints spell it otherwise.
            file.only("architectures", ["LLaMAForCausalLM"].into()).or(Err(error))
        })?;
        file.only("mlp_bias", false.into())?;
        file.only("rope_interleaved", false.into())?;
        file.only("partial_rotary_factor", 1.into())?;
        file.only("sliding_window", Value::Null)?;
        file.only("quantization_config", Value::Null)?;

        let (hidden, heads) =
            (file.size("hidden_size", None)?, file.size("num_attention_heads", None)?);
        let kv_heads = file.size("num_key_value_heads", Some(heads))?;
        ensure!(
            heads.is_multiple_of(kv_heads),
            "`num_attention_heads` ({heads}) is no multiple of `num_key_value_heads` ({kv_heads})"
        );
        let head_width = file.size("head_dim", Some(hidden / heads))?;
        ensure!(
            head_width.is_multiple_of(2),
            "`head_dim` must be even to be rotated, but is {head_width}"
        );
        let activation = match file.get::<String>("hidden_act")?.as_deref() {
            None | Some("silu" | "swish") => Activation::Silu,
            Some("gelu") => Activation::Gelu,
            Some("gelu_new" | "gelu_pytorch_tanh") => Activation::GeluTanh,
            Some("relu") => Activation::Relu,
            Some(other) => bail!("the `hidden_act` \"{other}\" is not implemented"),
        };
        let epsilon = file.get("rms_norm_eps")?.unwrap_or(1e-6);
        ensure!(epsilon >= 0.0, "`rms_norm_eps` cannot be {epsilon}");
        let stops = match file.get("eos_token_id") {
            Ok(one) => Vec::from_iter::<Option<u32>>(one),
            Err(_) => file.get("eos_token_id")?.unwrap_or_default(),
        };

        // Version 5 gathers these in `rope_parameters`, and lets the older key override it.
        let key = if file.get::<Value>("rope_scaling")?.is_some() {
            "rope_scaling"
        } else {
            "rope_parameters"
        };
        let rope = Settings(file.get(key)?.unwrap_or_default());
        let parameters = Settings(file.get("rope_parameters")?.unwrap_or_default());
        let theta = parameters.get("rope_theta")?.or(file.get("rope_theta")?).or(Some(10_000.0));
        Ok(Self {
            vocabulary: file.size("vocab_size", None)?,
            hidden,
            intermediate: file.size("intermediate_size", None)?,
            layers: file.size("num_hidden_layers", None)?,
            heads,
            kv_heads,
            head_width,
            context: file.size("max_position_embeddings", Some(2048))?,
            epsilon,
            activation,
            attention_bias: file.get("attention_bias")?.unwrap_or(false),
            is_tied: file.get("tie_word_embeddings")?,
            stops,
            theta: rope.positive("rope_theta", theta)?,
            scaling: Scaling::new(&rope).with_context(|| format!("in `{key}`"))?,
        })
    }

    /// The angle that each pair of a head turns from one position to the next.
    pub fn frequencies(&self) -> Vec<f32> {
        let pairs = self.head_width / 2;
        let plain = (0..pairs).map(|pair| self.theta.powf(-(pair as f64) / pairs as f64));
        plain.map(|frequency| self.scaling.apply(frequency) as f32).collect()
    }
}

impl Scaling {
    fn new(rope: &Settings) -> Result<Self> {
        rope.only("partial_rotary_factor", 1.into())?;
        let number = |key| rope.positive(key, None);
        match rope.get::<String>("rope_type")?.or(rope.get("type")?).as_deref() {
            None | Some("default") => {
                rope.only("factor", 1.into()).map(|()| Self::Linear { factor: 1.0 })
            }
            Some("linear") => Ok(Self::Linear { factor: number("factor")? }),
            Some("llama3") => Ok(Self::Llama3 {
                factor: number("factor")?,
                low: number("low_freq_factor")?,
                high: number("high_freq_factor")?,
                context: number("original_max_position_embeddings")?,
            }),
            Some(other) => bail!("the `rope_type` \"{other}\" is not implemented"),
        }
    }

    fn apply(&self, frequency: f64) -> f64 {
        match *self {
            Self::Linear { factor } => frequency / factor,
            Self::Llama3 { factor, low, high, context } => {
                let kept = ((context * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / factor)
            }
        }
    }
}
