//! Each mistake ends the program with a message that names it.

use std::fs;
use std::path::Path;

use safetensors::Dtype;
use serde_json::json;

use crate::llm;
use crate::tiny::{Tiny, save_tokenizer};

#[track_caller]
fn assert_refused(model: &Path, arguments: &str, expected: &str) {
    let output = llm(model, arguments).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(
        matches!(output.status.code(), Some(1 | 2))
            && output.stdout.is_empty()
            && log.contains(expected),
        "{log}"
    );
}

#[test]
fn settings_that_are_wrong_or_not_implemented() {
    let cases = [
        (json!({"model_type": "gpt2"}), "`model_type` is \"gpt2\""),
        (json!({"architectures": ["LlamaForSequenceClassification"]}), "`architectures`"),
        (json!({"hidden_act": "mish"}), "\"mish\" is not implemented"),
        (json!({"mlp_bias": true}), "`mlp_bias` is true"),
        (json!({"sliding_window": 8}), "`sliding_window` is 8"),
        (json!({"quantization_config": {"bits": 4}}), "`quantization_config`"),
        (
            json!({"rope_scaling": {"type": "dynamic", "factor": 2}}),
            "\"dynamic\" is not implemented",
        ),
        (json!({"rope_parameters": {"rope_type": "yarn"}}), "\"yarn\" is not implemented"),
        (
            json!({"rope_parameters": {"partial_rotary_factor": 0.5}}),
            "`partial_rotary_factor` is 0.5",
        ),
        (json!({"rope_scaling": {"rope_type": "llama3"}}), "`factor` is missing"),
        (json!({"hidden_size": null}), "`hidden_size` is missing"),
        (json!({"hidden_size": "35"}), "`hidden_size` cannot be \"35\""),
        (json!({"num_attention_heads": 0}), "must be positive, but is 0"),
        (json!({"num_key_value_heads": 4}), "(6) is no multiple of `num_key_value_heads` (4)"),
        (json!({"head_dim": 5}), "must be even"),
        (
            json!({"vocab_size": 4_000_000_000_u32}),
            "has the shape [37, 35], but config.json implies [4000000000, 35]",
        ),
        (json!({"num_hidden_layers": 3}), "`model.layers.2.input_layernorm.weight` is missing"),
        (json!({"attention_bias": true}), "q_proj.bias` is missing"),
    ];
    for (change, expected) in cases {
        let mut model = Tiny::new();
        model.set(change);
        assert_refused(model.save().path(), "--ids 1", expected);
    }
}

#[test]
fn tensors_that_do_not_fit() {
    let mut biased = Tiny::with(json!({"attention_bias": true}));
    biased.set(json!({"attention_bias": null}));
    assert_refused(biased.save().path(), "--ids 1", "k_proj.bias` has no place");
    assert_refused(Tiny { dtype: Dtype::I32, ..Tiny::new() }.save().path(), "--ids 1", "holds I32");
    let mut damaged = Tiny::new();
    damaged.tensors.get_mut("model.layers.0.mlp.up_proj.weight").unwrap().1[0] = f64::NAN;
    for weights in ["f32", "q8"] {
        assert_refused(
            damaged.save().path(),
            &format!("--ids 1 --weights {weights}"),
            "not finite",
        );
    }
}

#[test]
fn files_that_are_missing_or_cut_short() {
    let files = [
        (1, "config.json"),
        (1, "tokenizer.json"),
        (1, "model.safetensors"),
        (2, "model.safetensors.index.json"),
        (2, "model-1.safetensors"),
    ];
    for (shards, file) in files {
        let folder = Tiny { shards, ..Tiny::new() }.save();
        save_tokenizer(folder.path());
        let (path, bytes) = (folder.path().join(file), fs::read(folder.path().join(file)).unwrap());
        for length in [bytes.len() - 1, 20, 0] {
            fs::write(&path, &bytes[..length]).unwrap();
            assert_refused(folder.path(), "--prompt w1", file);
        }
        fs::remove_file(path).unwrap();
        assert_refused(
            folder.path(),
            "--prompt w1",
            &format!("{} is missing", file.trim_end_matches(".index.json")),
        );
    }
    assert_refused(Path::new("./no/such/folder"), "--ids 1", "neither a folder nor a name");
}

#[test]
fn arguments_that_make_no_sense() {
    let folder = Tiny::with(json!({"max_position_embeddings": 3})).save();
    save_tokenizer(folder.path());
    let cases = [
        ("", "required"),
        ("--ids 1 --prompt w1", "cannot be used with"),
        ("--prompt=", "the prompt is empty"),
        ("--ids 1,x", "invalid value 'x'"),
        ("--ids 37", "the id 37 is outside the vocabulary of 37"),
        ("--ids 1,2,3,4", "4 tokens, which is longer than the model's context of 3"),
        ("--bench", "288 tokens, which is longer"),
        ("--ids 1 --temperature -1", "not negative"),
        ("--ids 1 --top-k 0", "invalid value '0'"),
        ("--ids 1 --weights q3", "invalid value 'q3'"),
        ("--ids 1 --chip 2201", "--chip needs --device npu"),
        ("--ids 1 --logits no/such/folder/logits.json", "cannot write no/such/folder"),
    ];
    for (arguments, expected) in cases {
        assert_refused(folder.path(), arguments, expected);
    }
}
