//! The manual, which is also in the repository's `docs/`. Start with the [`tutorial`].
#![allow(clippy::needless_doctest_main, reason = "the README shows a whole program")]

/// A page, with the pictures that it shows. Its links are to files, so a script points them at the modules here.
macro_rules! pages {
    ($($module:ident: $path:literal $(, $picture:literal)*;)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        $(#[doc = concat!("<div hidden id=\"", $picture, "\">", include_str!(concat!("../docs/pictures/", $picture)), "</div>")])*
        #[doc = concat!("\n<script>", include_str!("manual.js"), "</script>")]
        pub mod $module {}
    )*};
}

pages! {
    readme: "README.md", "timeline.svg";
    tutorial: "docs/tutorial.md", "row-major.svg", "blocked.svg", "threads.svg", "swizzle.svg", "tiles.svg";
    glossary: "docs/glossary.md";
    translation: "docs/translation.md";
    errors: "docs/errors.md";
    kernels: "docs/kernels.md";
    library: "docs/library.md";
    llm: "docs/llm.md";
    vector: "docs/vector.md";
    npu: "docs/npu.md";
    tuning: "docs/tuning.md";
    layouts: "docs/layouts.md";
    threads: "docs/threads.md";
    gpu: "docs/gpu.md";
    dynamic: "docs/dynamic.md";
    calculator: "docs/calculator.md";
    operations: "docs/operations.md";
    nn: "docs/nn.md";
    interop: "docs/interop.md";
    performance: "docs/performance.md";
    architecture: "docs/architecture.md";
    testing: "docs/testing.md";
    changelog: "CHANGELOG.md";
}
