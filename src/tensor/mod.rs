//! Elements, memory locations, engines and tensors.

mod element;
