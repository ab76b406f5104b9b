//! Choosing each account's newest version, among more than fit in memory.
//!
//! Versions are dealt into temporary files by a hash of their address, so that all of one account lie in
//! one file, in the order in which they came. A file that is still too large is dealt out again.

use std::{
    collections::HashMap,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, BufWriter, Seek},
};

use borsh::{BorshDeserialize, BorshSerialize};
use solana_pubkey::Pubkey;
use tokio_util::sync::CancellationToken;

use crate::records::Version;

const PILES: usize = 64;
/// A pile of more versions is dealt out again.
const MOST_IN_MEMORY: u64 = if cfg!(test) { 10 } else { 100_000 };
/// Dealing cannot part the versions of one address, so it must end somewhere.
const MOST_DEALS: u32 = 4;

/// All versions so far.
pub(crate) struct Versions {
    piles: Vec<Pile>,
    hasher: RandomState,
    /// How often they have been dealt, this time included.
    deals: u32,
}

/// The open accounts.
#[derive(Default)]
pub(crate) struct Newest {
    /// Of all, wanted or not.
    pub(crate) lamports: u128,
    pub(crate) wanted: Pile,
}

/// Versions in a temporary file, which is made for the first.
#[derive(Default)]
pub(crate) struct Pile {
    file: Option<BufWriter<File>>,
    count: u64,
}

/// The greater wins: the higher slot, and then the later record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    slot: u64,
    position: u64,
}

impl Versions {
    pub(crate) fn new() -> Self {
        let piles = std::iter::repeat_with(Pile::default).take(PILES).collect();
        Self { piles, hasher: RandomState::new(), deals: 1 }
    }

    pub(crate) fn add(&mut self, version: &Version) -> io::Result<()> {
        self.piles[self.hasher.hash_one(version.address) as usize % PILES].add(version)
    }

    pub(crate) fn choose(self, newest: &mut Newest, stop: &CancellationToken) -> io::Result<()> {
        for mut pile in self.piles {
            if stop.is_cancelled() {
                return Err(io::Error::other("it was stopped"));
            }
            if pile.count <= MOST_IN_MEMORY || self.deals == MOST_DEALS {
                newest.take_from(&mut pile)?;
                continue;
            }
            let mut dealt = Self { deals: self.deals + 1, ..Self::new() };
            pile.for_each(|version| dealt.add(&version))?;
            drop(pile);
            dealt.choose(newest, stop)?;
        }
        Ok(())
    }
}

impl Newest {
    fn take_from(&mut self, pile: &mut Pile) -> io::Result<()> {
        let mut best = HashMap::<Pubkey, Rank>::new();
        pile.for_each_ranked(|version, rank| {
            best.entry(version.address).and_modify(|it| *it = rank.max(*it)).or_insert(rank);
            Ok(())
        })?;
        pile.for_each_ranked(|version, rank| {
            if best.get(&version.address) != Some(&rank) {
                return Ok(());
            }
            self.lamports += u128::from(version.lamports);
            if version.contents.is_some() { self.wanted.add(&version) } else { Ok(()) }
        })
    }
}

impl Pile {
    pub(crate) fn for_each(
        &mut self,
        mut each: impl FnMut(Version) -> io::Result<()>,
    ) -> io::Result<()> {
        self.for_each_ranked(|version, _| each(version))
    }

    fn add(&mut self, version: &Version) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufWriter::new(tempfile::tempfile().map_err(temporary)?)),
        };
        self.count += 1;
        version.serialize(file).map_err(temporary)
    }

    fn for_each_ranked(
        &mut self,
        mut each: impl FnMut(Version, Rank) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.rewind().map_err(temporary)?;
        let mut file = BufReader::new(file.get_ref());
        for position in 0..self.count {
            let version = Version::deserialize_reader(&mut file).map_err(temporary)?;
            let rank = Rank { slot: version.slot, position };
            each(version, rank)?;
        }
        Ok(())
    }
}

fn temporary(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot use a temporary file under TMPDIR: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn piles_that_are_dealt_again_keep_the_newest_of_each_address() {
        let mut versions = Versions::new();
        let addresses = Vec::from_iter((0..300).map(|_| Pubkey::new_unique()));
        // Slot 9 wins, and its later record does. One address has too many versions for any pile.
        for (slot, lamports) in [(3, 100), (9, 10), (9, 1), (5, 1_000)] {
            for &address in addresses.iter().chain([&addresses[0]; 20]) {
                versions.add(&Version { address, slot, lamports, contents: None }).unwrap();
            }
        }
        let mut newest = Newest::default();
        versions.choose(&mut newest, &CancellationToken::new()).unwrap();
        assert_eq!(newest.lamports, 300);
    }
}
