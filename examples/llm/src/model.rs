//! A Llama model's weights, and its forward pass.
//!
//! The input of each product with weights has the weights' own float type. All else is `f32`.

use anyhow::{Context, Result, bail};
use tile_algebra::kernels::{self, Activation, Mask, Pairs};
use tile_algebra::prelude::*;

use crate::arena::Arena;
use crate::checkpoint::{Checkpoint, read};
use crate::config::Config;
use crate::matrix::Matrix;
use crate::meter::Meter;

/// The most tokens that pass through the layers together, which bounds the memory for their activations.
const BATCH: usize = 256;

pub struct Model<'a, M> {
    config: &'a Config,
    embedding: M,
    first_norm: Vec<f32>,
    layers: Vec<Layer<M>>,
    /// None if it is the embedding.
    head: Option<M>,
    frequencies: Vec<f32>,
}

struct Layer<M> {
    /// Both in one matrix, which saves a launch.
    query_and_key: Linear<M>,
    value: Linear<M>,
    output: Linear<M>,
    mlp_norm: Vec<f32>,
    gate: M,
    up: M,
    down: M,
    /// That of the next layer's input, or of the head's.
    next_norm: Vec<f32>,
}

struct Linear<M> {
    matrix: M,
    bias: Option<Vec<f32>>,
}

/// The keys and the values of the tokens so far, for each layer, as `(heads, capacity, width)`.
pub struct Cache {
    pub tokens: usize,
    capacity: usize,
    layers: Vec<[Vec<f32>; 2]>,
}

impl Cache {
    /// It takes memory only as it fills.
    pub fn new(config: &Config, capacity: usize) -> Result<Self> {
        let zeros = || {
            let length = capacity.saturating_mul(config.kv_heads * config.head_width);
            bytemuck::try_zeroed_vec(length).ok().with_context(|| {
                format!("there is no room to cache {capacity} tokens: lower --tokens")
            })
        };
        let layers = (0..config.layers).map(|_| Ok([zeros()?, zeros()?])).collect::<Result<_>>()?;
        Ok(Self { tokens: 0, capacity, layers })
    }
}

impl<'a, M: Matrix> Model<'a, M> {
    pub fn load(config: &'a Config, mut checkpoint: Checkpoint) -> Result<Self> {
        let Config { vocabulary, hidden, intermediate, head_width, .. } = *config;
        let (q_width, kv_width) = (config.heads * head_width, config.kv_heads * head_width);
        let arena = &mut Arena::new();
        // Of the rows of some tensors, each named and counted.
        let mut matrix = |file: &mut Checkpoint, parts: &[(String, usize)], columns| {
            let take = |(name, rows): &(String, usize)| {
                file.take(&format!("{name}.weight"), &[*rows, columns])
            };
            let stored = parts.iter().map(take).collect::<Result<Vec<_>>>()?;
            M::load(arena, &stored, (parts.iter().map(|part| part.1).sum(), columns))
        };
        let norm = |file: &mut Checkpoint, name: &str| {
            read(&[file.take(&format!("{name}.weight"), &[hidden])?])
        };
        let input_norm = |layer: usize| match layer < config.layers {
            true => format!("model.layers.{layer}.input_layernorm"),
            false => "model.norm".into(),
        };

        let file = &mut checkpoint;
        let has = |wanted: &str| file.names().any(|name| name == wanted);
        let is_tied = config.is_tied.unwrap_or(!has("lm_head.weight"));
        // Of two tied tensors, a file may keep either.
        let keeps_head = is_tied && has("lm_head.weight") && !has("model.embed_tokens.weight");
        let table = if keeps_head { "lm_head" } else { "model.embed_tokens" };
        let embedding = matrix(file, &[(table.into(), vocabulary)], hidden)?;
        let head = (!is_tied)
            .then(|| matrix(file, &[("lm_head".into(), vocabulary)], hidden))
            .transpose()?;
        let (first_norm, mut layers) = (norm(file, &input_norm(0))?, Vec::new());
        for index in 0..config.layers {
            let prefix = format!("model.layers.{index}.");
            let attention =
                |name: &str, rows: usize| (format!("{prefix}self_attn.{name}_proj"), rows);
            let mlp = |name: &str, rows: usize| [(format!("{prefix}mlp.{name}_proj"), rows)];
            let mut linear = |file: &mut Checkpoint, parts: &[(String, usize)], columns| {
                let take =
                    |(name, rows): &(String, usize)| file.take(&format!("{name}.bias"), &[*rows]);
                let bias = config
                    .attention_bias
                    .then(|| read(&parts.iter().map(take).collect::<Result<Vec<_>>>()?));
                anyhow::Ok(Linear {
                    bias: bias.transpose()?,
                    matrix: matrix(file, parts, columns)?,
                })
            };
            layers.push(Layer {
                query_and_key: linear(
                    file,
                    &[attention("q", q_width), attention("k", kv_width)],
                    hidden,
                )?,
                value: linear(file, &[attention("v", kv_width)], hidden)?,
                output: linear(file, &[attention("o", hidden)], q_width)?,
                mlp_norm: norm(file, &format!("{prefix}post_attention_layernorm"))?,
                gate: matrix(file, &mlp("gate", intermediate), hidden)?,
                up: matrix(file, &mlp("up", intermediate), hidden)?,
                down: matrix(file, &mlp("down", hidden), intermediate)?,
                next_norm: norm(file, &input_norm(index + 1))?,
            });
            let is_stray =
                |name: &&str| name.starts_with(&prefix) && !name.ends_with("rotary_emb.inv_freq");
            if let Some(name) = file.names().find(is_stray) {
                bail!("the tensor `{name}` has no place in the model that config.json describes");
            }
        }
        Ok(Self { config, embedding, first_norm, layers, head, frequencies: config.frequencies() })
    }

