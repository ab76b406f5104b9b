//! What Carbon writes, in no database's terms.
//!
//! A [`Dataset`] turns a block into rows. The rows of some whole blocks make a [`Batch`], which a
//! [`Sink`] commits together with its [`Coverage`]: the record of which slots it holds.
//! `carbon-indexer` drives all three. This crate has no SQL, no IDL and no I/O.

mod batch;
mod block;
mod cell;
pub mod coverage;
mod dataset;
mod names;
mod schema;
mod selection;
mod sink;
mod slots;
pub mod status;

pub use async_trait::async_trait;
pub use carbon_core::{checkpoint::Checkpoint, interest::Interest};

pub use self::{
    batch::{Batch, NamedRow, TableRows},
    block::{PreparedBlock, PreparedTransaction},
    cell::{Cell, ColumnType},
    coverage::Coverage,
    dataset::{Dataset, DatasetError, DatasetId, Row, Rows},
    names::Names,
    schema::{Amount, Column, Merge, TableKind, TableSchema, snake_case},
    selection::{Selection, SelectionId, Selections, WRAPPED_SOL},
    sink::{Claim, ClaimedDataset, SharedSink, Sink, SinkError, SinkPolicy},
    slots::Slots,
};
