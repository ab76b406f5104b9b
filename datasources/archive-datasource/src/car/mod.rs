//! The CAR format: a header, and then *sections*. Each is a *node* of CBOR after its hash, its *CID*.
//!
//! Nodes link to each other by CID. A block's nodes lie together, and the node of the block is last.

mod file;
pub(crate) mod node;
mod section;
mod splitter;

use std::fmt;

pub(crate) use self::{
    file::Car,
    section::{CID_PREFIX, Digest, MAX_LENGTH_BYTES, Section},
    splitter::{BlockSections, MAX_BLOCK_BYTES, Splitter},
};

/// Why some bytes cannot be read.
#[derive(Debug)]
pub(crate) struct Damage(String);

impl Damage {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

impl<E: std::error::Error> From<E> for Damage {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
