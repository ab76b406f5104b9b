//! Keeps datasets in ClickHouse, in tables whose plain `SELECT` gives each row once.
//!
//! ```
//! use carbon_clickhouse_sink::ClickHouse;
//!
//! let sink = ClickHouse::from_url("clickhouse://me:secret@localhost:8123/solana")?.sink();
//! assert_eq!(sink.to_string(), "clickhouse://localhost:8123/solana");
//! # Ok::<(), carbon_bulk::Failure>(())
//! ```
//!
//! Give that to `Indexer::run`. `docs/clickhouse.md` describes the tables.

mod columns;
mod manifests;
mod server;
mod staging;
mod storage;
mod tables;

pub use carbon_bulk::BulkSink;

pub use self::storage::ClickHouse;
