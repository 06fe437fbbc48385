//! The frames around the examples of single operations, which run on the simulated NPU.

/// The body of a kernel that writes the row `y`, of the given type, and what `y` then holds.
macro_rules! example {
    (hiding $setup:expr; $type:ty: $($line:expr),+ => $expected:literal) => {
        concat!(
            "\n```\n# #[cfg(feature = \"npu\")] {\n# use tile_algebra::{device::*, prelude::*};\n",
            "# let mut y = ", $expected, ".map(|_: ", stringify!($type), "| 99 as ", stringify!($type), ");\n",
            "# Npu::default().launch([&mut y], |core, mut items| {\n",
            "# let (Pipes { load, feed, cube, fix, vector, store, .. }, y) = (core.pipes(), items.next().unwrap());\n",
            $setup,
            $($line, "\n",)+
            "# Ok(()) })?;\nassert_eq!(y, ", $expected, ");\n",
            "# }\n# Ok::<(), Box<dyn std::error::Error>>(())\n```\n",
        )
    };
    ($($rest:tt)*) => { $crate::device::example::example!(hiding ""; $($rest)*) };
}

/// As [`example`], with the rings `input` and `output` that lead to and from the vector pipe.
macro_rules! vector_example {
    ($input:ty => $($rest:tt)*) => {
        $crate::device::example::example!(
            hiding concat!(
                "# let input = core.ring::<", stringify!($input), ", _, Load, Vector>(Ub, \"input\", (2, 4), 2)?;\n",
                "# let output = core.ring(Ub, \"output\", (1, 4), 1)?;\n",
            );
            $($rest)*
        )
    };
}

pub(super) use {example, vector_example};
