//! Keeps decoded instructions and events in tables, committed together with the checkpoint.
//!
//! This is all of `carbon index`:
//!
//! ```
//! # #[cfg(feature = "sqlite")] #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use carbon_core::pipeline::Pipeline;
//! use carbon_file_datasource::FileDatasource;
//! use carbon_idl::{Decoder, IdlSpec};
//! use carbon_store::{RecordWriter, SqliteStore};
//! # let folder = tempfile::tempdir()?;
//! # let db = folder.path().join("carbon.db");
//! # carbon_test_utils::sample::write(folder.path())?;
//! # std::env::set_current_dir(folder.path())?;
//!
//! let (address, program) = IdlSpec::from("sample_dex.json").load()?;
//! let decoder = Decoder::new().with_program(address, program);
//! let store = SqliteStore::new(&db);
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
//! assert_eq!(SqliteStore::status(&db)?.tables["sample_dex_ix_swap"].rows, 6);
//! # Ok(()) }
//! # #[cfg(not(feature = "sqlite"))] fn main() {}
//! ```
//!
//! `docs/tables.md` describes the stored format.

// With no database chosen, nothing reads what is staged.
#![cfg_attr(not(feature = "sqlite"), allow(dead_code))]

mod catalog;
mod dead_letters;
mod error;
mod instruction_writer;
mod record_tables;
mod record_writer;
#[cfg(feature = "sqlite")]
mod sqlite;
mod status;
mod table;
mod writer;

#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub use self::{
    dead_letters::DeadLetters,
    error::StoreError,
    instruction_writer::InstructionWriter,
    record_writer::RecordWriter,
    status::{CursorStatus, RowCounts, SlotRun, Status, UndecodedCount},
    writer::{Tally, Writer},
};

/// The version of the stored format that this release writes.
pub const FORMAT_VERSION: u32 = 1;
