//! Finding each result's slot, and fetching the result again when its turn comes.
//!
//! A file of one result is simply read twice. Results from any other file, which may be
//! compressed or a pipe and so cannot be read out of order, wait in one temporary file.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::RangeInclusive,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use carbon_core::{block::Block, interest::Interest};
use carbon_rpc::reader::Reply;
use tokio_util::sync::CancellationToken;

use crate::{
    MAX_RESULT_BYTES,
    error::{Cause, FileError},
    listing,
    splitter::{self, Piece},
};

pub(crate) struct Scanner {
    slots: RangeInclusive<u64>,
    default_transaction_slot: Option<u64>,
    stop: CancellationToken,
    spool: Mutex<Option<File>>,
    /// One for each thread at most. A new one costs a page fault for every 4 KiB of a block.
    buffers: Mutex<Vec<Vec<u8>>>,
}

/// A result that the scan found.
pub(crate) struct Found {
    slot: u64,
    transaction_index: Option<u64>,
    file: Arc<Path>,
    spooled: Option<Spooled>,
}

struct Spooled {
    offset: u64,
    length: usize,
    lines_before: usize,
}

impl Found {
    pub(crate) fn order(&self) -> (u64, Option<u64>) {
        (self.slot, self.transaction_index)
    }
}

impl Scanner {
    pub(crate) fn new(
        slots: RangeInclusive<u64>,
        default_transaction_slot: Option<u64>,
        stop: CancellationToken,
    ) -> Self {
        Self {
            slots,
            default_transaction_slot,
            stop,
            spool: Mutex::default(),
            buffers: Mutex::default(),
        }
    }

    /// The file's results that are in range.
    pub(crate) fn scan(&self, path: PathBuf) -> Result<Vec<Found>, FileError> {
        let file = Arc::<Path>::from(path);
        let mut found = Vec::new();
        let mut name_is_spent = false;
        let note = |piece: Piece| {
            let slot = self.slot_of(&piece, &file, &mut name_is_spent)?;
            if self.slots.contains(&slot) {
                let rereadable = piece.alone && file.is_file();
                let spooled = (!rereadable).then(|| self.spool(&piece)).transpose();
                found.push(Found {
                    slot,
                    transaction_index: piece.reply.transaction_index(),
                    file: Arc::clone(&file),
                    spooled: spooled.map_err(Cause::Spool)?,
                });
            }
            Ok(!self.stop.is_cancelled())
        };
        let text = listing::open(&file).map_err(Cause::Io);
        text.and_then(|text| self.with_buffer(|buffer| splitter::split(text, buffer, note)))
            .map_err(|cause| cause.of(&file))?;
        Ok(found)
    }

    /// A name can speak for only one block.
    fn slot_of(&self, piece: &Piece, file: &Path, name_is_spent: &mut bool) -> Result<u64, Cause> {
        let line = piece.lines_before + 1;
        let parent = piece.reply.parent_slot();
        let is_named = piece.reply.slot().is_none();
        let slot = piece.reply.slot().or_else(|| match parent {
            Some(_) if std::mem::replace(name_is_spent, true) => None,
            Some(_) => listing::leading_slot(file),
            None => listing::whole_word_slot(file).or(self.default_transaction_slot),
        });
        match (slot.ok_or(Cause::NoSlot { line })?, parent) {
            (slot, Some(parent)) if slot < parent || (slot == parent && is_named && slot > 0) => {
                Err(Cause::BelowParent { line, slot, parent })
            }
            (slot, _) => Ok(slot),
        }
    }

    pub(crate) fn read(&self, found: &Found, interest: &Interest) -> Result<Block, FileError> {
        let convert = |text: &mut Vec<u8>| {
            self.fetch(found, text)?;
            let block = Reply::parse(text).and_then(|reply| {
                let updates = reply.updates(found.slot, interest)?;
                Ok(Block::unlinked(found.slot, updates).with_parent_slot(reply.parent_slot()))
            });
            let lines_before = found.spooled.as_ref().map_or(0, |spooled| spooled.lines_before);
            Ok(block.map_err(|error| error.after_lines(lines_before))?)
        };
        self.with_buffer(convert).map_err(|cause: Cause| cause.of(&found.file))
    }

    fn fetch(&self, found: &Found, text: &mut Vec<u8>) -> Result<(), Cause> {
        let Some(Spooled { offset, length, .. }) = found.spooled else {
            listing::open(&found.file)?.take(MAX_RESULT_BYTES as u64).read_to_end(text)?;
            return Ok(());
        };
        let mut packed = vec![0; length];
        self.with_spool(|spool| {
            spool.seek(SeekFrom::Start(offset))?;
            spool.read_exact(&mut packed)
        })
        .and_then(|()| zstd::stream::copy_decode(packed.as_slice(), text))
        .map_err(Cause::Spool)
    }

    fn spool(&self, piece: &Piece) -> io::Result<Spooled> {
        let packed = zstd::bulk::compress(piece.text, 1)?;
        self.with_spool(|spool| {
            let offset = spool.seek(SeekFrom::End(0))?;
            spool.write_all(&packed)?;
            Ok(Spooled { offset, length: packed.len(), lines_before: piece.lines_before })
        })
    }

    fn with_buffer<T>(&self, work: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let buffers = || self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffer = buffers().pop().unwrap_or_default();
        let done = work(&mut buffer);
        buffer.clear();
        buffer.shrink_to(splitter::READ_AHEAD);
        buffers().push(buffer);
        done
    }

    fn with_spool<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.spool.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(spool) => work(spool),
            unopened => work(unopened.insert(tempfile::tempfile()?)),
        }
    }
}
