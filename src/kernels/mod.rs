//! Kernels written once for every device.
