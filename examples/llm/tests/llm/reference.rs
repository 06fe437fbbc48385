//! The default model, against transformers.

use std::path::Path;

use serde::Deserialize;

use crate::{list, llm, succeed, with_logits};

#[derive(Deserialize)]
struct Case {
    prompt: String,
    prompt_ids: Vec<usize>,
    greedy_ids: Vec<usize>,
    greedy_text: String,
    top_logits: Vec<(usize, f64)>,
}

#[test]
#[ignore = "downloads 270 MB, and needs --release"]
fn smollm2_agrees_with_transformers() {
    let model = Path::new("HuggingFaceTB/SmolLM2-135M-Instruct");
    for (index, line) in
        include_str!("../../../../tests/data/llm-reference.jsonl").lines().enumerate()
    {
        let case: Case = serde_json::from_str(line).unwrap();
        let (ids, tokens) = (
            format!("--ids {}", list(&case.prompt_ids)),
            format!("--tokens {}", case.greedy_ids.len()),
        );
        let [text, _] = succeed(
            llm(model, &format!("--weights f32 {tokens}")).args(["--prompt", &case.prompt]),
        );
        assert_eq!(text, case.greedy_text + "\n");

        let devices = ["cpu", "npu --chip 3510", "npu --chip 2201"];
        for device in &devices[..if index == 0 { 3 } else { 1 }] {
            for (weights, tolerance) in [("f32", 0.02), ("bf16", 0.3), ("q8", 0.8)] {
                let tokens = if *device == "cpu" { &tokens } else { "--tokens 2" };
                let (out, _, logits) = with_logits(&mut llm(
                    model,
                    &format!("{ids} {tokens} --weights {weights} --device {device}"),
                ));
                for &(id, expected) in &case.top_logits {
                    assert!(
                        (logits[id] - expected).abs() <= tolerance,
                        "{} for {expected}, {weights} on {device}",
                        logits[id]
                    );
                }
                let greedy =
                    &case.greedy_ids[..if *device == "cpu" { case.greedy_ids.len() } else { 2 }];
                assert!(weights != "f32" || out.trim_end() == list(greedy), "{out} on {device}");
            }
        }
    }
}
