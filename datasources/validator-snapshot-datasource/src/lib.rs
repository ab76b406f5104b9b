//! Accounts from a validator's snapshot, read as a stream with no Agave runtime.
//!
//! ```
//! use carbon_validator_snapshot_datasource::{SnapshotDatasource, SnapshotSource};
//! # let program = solana_pubkey::Pubkey::new_unique();
//!
//! let ledger = SnapshotSource::LocalPath("ledger".into());
//! let source = SnapshotDatasource::new(ledger, vec![program], vec![]);
//! assert_eq!(source.owners, [program]);
//! ```
//!
//! An archive may hold an account several times, in any order, and under other owners. So `archive`
//! reads every record, `versions` chooses the newest of each address on disk, and only then does the
//! filter count. `docs/snapshots.md` has the rules.

mod archive;
mod datasource;
mod manifest;
mod names;
mod pipe;
mod records;
mod snapshot;
mod versions;

pub use carbon_source::{
    SourceError,
    files::{ByteProgress, Opener},
};

pub use self::{
    datasource::{SnapshotDatasource, SnapshotSource},
    records::AccountFilter,
    snapshot::{OpenSnapshot, Snapshot, SnapshotAccounts, read_accounts},
};
