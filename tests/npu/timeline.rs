//! The README's picture is a real trace. To redraw it, run this with `PICTURES=overwrite`.

use std::fmt::Write;

use serde_json::Value;
use tile_algebra::kernels::{Mask, flash_attention};
use tile_algebra::prelude::*;

use crate::support::events;

const PICTURE: &str = "docs/pictures/timeline.svg";
const LABELS: f64 = 190.0;
const WIDTH: f64 = 620.0;
const ROW: usize = 18;

fn draw(events: &[Value]) -> String {
    let number = |value: &Value| value.as_f64().unwrap();
    let slices: Vec<&Value> = events.iter().filter(|event| event["ph"] == "X").collect();
    let end =
        slices.iter().map(|slice| number(&slice["ts"]) + number(&slice["dur"])).fold(0.0, f64::max);
    let (mut body, mut y) = (String::new(), 6);
    for track in events.iter().filter(|event| event["name"] == "thread_name") {
        let is_on_track =
            |slice: &&&Value| slice["pid"] == track["pid"] && slice["tid"] == track["tid"];
        if !slices.iter().any(|slice| is_on_track(&slice)) {
            continue;
        }
        let (core, colour) =
            [("cube", "#3b6fb6"), ("vector 0", "#2e8b57"), ("vector 1", "#c77c1e")]
                [number(&track["pid"]) as usize];
        let pipe = track["args"]["name"].as_str().unwrap();
        write!(
            body,
            r#"<text x="6" y="{}">{core}: {pipe}</text><path fill="{colour}" d=""#,
            y + 12
        )
        .unwrap();
        for slice in slices.iter().filter(is_on_track) {
            let [x, width] = ["ts", "dur"].map(|key| number(&slice[key]) / end * WIDTH);
            write!(body, "M{:.1} {}h{width:.1}v14h-{width:.1}z", LABELS + x, y + 1).unwrap();
        }
        body += "\"/>\n";
        y += ROW;
    }
    let (right, bottom) = (LABELS + WIDTH, y + ROW + 4);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{bottom}" font-family="sans-serif" font-size="12">
<rect width="{0}" height="{bottom}" fill="white"/>
{body}<text x="{LABELS}" y="{1}">0</text><text x="{right}" y="{1}" text-anchor="end">{end:.1} µs</text>
</svg>
"#,
        right + 10.0,
        y + 14
    )
}

#[test]
fn the_picture_is_what_the_simulator_traces() {
    let zeros = |tokens: usize| Owned::<f16, _>::zeros(row_major((1, tokens, 64))).unwrap();
    let (queries, keys, mut out) = (zeros(256), zeros(512), zeros(256));
    let mut npu =
        Npu::new(Chip::default().builder().cores(1).build().unwrap()).timing_only().tracing();
    let profile = flash_attention(
        &mut npu,
        queries.view(),
        keys.view(),
        keys.view(),
        Mask::None,
        out.view_mut(),
    );
    let drawn = draw(&events(&profile.unwrap()));
    if std::env::var_os("PICTURES").is_some_and(|mode| mode == "overwrite") {
        std::fs::write(PICTURE, &drawn).unwrap();
    }
    assert!(
        std::fs::read_to_string(PICTURE).unwrap().replace('\r', "") == drawn,
        "{PICTURE} is out of date"
    );
}
