//! Keeps decoded instructions, events and accounts in SQLite or PostgreSQL tables,
//! committed together with the checkpoint.
//!
//! This is all of `carbon index`:
//!
//! ```
//! # #[cfg(feature = "sqlite")] #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use carbon_core::pipeline::Pipeline;
//! use carbon_file_datasource::FileDatasource;
//! use carbon_idl::{Decoder, IdlSpec};
//! use carbon_store::{RecordWriter, SqlStore};
//! # let folder = tempfile::tempdir()?;
//! # let db = folder.path().join("carbon.db");
//! # carbon_test_utils::sample::write(folder.path())?;
//! # std::env::set_current_dir(folder.path())?;
//!
//! let (address, program) = IdlSpec::from("sample_dex.json").load()?;
//! let decoder = Decoder::new().with_program(address, program);
//! let store = SqlStore::new(&db);
//! let rows = RecordWriter::new(&decoder, store.writer());
//!
//! Pipeline::builder()
//!     .datasource(FileDatasource::new(["blocks"]))
//!     .records(decoder, rows)
//!     .store(store)
//!     .build()?
//!     .run()
//!     .await?;
//!
//! assert_eq!(SqlStore::status(&db)?.tables["sample_dex_ix_swap"].rows, 6);
//! # Ok(()) }
//! # #[cfg(not(feature = "sqlite"))] fn main() {}
//! ```
//!
//! `docs/tables.md` describes the stored format.

// With no database chosen, nothing reads what is staged.
#![cfg_attr(not(any(feature = "sqlite", feature = "postgres")), allow(dead_code, unused_variables))]

mod accounts;
mod catalog;
mod cursors;
mod db;
mod dead_letters;
mod error;
mod format;
mod indexes;
mod instruction_writer;
mod own_tables;
mod read_status;
pub mod reader;
mod record_tables;
mod record_writer;
mod redecode;
mod retries;
mod rows;
mod schema;
mod session;
mod shards;
mod sql_store;
mod status;
mod table;
mod undo;
mod writer;

pub use self::{
    accounts::{AccountWriter, Doubts},
    dead_letters::DeadLetters,
    error::StoreError,
    format::FORMAT_VERSION,
    indexes::Index,
    instruction_writer::InstructionWriter,
    own_tables::{OwnTable, Statement},
    record_writer::RecordWriter,
    shards::{ShardStatus, Shards},
    sql_store::{SqlStore, SqliteStore},
    status::{AccountsStatus, CursorStatus, RowCounts, SlotRun, Status, UndecodedCount},
    table::{Cell, ColumnType},
    writer::{Tally, Writer},
};
