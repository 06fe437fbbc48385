//! Memory for weights, which last as long as the program.

use anyhow::{Context, Result};
use bytemuck::Pod;
use memmap2::MmapMut;

/// Each token reads all the weights. In huge pages they do not evict everything else from the TLB.
pub struct Arena(&'static mut [u8]);

impl Arena {
    /// Parsing a tokenizer leaves megabytes free in the heap. The weights cannot reuse those, so they are given back.
    pub fn new() -> Self {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it releases only memory that is free.
        unsafe {
            libc::malloc_trim(0);
        }
        Self(&mut [])
    }

    pub fn zeros<T: Pod>(&mut self, count: usize) -> Result<&'static mut [T]> {
        const BLOCK: usize = 256 << 20;
        const LINE: usize = 64;

        let bytes = (count * size_of::<T>()).next_multiple_of(LINE);
        if self.0.len() < bytes {
            let block =
                MmapMut::map_anon(bytes.max(BLOCK)).context("there is no room for the weights")?;
            #[cfg(target_os = "linux")]
            block.advise(memmap2::Advice::HugePage).ok();
            self.0 = &mut Box::leak(Box::new(block))[..];
        }
        let part = self.0.split_off_mut(..bytes).expect("the block has room");
        Ok(&mut bytemuck::cast_slice_mut(part)[..count])
    }
}
