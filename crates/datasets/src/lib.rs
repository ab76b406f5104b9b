//! The datasets that come with Carbon.
//!
//! A [`ProgramDataset`] has a table for each instruction and event of one program's IDLs.
//! `docs/tables.md` describes them.

mod program;

pub use self::program::{AccountTables, ProgramDataset, RecordTables, TRUNCATED_LOGS, UNDECODED};
