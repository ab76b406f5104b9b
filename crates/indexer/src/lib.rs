//! Keeps datasets in a sink, by reading whatever is wanted and not yet held.
//!
//! A first backfill, a resume, an added program, a dropped table and a hole are all that one act.
//! This is all of `carbon index`:
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use carbon_file_datasource::FileDatasource;
//! use carbon_idl::{Decoder, IdlSpec};
//! use carbon_indexer::{Indexer, Sources};
//! use carbon_store::SqlStore;
//! # let folder = tempfile::tempdir()?;
//! # carbon_test_utils::sample::write(folder.path())?;
//! # std::env::set_current_dir(folder.path())?;
//!
//! let (address, program) = IdlSpec::from("sample_dex.json").load()?;
//! Indexer::new(Sources::files(FileDatasource::new(["blocks"])))
//!     .programs(&Decoder::new().with_program(address, program))
//!     .run(SqlStore::new("carbon.db"))
//!     .await?;
//!
//! assert_eq!(SqlStore::status("carbon.db")?.tables["sample_dex_ix_swap"].rows, 6);
//! # Ok(()) }
//! ```

mod accounts;
mod chain;
mod error;
mod handle;
mod indexer;
mod plan;
mod reading;
mod run;
mod shards;
mod sources;
mod start;
mod wanted;

pub use carbon_archive_datasource::{Archive, ByteProgress, Opener};
pub use carbon_validator_snapshot_datasource::Snapshot;

pub use self::{
    accounts::Accounts,
    error::IndexError,
    handle::{IndexerHandle, IndexerProgress},
    indexer::Indexer,
    run::Report,
    sources::{Live, Sources},
};
