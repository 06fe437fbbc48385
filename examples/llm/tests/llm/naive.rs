//! The forward pass as plain loops in `f64`.

use std::f64::consts::TAU;

use crate::tiny::Tiny;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn frequency(model: &Tiny, pair: usize) -> f64 {
    let rope = model.config.get("rope_parameters").unwrap_or(&model.config["rope_scaling"]);
    let theta = rope["rope_theta"].as_f64().or(model.config["rope_theta"].as_f64()).unwrap_or(1e4);
    let (plain, number) = (theta.powf(-2.0 * pair as f64 / model.head_width() as f64), |key| {
        rope[key].as_f64().unwrap_or(1.0)
    });
    let slowed = plain / number("factor");
    if rope["rope_type"] != "llama3" {
        return slowed;
    }
    let [low, high, context] =
        ["low_freq_factor", "high_freq_factor", "original_max_position_embeddings"].map(number);
    match TAU / plain {
        wavelength if wavelength < context / high => plain,
        wavelength if wavelength > context / low => slowed,
        wavelength => slowed + (plain - slowed) * (context / wavelength - low) / (high - low),
    }
}

/// The logits after each token.
pub fn logits(model: &Tiny, ids: &[usize]) -> Vec<Vec<f64>> {
    let (hidden, width, [heads, kv_heads]) =
        (model.size("hidden_size"), model.head_width(), model.heads());
    let tensor = |name: String| model.tensors.get(&name).map(|(_, values)| values);
    let linear = |name: &str, x: &[f64]| -> Vec<f64> {
        let (rows, bias) = (
            tensor(format!("{name}.weight")).unwrap().chunks(x.len()),
            tensor(format!("{name}.bias")),
        );
        rows.enumerate().map(|(j, row)| dot(row, x) + bias.map_or(0.0, |bias| bias[j])).collect()
    };
    let norm = |name: &str, x: &[f64]| -> Vec<f64> {
        let root = (dot(x, x) / hidden as f64
            + model.config["rms_norm_eps"].as_f64().unwrap_or(1e-6))
        .sqrt();
        x.iter()
            .zip(tensor(format!("{name}.weight")).unwrap())
            .map(|(x, gamma)| x / root * gamma)
            .collect()
    };
    let rotate = |mut x: Vec<f64>, position: usize| {
        for head in x.chunks_mut(width) {
            for j in 0..width / 2 {
                let ((sin, cos), a, b) = (
                    (position as f64 * frequency(model, j)).sin_cos(),
                    head[j],
                    head[j + width / 2],
                );
                (head[j], head[j + width / 2]) = (a * cos - b * sin, b * cos + a * sin);
            }
        }
        x
    };
    let add = |state: &mut [f64], branch: Vec<f64>| {
        state.iter_mut().zip(branch).for_each(|(x, y)| *x += y)
    };

    let table = tensor("model.embed_tokens.weight".into()).unwrap();
    let mut states: Vec<Vec<f64>> =
        ids.iter().map(|id| table[id * hidden..][..hidden].to_vec()).collect();
    for layer in 0..model.size("num_hidden_layers") {
        let (name, mut keys, mut values) =
            (|part| format!("model.layers.{layer}.{part}"), Vec::new(), Vec::new());
        for (position, state) in states.iter_mut().enumerate() {
            let x = norm(&name("input_layernorm"), state);
            let q = rotate(linear(&name("self_attn.q_proj"), &x), position);
            keys.push(rotate(linear(&name("self_attn.k_proj"), &x), position));
            values.push(linear(&name("self_attn.v_proj"), &x));
            let mut attended = Vec::new();
            for (head, q) in q.chunks(width).enumerate() {
                let first = head / (heads / kv_heads) * width;
                let weights: Vec<f64> = keys
                    .iter()
                    .map(|key| (dot(q, &key[first..]) / (width as f64).sqrt()).exp())
                    .collect();
                let mean = |c: usize| {
                    weights.iter().zip(&values).map(|(w, value)| w * value[first + c]).sum::<f64>()
                        / weights.iter().sum::<f64>()
                };
                attended.extend((0..width).map(mean));
            }
            add(state, linear(&name("self_attn.o_proj"), &attended));

            let x = norm(&name("post_attention_layernorm"), state);
            let activate = |x: f64| {
                if model.config["hidden_act"] == "relu" {
                    x.max(0.0)
                } else {
                    x / (1.0 + (-x).exp())
                }
            };
            let pairs = linear(&name("mlp.gate_proj"), &x)
                .into_iter()
                .zip(linear(&name("mlp.up_proj"), &x));
            add(
                state,
                linear(
                    &name("mlp.down_proj"),
                    &pairs.map(|(gate, up)| activate(gate) * up).collect::<Vec<_>>(),
                ),
            );
        }
    }
    let head =
        if model.config["tie_word_embeddings"] == true { "model.embed_tokens" } else { "lm_head" };
    states.iter().map(|state| linear(head, &norm("model.norm", state))).collect()
}
