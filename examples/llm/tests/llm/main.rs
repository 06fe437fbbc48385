//! Runs the program as a user does.

mod naive;
mod reference;
mod refusals;
mod tiny;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use safetensors::Dtype;
use serde_json::json;

use crate::tiny::Tiny;

const PROMPT: [usize; 5] = [3, 36, 0, 17, 3];

fn llm(model: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llm"));
    command.arg(model).args(arguments.split_whitespace());
    command
}

/// Standard output and standard error.
#[track_caller]
fn succeed(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [out, log] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {log}");
    [out, log]
}

fn list(ids: &[usize]) -> String {
    ids.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

/// Standard output, standard error and the logits.
#[track_caller]
fn with_logits(command: &mut Command) -> (String, String, Vec<f64>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let [out, log] = succeed(command.arg("--logits").arg(file.path()));
    (out, log, serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap())
}

/// Checks the logits after a prompt, and that each of three new tokens is as good as the best. Gives standard error.
#[track_caller]
fn check(model: &Tiny, prompt: &[usize], arguments: &str, tolerance: f64) -> String {
    let (folder, arguments) =
        (model.save(), format!("--ids {} --tokens 3 {arguments}", list(prompt)));
    let (out, log, logits) = with_logits(&mut llm(folder.path(), &arguments));
    let ids: Vec<usize> = out.trim_end().split(',').map(|id| id.parse().unwrap()).collect();
    let expected = naive::logits(model, &[prompt, &ids].concat()).split_off(prompt.len() - 1);
    assert_eq!((ids.len(), logits.len()), (3, expected[0].len()));
    for (found, expected) in logits.iter().zip(&expected[0]) {
        assert!((found - expected).abs() <= tolerance, "{found} for {expected} with {arguments}");
    }
    for (id, logits) in ids.into_iter().zip(expected) {
        assert!(
            logits.iter().all(|other| *other <= logits[id] + 2.0 * tolerance),
            "{id} with {arguments}"
        );
    }
    log
}

#[test]
fn every_type_of_weights_on_every_device() {
    for (weights, tolerance) in [("f32", 1e-4), ("f16", 0.01), ("bf16", 0.06), ("q8", 0.06)] {
        check(&Tiny::new(), &PROMPT, &format!("--weights {weights}"), tolerance);
        for chip in ["3510", "2201"] {
            let log = check(
                &Tiny::new(),
                &PROMPT,
                &format!("--weights {weights} --device npu --chip {chip}"),
                tolerance,
            );
            assert!(
                log.contains("gated_linear") && log.contains("tokens a second, estimated"),
                "{log}"
            );
        }
    }
}

#[test]
fn the_default_type_is_the_files() {
    for (dtype, weights) in [(Dtype::F32, "f32"), (Dtype::F16, "f16"), (Dtype::BF16, "bf16")] {
        let folder = Tiny { dtype, shards: 3, ..Tiny::new() }.save();
        let logits = |arguments: &str| {
            with_logits(&mut llm(folder.path(), &format!("--ids 1,2 --tokens 0 {arguments}"))).2
        };
        assert_eq!(logits(""), logits(&format!("--weights {weights}")));
        check(&Tiny { dtype, shards: 3, ..Tiny::new() }, &PROMPT, "--weights f32", 1e-4);
    }
}

#[test]
fn settings_as_old_and_new_versions_write_them() {
    let llama3 = json!({
        "rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0,
        "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64,
    });
    let changes = [
        json!({"tie_word_embeddings": true}),
        json!({"tie_word_embeddings": null, "num_key_value_heads": null, "rope_theta": null, "rms_norm_eps": null}),
        json!({"head_dim": null, "hidden_size": 36, "num_key_value_heads": 1}),
        json!({"attention_bias": true, "hidden_act": "relu"}),
        json!({"rope_scaling": {"type": "linear", "factor": 4.0}}),
        json!({"rope_theta": null, "rope_parameters": {"rope_type": "default", "rope_theta": 7}}),
        json!({"rope_theta": null, "rope_parameters": llama3}),
    ];
    for change in changes {
        check(&Tiny::with(change), &PROMPT, "", 1e-4);
    }
}

#[test]
fn a_prompt_of_several_batches() {
    let prompt: Vec<usize> = (0..270).map(|index| index * index % 37).collect();
    check(&Tiny::with(json!({"num_hidden_layers": 1})), &prompt, "", 1e-4);
}

#[test]
fn a_text_ends_at_a_stop_token_or_with_the_context() {
    let run =
        |change| succeed(&mut llm(Tiny::with(change).save().path(), "--ids 1,2,3 --tokens 5"));
    let [whole, _] = run(json!({}));
    let first: usize = whole.split(',').next().unwrap().parse().unwrap();
    assert_eq!(whole.split(',').count(), 5);
    for stops in [json!(first), json!([99, first])] {
        assert_eq!(run(json!({"eos_token_id": stops}))[0], format!("{first}\n"));
    }
    let [cut, log] = run(json!({"max_position_embeddings": 4}));
    assert!(
        cut.split(',').count() == 2
            && whole.starts_with(cut.trim_end())
            && log.contains("context of 4"),
        "{cut} {log}"
    );
}

#[test]
fn a_prompt_is_continued_as_its_ids_are() {
    let folder = Tiny::new().save();
    let [ids, _] = succeed(&mut llm(folder.path(), "--ids 5,11 --tokens 4"));
    tiny::save_tokenizer(folder.path());
    let [text, _] = succeed(llm(folder.path(), "--tokens 4").args(["--prompt", "w5 w11"]));
    assert_eq!(text, format!(" w{}", ids.replace(',', " w")));
}

#[test]
fn sampling_follows_its_seed() {
    let folder = Tiny::new().save();
    let run = |arguments: &str| {
        succeed(&mut llm(folder.path(), &format!("--ids 1 --tokens 8 {arguments}")))[0].clone()
    };
    let (greedy, sampled) = (run(""), run("--temperature 3 --seed 1"));
    assert_eq!(sampled, run("--temperature 3 --seed 1"));
    assert!(
        sampled != greedy
            && sampled != run("--temperature 3 --seed 2")
            && sampled != run("--temperature 3 --seed 1 --top-k 2")
    );
    for arguments in [
        "--top-k 1 --temperature 9",
        "--temperature 0 --top-k 9",
        "--top-k 1 --device npu --chip 2201",
    ] {
        assert_eq!(run(arguments), greedy);
    }
}

#[test]
fn the_benchmark_prints_two_speeds() {
    let [out, _] =
        succeed(&mut llm(Tiny::with(json!({"num_hidden_layers": 1})).save().path(), "--bench"));
    let lines: Vec<_> = out.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert!(lines.iter().map(|line| line.0).eq(["prefill", "decode"]));
    assert!(lines.iter().all(|line| line.1.parse::<f64>().unwrap() > 0.0));
}
