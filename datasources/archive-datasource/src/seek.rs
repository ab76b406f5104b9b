//! Finding where in a file to start reading for a slot.
//!
//! The start lies before the end of the slot's parent, since a block does not hold its parent's hash.

use bytes::Bytes;
use carbon_source::{SourceError, files::LargeFile};

use crate::{
    archive::SLOTS_PER_EPOCH,
    car::{CID_PREFIX, Car, MAX_LENGTH_BYTES, Section, node::Node},
};

/// A row of the slot-ranges file is an offset of 8 bytes and a length of 4.
const ROW_BYTES: usize = 12;
/// More slots than this are seldom skipped in a row.
const ROWS_READ: u64 = 4_096;
/// Bisection ends once it is this near.
const NEAR_BYTES: u64 = 256 << 10;
/// How much a probe reads, at its first try and each later one.
const WINDOWS: [u64; 4] = [64 << 10, 1 << 20, 8 << 20, 64 << 20];
/// A transaction's own bytes can imitate sections, but not for this long.
const PROOF_BYTES: u64 = 8 << 10;

/// The start of a section, from which on the file has the last entry of the block in `slot`.
#[derive(Clone, Copy, PartialEq)]
struct Landmark {
    offset: u64,
    slot: u64,
}

/// By the epoch's slot-ranges file. `None` if that has no answer that the CAR file confirms.
pub(crate) async fn by_index(
    car: &Car,
    index: &LargeFile,
    slot: u64,
) -> Result<Option<u64>, SourceError> {
    let row = slot % SLOTS_PER_EPOCH;
    let first_row = row.saturating_sub(ROWS_READ);
    let rows = index.read(first_row * ROW_BYTES as u64..row * ROW_BYTES as u64).await?;
    let landmark = |(row, slot): (&[u8; ROW_BYTES], u64)| {
        let (offset, length) = row.split_first_chunk()?;
        (length != [0; 4]).then_some(Landmark { offset: u64::from_le_bytes(*offset), slot })
    };
    let slots = slot - row + first_row..;
    let Some(stated) = rows.as_chunks().0.iter().zip(slots).filter_map(landmark).last() else {
        return Ok(None);
    };
    if probe(car, stated.offset).await? == Some(stated) {
        return Ok(Some(stated.offset));
    }
    log::warn!("{index} does not fit its CAR file, which is searched in its place");
    Ok(None)
}

pub(crate) async fn by_bisection(car: &Car, slot: u64) -> Result<u64, SourceError> {
    let mut start = car.start;
    let mut end = car.file.size();
    while end.saturating_sub(start) > NEAR_BYTES {
        let middle = start.midpoint(end);
        match probe(car, middle).await? {
            Some(found) if found.slot < slot => start = found.offset,
            _ => end = middle,
        }
    }
    Ok(start)
}

/// The first landmark at or after `offset`.
async fn probe(car: &Car, offset: u64) -> Result<Option<Landmark>, SourceError> {
    for length in WINDOWS {
        let end = offset.saturating_add(length);
        let bytes = Bytes::from(car.file.read(offset..end).await?);
        let mut window =
            Window { bytes, offset, is_last: end >= car.file.size(), effort_left: length * 2 };
        let found = window.first_landmark();
        if found.is_some() || window.is_last {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Some bytes from anywhere in a file.
struct Window {
    bytes: Bytes,
    offset: u64,
    /// Whether the file ends with it.
    is_last: bool,
    /// How many more bytes may be hashed.
    effort_left: u64,
}

impl Window {
    fn first_landmark(&mut self) -> Option<Landmark> {
        let bytes = self.bytes.clone();
        let cids = bytes.windows(CID_PREFIX.len()).enumerate().filter(|(_, it)| *it == CID_PREFIX);
        let mut starts = cids.flat_map(|(cid, _)| cid.saturating_sub(MAX_LENGTH_BYTES)..cid);
        starts.find_map(|start| self.landmark_at(start))
    }

    fn landmark_at(&mut self, start: usize) -> Option<Landmark> {
        let offset = self.offset + start as u64;
        let mut position = start;
        let mut has_seen_an_entry = false;
        let mut slot = None;
        loop {
            let is_proven = (position - start) as u64 >= PROOF_BYTES
                || (self.is_last && position == self.bytes.len());
            if let Some(slot) = slot.filter(|_| is_proven) {
                return Some(Landmark { offset, slot });
            }
            let section = Section::first_of(&self.bytes.slice(position..), 0).ok()??;
            self.effort_left = self.effort_left.checked_sub(section.size() as u64)?;
            position += section.size();
            match section.node().ok()? {
                Node::Transaction(transaction) => slot = slot.or(Some(transaction.slot)),
                Node::Entry(_) => has_seen_an_entry = true,
                Node::Block(block) if has_seen_an_entry => slot = slot.or(Some(block.slot)),
                _ => {}
            }
        }
    }
}
