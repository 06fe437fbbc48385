//! The CPU as a device for kernels.
