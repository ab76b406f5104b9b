//! Linked blocks from Old Faithful, which publishes each of Solana's epochs as one CAR file.
//!
//! ```
//! use carbon_archive_datasource::{Archive, ArchiveBlocks};
//! use carbon_core::block::{BlockSource, Chain};
//!
//! let archive = Archive::at("https://files.old-faithful.net")?;
//! let blocks = ArchiveBlocks::new(archive).from_slot(300_000_000).to_slot(300_001_000);
//! assert_eq!(blocks.chain(), Chain::FromSlot(300_000_000));
//! # Ok::<(), carbon_archive_datasource::SourceError>(())
//! ```
//!
//! From the bottom: `car/` frames and parses a file's sections, `read/` makes a block of them, `seek`
//! finds a slot in a file, `walk` links the blocks of one file after another, and `blocks` turns to a
//! node where that fails. `docs/archives.md` has the rules.

mod archive;
mod blocks;
mod car;
mod read;
mod seek;
mod walk;

pub use carbon_source::{
    SourceError,
    files::{ByteProgress, Opener},
};

pub use self::{
    archive::{Archive, SLOTS_PER_EPOCH},
    blocks::ArchiveBlocks,
    read::{read_meta, read_sections},
};
