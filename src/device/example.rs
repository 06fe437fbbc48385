//! The frame around the example of a single operation, which runs on the simulated NPU.

/// Opens a kernel that has the six pipes, and a row `y` of this type and length to write.
macro_rules! kernel_start {
    ($type:ty; $length:literal) => {
        concat!(
            "\n```\n# #[cfg(feature = \"npu\")] {\n# use tile_algebra::{device::*, prelude::*};\n",
            "# let mut y = [99 as ", stringify!($type), "; ", $length, "];\n",
            "# Npu::default().launch([&mut y], |core, mut items| {\n",
            "# let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();\n",
            "# let y = items.next().unwrap();\n",
        )
    };
    // Also the rings `input` and `output`, to and from the vector pipe.
    ($input:ty => $type:ty; $length:literal) => {
        concat!(
            kernel_start!($type; $length),
            "# let input = core.ring::<", stringify!($input), ", _, Load, Vector>(Ub, \"input\", (2, 4), 1)?;\n",
            "# let output = core.ring(Ub, \"output\", (1, 4), 1)?;\n",
        )
    };
}

/// Closes the kernel, and checks what `y` holds.
macro_rules! kernel_end {
    ($expected:literal) => {
        concat!(
            "# Ok(()) })?;\nassert_eq!(y, ",
            $expected,
            ");\n# }\n# Ok::<(), tile_algebra::device::KernelError>(())\n```\n",
        )
    };
}

pub(super) use {kernel_end, kernel_start};