    /// Adds some tokens to the cache, and gives the logits of the one to follow.
    pub fn forward(
        &self,
        meter: &mut Meter<impl Device>,
        cache: &mut Cache,
        ids: &[u32],
    ) -> Result<Vec<f32>> {
        let mut last = Vec::new();
        for batch in ids.chunks(BATCH) {
            last = self.decode(meter, cache, batch)?;
        }
        let Config { hidden, vocabulary, .. } = *self.config;
        let (mut logits, head) =
            (vec![0.0; vocabulary], self.head.as_ref().unwrap_or(&self.embedding));
        let (x, y) = (rows(&last, hidden), rows_mut(&mut logits, vocabulary));
        meter.run("linear", |device| {
            kernels::linear(device, x, head.weights(), None, Activation::None, y)
        })?;
        Ok(logits)
    }

    /// Runs the layers, and gives the last token's normalised state.
    fn decode(
        &self,
        meter: &mut Meter<impl Device>,
        cache: &mut Cache,
        ids: &[u32],
    ) -> Result<Vec<M::Input>> {
        let Config { hidden, intermediate, head_width, epsilon, activation, .. } = *self.config;
        let (q_width, kv_width) =
            (self.config.heads * head_width, self.config.kv_heads * head_width);
        let (before, after) = (cache.tokens, cache.tokens + ids.len());
        let scale = (head_width as f32).sqrt().recip();
        let positions: Vec<u32> = (before as u32..after as u32).collect();
        let wide = |width| vec![0.0_f32; ids.len() * width];
        let both_width = q_width + kv_width;
        let [mut residual, mut branch, mut both, mut turned_q] =
            [hidden, hidden, both_width, q_width].map(wide);
        let narrow = |width| vec![M::Input::default(); ids.len() * width];
        let [mut embedded, mut normed, mut attended, mut gated] =
            [hidden, hidden, q_width, intermediate].map(narrow);
        let (heads, kv_heads, count, head_pitch) =
            (self.config.heads, self.config.kv_heads, ids.len(), cache.capacity * head_width);
        let q_layout = layout!((heads, count, head_width):(head_width, q_width, 1));
        let of_both =
            |heads: usize| layout!((heads, count, head_width):(head_width, both_width, 1));
        let cached =
            |tokens: usize| layout!((kv_heads, tokens, head_width):(head_pitch, head_width, 1));
        // The new part of the cache, with a row for each token.
        let cache_rows = layout!((count, (head_width, kv_heads)):(head_width, (1, head_pitch)));

        let y = rows_mut(&mut embedded, hidden);
        meter.run("embedding", |device| {
            kernels::embedding(device, self.embedding.weights(), ids, y)
        })?;
        add_norm(meter, &embedded, &mut residual, &self.first_norm, epsilon, &mut normed)?;
        for (layer, [keys, values]) in self.layers.iter().zip(&mut cache.layers) {
            let (x, first) = (rows(&normed, hidden), before * head_width);
            layer.query_and_key.apply(meter, x, rows_mut(&mut both, both_width))?;
            layer.value.apply(meter, x, ViewMut::new(&mut values[first..], cache_rows)?)?;
            for (x, y) in [
                (View::new(&both, of_both(heads))?, ViewMut::new(&mut turned_q, q_layout)?),
                (
                    View::new(&both[q_width..], of_both(kv_heads))?,
                    ViewMut::new(&mut keys[first..], cached(count))?,
                ),
            ] {
                meter.run("rotary", |device| {
                    kernels::rotary(device, x, &positions, &self.frequencies, Pairs::Halves, y)
                })?;
            }
            let (q, y) = (View::new(&turned_q, q_layout)?, ViewMut::new(&mut attended, q_layout)?);
            let (k, v) = (View::new(keys, cached(after))?, View::new(values, cached(after))?);
            meter.run("flash_attention", |device| {
                kernels::flash_attention_with(device, q, k, v, Mask::CausalToLast, scale, y)
            })?;
            layer.output.apply(meter, rows(&attended, q_width), rows_mut(&mut branch, hidden))?;
            add_norm(meter, &branch, &mut residual, &layer.mlp_norm, epsilon, &mut normed)?;

            let (x, y) = (rows(&normed, hidden), rows_mut(&mut gated, intermediate));
            let (gate, up) = (layer.gate.weights(), layer.up.weights());
            meter.run("gated_linear", |device| {
                kernels::gated_linear(device, x, gate, up, activation, y)
            })?;
            let (x, y) = (rows(&gated, intermediate), rows_mut(&mut branch, hidden));
            meter.run("linear", |device| {
                kernels::linear(device, x, layer.down.weights(), None, Activation::None, y)
            })?;
            add_norm(meter, &branch, &mut residual, &layer.next_norm, epsilon, &mut normed)?;
        }
        cache.tokens = after;
        Ok(normed.split_off(normed.len() - hidden))
    }
}

