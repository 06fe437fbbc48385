//! A core's program as text.

use tile_algebra::kernels;
use tile_algebra::npu::{Chip, Npu, Profile};
use tile_algebra::prelude::*;

use crate::support::{assert_in_manual, events, matrix};

/// The lines of a listing, without their source lines.
fn lines(profile: &Profile, core: usize) -> Vec<String> {
    let text = profile.trace().unwrap().listing(core).to_string();
    text.lines().map(|line| line.split(" // ").next().unwrap().trim_end().to_owned()).collect()
}

/// The core and the name of each instruction, with the loops unrolled.
fn unrolled(lines: &mut std::slice::Iter<'_, String>) -> Vec<(String, String)> {
    let mut all = Vec::new();
    while let Some(line) = lines.next().filter(|line| line.trim() != "}") {
        let words: Vec<&str> = line[10..].split_whitespace().collect();
        match words[..] {
            [times, "times", "{"] => {
                all.extend(vec![unrolled(lines); times.parse().unwrap()].concat())
            }
            _ => all.push((line[..5].trim().to_owned(), words[0].to_owned())),
        }
    }
    all
}

#[test]
fn the_manual_shows_a_real_listing() {
    let (x, mut y) = ([1.0_f32; 800], [0.0; 800]);
    let profile = Npu::default().tracing().launch_vector([&mut y], |core, mut outputs| {
        let (Pipes { load, store, .. }, staging) =
            (core.pipes(), core.ring(Ub, "staging", (1, 8), 1)?);
        x.chunks(8)
            .zip(outputs.next().unwrap().chunks_mut(8))
            .try_for_each(|(x, y)| store.copy(load.copy(x, staging.next())?, y))
    });
    let profile = profile.unwrap();
    assert!(
        profile
            .trace()
            .unwrap()
            .listing(0)
            .to_string()
            .lines()
            .next()
            .unwrap()
            .contains(&format!("// {}:", file!()))
    );
    assert_in_manual(
        "docs/tuning.md",
        &format!("```text\n{}\n```", lines(&profile, 0)[..9].join("\n")),
    );
}

#[test]
fn folding_loses_nothing_and_does_not_grow_with_the_loops() {
    let listed = |chip: Chip, m: usize, k| {
        let (a, b, mut c) = (matrix::<f16>(m, k), matrix::<f16>(k, 16), matrix::<f32>(m, 16));
        let mut npu = Npu::new(chip.builder().cores(2).build().unwrap()).timing_only().tracing();
        kernels::matmul_with(&mut npu, a.view(), b.view(), c.view_mut(), Tiling::new(16, 16, 16))
            .unwrap()
    };
    let (small, large) =
        (listed(Chip::default(), 16 * 12, 16 * 8), listed(Chip::default(), 16 * 20, 16 * 14));
    assert_eq!(lines(&small, 1).len(), lines(&large, 1).len());

    let (a, mut c) = (matrix::<f16>(32, 16), matrix::<f32>(32, 16));
    let mixed = crate::cores::relu_between_products(
        &mut Npu::new(Chip::ascend_2201()).tracing(),
        a.view(),
        c.view_mut(),
        5,
    );
    for (profile, core) in [(small, 1), (mixed.unwrap(), 0)] {
        let all = events(&profile);
        let of_core = all
            .iter()
            .filter(|event| event["ph"] != "M" && event["pid"].as_u64().unwrap() / 3 == core);
        let named = |event: &serde_json::Value| {
            (
                ["AIC", "AIV0", "AIV1"][event["pid"].as_u64().unwrap() as usize % 3].to_owned(),
                event["name"].as_str().unwrap().to_owned(),
            )
        };
        let (expected, lines): (Vec<_>, _) =
            (of_core.map(named).collect(), lines(&profile, core as usize));
        let mut found = unrolled(&mut lines.iter());
        found.retain(|(_, name)| name != "buffer" && name != "free");
        assert!(found == expected && lines.len() < expected.len() * 2 / 3, "{}", lines.join("\n"));
    }
}

#[test]
fn a_scalar_shows_its_value_unless_that_changes() {
    let profile = Npu::default().tracing().launch_vector([()], |core, _| {
        let (x, vector) = (core.scratch::<f32>("x", (1, 8))?, core.pipes().vector);
        let count = core.scratch::<i16>("count", (1, 16))?;
        vector.broadcast(-3, (1, 16), &count)?;
        (0..5).try_for_each(|turn| {
            vector.broadcast(turn as f32, (1, 8), &x)?;
            vector.eval(x.expr() / 256.0 + 1e-6, &x)
        })
    });
    let text = lines(&profile.unwrap(), 0).join("\n");
    for part in ["count = -3, 1×16", "5 times {", "x = scalar, 1×8", "x = Add(Div(x, 256.0), 1e-6)"]
    {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}
