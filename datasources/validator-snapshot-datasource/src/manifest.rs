//! The manifest: a bank's fields in bincode. It has no offsets, so all that lies before a field is walked.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use borsh::BorshDeserialize;

/// Agave's own limit.
pub(crate) const MOST_STORAGES: usize = 5_000_000;

/// What the first few kilobytes say.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    pub(crate) slot: u64,
    /// The sum of all accounts' lamports.
    pub(crate) capitalization: u64,
}

/// A *storage* is one file of accounts' records, all of one slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StorageId {
    pub(crate) slot: u64,
    pub(crate) id: u64,
}

pub(crate) struct Manifest<R>(pub(crate) R);

impl<R: Read> Manifest<R> {
    pub(crate) fn head(&mut self) -> io::Result<Head> {
        // The queue of recent hashes, and the ancestors.
        self.skip(8)?;
        self.skip_option(32)?;
        self.skip_list(56)?;
        self.skip(8)?;
        self.skip_list(16)?;
        // The bank's hash, its parent's hash and slot, and the hard forks.
        self.skip(32 + 32 + 8)?;
        self.skip_list(16)?;
        // The counts of transactions, ticks and signatures.
        self.skip(3 * 8)?;
        let capitalization = self.number()?;
        // The timing of ticks and slots, and the length of all data.
        self.skip(8)?;
        self.skip_option(8)?;
        self.skip(8 + 16 + 8 + 8 + 8)?;
        Ok(Head { slot: self.number()?, capitalization })
    }

    /// Goes on after the head. Old storages are padded, so only these lengths say where their records
    /// end. Agave 4.4 and later list none.
    pub(crate) fn storage_lengths(&mut self) -> io::Result<BTreeMap<StorageId, u64>> {
        // The epoch and the height; then the leader, fees, rent, schedule and inflation.
        self.skip(8 + 8 + 236)?;
        self.skip_stakes()?;
        // Three lists that are no longer used.
        [32, 32, 40].into_iter().try_for_each(|size| self.skip_list(size))?;
        for _ in 0..self.number()? {
            self.skip_epoch_stakes()?;
        }
        // Whether the bank has had a transaction.
        self.skip(1)?;

        let mut lengths = BTreeMap::new();
        for _ in 0..self.number()? {
            let slot = self.number()?;
            for _ in 0..self.number()? {
                lengths.insert(StorageId { slot, id: self.number()? }, self.number()?);
                if lengths.len() > MOST_STORAGES {
                    return Err(io::Error::other("it lists over five million storages"));
                }
            }
        }
        Ok(lengths)
    }

    fn skip_stakes(&mut self) -> io::Result<()> {
        for _vote_account in 0..self.number()? {
            self.skip(32 + 8 + 8)?;
            self.skip_list(1)?;
            self.skip(41)?;
        }
        // The delegations, the epoch, and the history.
        self.skip_list(96)?;
        self.skip(16)?;
        self.skip_list(32)
    }

    fn skip_epoch_stakes(&mut self) -> io::Result<()> {
        let _epoch = self.number()?;
        self.skip_stakes()?;
        let _total = self.number()?;
        for _node in 0..self.number()? {
            self.skip(32)?;
            self.skip_list(32)?;
            self.skip(8)?;
        }
        // The authorized voters.
        self.skip_list(64)
    }

    fn skip_list(&mut self, item_bytes: u64) -> io::Result<()> {
        let count = self.number()?;
        self.skip(count.saturating_mul(item_bytes))
    }

    fn skip_option(&mut self, bytes: u64) -> io::Result<()> {
        if bool::deserialize_reader(&mut self.0)? { self.skip(bytes) } else { Ok(()) }
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        skip(&mut self.0, bytes)
    }

    fn number(&mut self) -> io::Result<u64> {
        u64::deserialize_reader(&mut self.0)
    }
}

pub(crate) fn skip(from: &mut impl Read, bytes: u64) -> io::Result<()> {
    if io::copy(&mut from.take(bytes), &mut io::sink())? < bytes {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}
