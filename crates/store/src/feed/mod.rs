//! The change feed: what each of an indexer's commits did to the tables.
//!
//! An *entry* is one writer's block, applied or undone. It is written in the commit of its rows, and
//! numbered under a lock, so entries become visible in the order of their positions. A *reader* has a
//! name, some tables and a position. [`SqlStore::subscribe`](crate::SqlStore::subscribe) makes one.
//!
//! An entry has its rows only for the tables that such a reader wants. Live blocks get entries for
//! every table, and [`Reader::next_change`](crate::reader::Reader::next_change) reads their rows from it.

pub(crate) mod entries;
pub(crate) mod readers;

pub use self::{
    entries::Entry,
    readers::{History, Lease, Subscription},
};
