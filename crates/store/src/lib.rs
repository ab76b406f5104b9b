//! Keeps rows in SQLite or PostgreSQL, committed together with the record of what they cover.
//!
//! A [`SqlStore`] is the sink of a `carbon_indexer::Indexer`, or the store of a pipeline, as here:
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

mod commit;
mod counts;
mod db;
mod error;
pub mod feed;
mod held;
mod processors;
mod query;
mod rollups;
mod schema;
mod sql_store;

pub mod reader {
    //! Read-only queries of either database, for an API to stand on.

    pub use crate::{
        query::{
            changes::Change,
            condition::{Comparison, Condition},
            reader::Reader,
            select::{Page, Select},
            summary::Summary,
        },
        schema::{
            catalog::{ColumnInfo, TableInfo},
            views::Views,
        },
    };
}

pub use carbon_table::{
    Cell, ColumnType,
    status::{
        AccountsStatus, CursorStatus, DatasetStatus, RangeStatus, RowCounts, SelectionStatus,
        SlotRun, Status, StatusLine, Tally, UndecodedCount, WebhookStatus,
    },
};

pub use self::{
    commit::{accounts::doubts::Doubts, statement::Statement, writer::Writer},
    error::StoreError,
    held::shards::{ShardStatus, Shards},
    processors::{
        account_writer::AccountWriter, dead_letters::DeadLetters,
        instruction_writer::InstructionWriter, own_table::OwnTable, record_writer::RecordWriter,
    },
    query::export::Exported,
    rollups::definition::{Aggregate, GroupBy, Rollup, RollupSyntaxError, TimeUnit},
    schema::{format::FORMAT_VERSION, indexes::Index},
    sql_store::{SqlStore, SqliteStore},
};
