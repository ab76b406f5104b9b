//! One file for each command: its own flags, and what it prints.

pub(crate) mod backfill;
pub(crate) mod compact;
pub(crate) mod decode;
pub(crate) mod dev;
pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod index;
pub(crate) mod init;
pub(crate) mod parse;
pub(crate) mod programs;
pub(crate) mod publish;
pub(crate) mod redecode;
pub(crate) mod scaffold;
pub(crate) mod serve;
pub(crate) mod status;
pub(crate) mod upgrades;
pub(crate) mod worker;