impl<M: Matrix> Linear<M> {
    fn apply(
        &self,
        meter: &mut Meter<impl Device>,
        x: View<M::Input, RowMajor>,
        y: ViewMut<f32, impl FixedRank>,
    ) -> Result<()> {
        let weights = self.matrix.weights();
        meter.run("linear", |device| {
            kernels::linear(device, x, weights, self.bias.as_deref(), Activation::None, y)
        })
    }
}

fn add_norm(
    meter: &mut Meter<impl Device>,
    x: &[impl VectorFloat],
    residual: &mut [f32],
    gamma: &[f32],
    epsilon: f32,
    y: &mut [impl VectorFloat],
) -> Result<()> {
    let (x, residual, y) =
        (rows(x, gamma.len()), rows_mut(residual, gamma.len()), rows_mut(y, gamma.len()));
    meter
        .run("add_rms_norm", |device| kernels::add_rms_norm(device, x, residual, gamma, epsilon, y))
}

pub type RowMajor = Layout<(usize, usize), (isize, Ints!(1))>;

pub fn rows<T>(all: &[T], width: usize) -> View<'_, T, RowMajor> {
    View::new(all, row_major((all.len() / width, width))).expect("whole rows fit")
}

fn rows_mut<T>(all: &mut [T], width: usize) -> ViewMut<'_, T, RowMajor> {
    let layout = row_major((all.len() / width, width));
    ViewMut::new(all, layout).expect("whole rows fit")
}
