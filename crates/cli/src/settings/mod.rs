//! The flags and config keys that commands share, and the library's settings that they stand for.

pub(crate) mod archives;
pub(crate) mod config;
pub(crate) mod connection;
pub(crate) mod crawl;
pub(crate) mod database;
pub(crate) mod datasets;
pub(crate) mod flags;
pub(crate) mod idls;
pub(crate) mod job;
pub(crate) mod queue;
mod rollups;
pub(crate) mod selection;
pub(crate) mod serving;
pub(crate) mod shared;
pub(crate) mod typed_decoder;
pub(crate) mod values;
pub(crate) mod webhooks;
