//! Tests of `carbon-indexer` through its public API.

mod programs;
mod random_runs;
mod refusals;
