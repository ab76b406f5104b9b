//! Reading one stretch: its blocks go from a pipeline, through the datasets, into batches.
//!
//! ```text
//! source ─> pipeline ─> Extractor (all cores) ─> queue, in order ─> Committer ─> Output ─> sink
//! ```

pub(crate) mod committer;
pub(crate) mod extractor;
pub(crate) mod output;
pub(crate) mod pending;
