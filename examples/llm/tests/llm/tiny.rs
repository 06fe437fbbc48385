//! A generated model, whose sizes are multiples of little.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;
use tile_algebra::{bf16, f16};

pub struct Tiny {
    pub config: Value,
    /// The shape and the values, which every float type holds.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f64>)>,
    pub dtype: Dtype,
    pub shards: usize,
}

impl Tiny {
    pub fn new() -> Self {
        Self::with(json!({}))
    }

    /// With some settings changed. Those that are `null` are left out.
    pub fn with(changes: Value) -> Self {
        let config = json!({
            "architectures": ["LlamaForCausalLM"], "model_type": "llama", "hidden_act": "silu",
            "vocab_size": 37, "hidden_size": 35, "intermediate_size": 45, "num_hidden_layers": 2,
            "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 10, "max_position_embeddings": 300,
            "rms_norm_eps": 0.01, "rope_theta": 100, "rope_scaling": null, "tie_word_embeddings": false,
        });
        let mut model = Self { config, tensors: BTreeMap::new(), dtype: Dtype::F32, shards: 1 };
        model.set(changes);
        let [vocabulary, hidden, inner] =
            ["vocab_size", "hidden_size", "intermediate_size"].map(|key| model.size(key));
        let [q, kv] = model.heads().map(|heads| heads * model.head_width());

        let mut shapes = vec![
            ("model.embed_tokens.weight".to_string(), vec![vocabulary, hidden]),
            ("model.norm.weight".into(), vec![hidden]),
        ];
        if model.config["tie_word_embeddings"] != true {
            shapes.push(("lm_head.weight".into(), vec![vocabulary, hidden]));
        }
        for layer in 0..model.size("num_hidden_layers") {
            let mut add = |name: String, shape: &[usize]| {
                shapes.push((format!("model.layers.{layer}.{name}"), shape.to_vec()))
            };
            for (name, shape) in
                [("q", [q, hidden]), ("k", [kv, hidden]), ("v", [kv, hidden]), ("o", [hidden, q])]
            {
                add(format!("self_attn.{name}_proj.weight"), &shape);
                if model.config["attention_bias"] == true {
                    add(format!("self_attn.{name}_proj.bias"), &shape[..1]);
                }
            }
            for (name, shape) in
                [("gate", [inner, hidden]), ("up", [inner, hidden]), ("down", [hidden, inner])]
            {
                add(format!("mlp.{name}_proj.weight"), &shape);
            }
            for name in ["input", "post_attention"] {
                add(format!("{name}_layernorm.weight"), &[hidden]);
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for (name, shape) in shapes {
            let middle = if name.contains("norm") { 1.0 } else { 0.0 };
            let values = (0..shape.iter().product())
                .map(|_: usize| middle + f64::from(random.i8(-40..=40)) / 128.0)
                .collect();
            model.tensors.insert(name, (shape, values));
        }
        model
    }

    /// Changes the settings, and not the tensors.
    pub fn set(&mut self, changes: Value) {
        let config = self.config.as_object_mut().unwrap();
        for (key, value) in changes.as_object().unwrap() {
            _ = if value.is_null() {
                config.remove(key)
            } else {
                config.insert(key.clone(), value.clone())
            };
        }
    }

    pub fn size(&self, key: &str) -> usize {
        self.config[key].as_u64().unwrap_or(0) as usize
    }

    /// Those of queries, and those of keys.
    pub fn heads(&self) -> [usize; 2] {
        let heads = self.size("num_attention_heads");
        [heads, self.config["num_key_value_heads"].as_u64().map_or(heads, |heads| heads as usize)]
    }

    pub fn head_width(&self) -> usize {
        self.config["head_dim"]
            .as_u64()
            .map_or(self.size("hidden_size") / self.heads()[0], |width| width as usize)
    }

    pub fn save(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
        write("config.json", self.config.to_string().as_bytes());
        let encode = |&value: &f64| match self.dtype {
            Dtype::F16 => f16::from_f64(value).to_le_bytes().to_vec(),
            Dtype::BF16 => bf16::from_f64(value).to_le_bytes().to_vec(),
            _ => (value as f32).to_le_bytes().to_vec(),
        };
        let bytes: Vec<Vec<u8>> = self
            .tensors
            .values()
            .map(|(_, values)| values.iter().flat_map(encode).collect())
            .collect();
        let mut places = BTreeMap::new();
        for shard in 0..self.shards {
            let file = if self.shards == 1 {
                "model.safetensors".into()
            } else {
                format!("model-{shard}.safetensors")
            };
            let tensors = self.tensors.iter().zip(&bytes).skip(shard).step_by(self.shards);
            let views = tensors.map(|((name, (shape, _)), bytes)| {
                places.insert(name, file.clone());
                (name, TensorView::new(self.dtype, shape.clone(), bytes).unwrap())
            });
            write(&file, &safetensors::serialize(views, None).unwrap());
        }
        if self.shards > 1 {
            write(
                "model.safetensors.index.json",
                json!({"weight_map": places}).to_string().as_bytes(),
            );
        }
        folder
    }
}

/// The word `wN` is the token `N`.
pub fn save_tokenizer(folder: &Path) {
    let words: BTreeMap<_, _> = (0..37).map(|id| (format!("w{id}"), id)).collect();
    let tokenizer = json!({
        "version": "1.0", "truncation": null, "padding": null, "added_tokens": [], "normalizer": null,
        "pre_tokenizer": {"type": "WhitespaceSplit"}, "post_processor": null, "decoder": null,
        "model": {"type": "WordLevel", "vocab": words, "unk_token": "w0"},
    });
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
}
