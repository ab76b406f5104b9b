//! One section: its length, its CID and its node.

use std::ops::Range;

use bytes::Bytes;
use ring::digest::{SHA256, digest};

use super::{Damage, node::Node};

/// It says: version 1, DAG-CBOR, SHA-256, 32 bytes.
pub(crate) const CID_PREFIX: [u8; 4] = [0x01, 0x71, 0x12, 0x20];
/// Seven bits each, which allows 256 MiB.
pub(crate) const MAX_LENGTH_BYTES: usize = 4;
const CID_BYTES: usize = 36;

/// The part of a CID that is the hash.
pub(crate) type Digest = [u8; 32];

pub(crate) struct Section {
    /// Where it lies in its file.
    pub(crate) place: Range<u64>,
    pub(crate) digest: Digest,
    node: Bytes,
}

impl Section {
    /// The one that `bytes` start with, which lie at `offset`. `None` if they end before it does.
    pub(crate) fn first_of(bytes: &Bytes, offset: u64) -> Result<Option<Self>, Damage> {
        let damaged = || Damage::new(format!("no section starts at byte {offset}"));
        let Some(body) = after_length(bytes).map_err(|_| damaged())? else { return Ok(None) };
        if body.len() <= CID_BYTES {
            return Err(damaged());
        }
        let Some(section) = bytes.get(body.clone()) else { return Ok(None) };
        let digest = section.strip_prefix(&CID_PREFIX).and_then(<[u8]>::first_chunk);
        Ok(Some(Self {
            place: offset..offset + body.end as u64,
            digest: *digest.ok_or_else(damaged)?,
            node: bytes.slice(body.start + CID_BYTES..body.end),
        }))
    }

    pub(crate) fn size(&self) -> usize {
        (self.place.end - self.place.start) as usize
    }

    /// The number that its node starts with. Nothing has been checked.
    pub(crate) fn kind(&self) -> Option<u8> {
        self.node.get(1).copied()
    }

    /// Its node, once that has been checked against the CID.
    pub(crate) fn node(&self) -> Result<Node<'_>, Damage> {
        let start = self.place.start;
        // Without the processor's SHA instructions, `ring` is over twice as fast as `sha2`.
        if digest(&SHA256, &self.node).as_ref() != self.digest {
            return Err(Damage::new(format!("the section at byte {start} does not match its CID")));
        }
        Node::parse(&self.node).map_err(|it| it.within(format_args!("the section at byte {start}")))
    }
}

/// Where the thing lies whose length `bytes` start with. `None` if they end within that length.
pub(super) fn after_length(bytes: &[u8]) -> Result<Option<Range<usize>>, Damage> {
    match bytes.iter().take(MAX_LENGTH_BYTES).position(|byte| byte & 0x80 == 0) {
        Some(last) => {
            let length = prost::decode_length_delimiter(&bytes[..=last])?;
            Ok(Some(last + 1..last + 1 + length))
        }
        None if bytes.len() < MAX_LENGTH_BYTES => Ok(None),
        None => Err(Damage::new("a length is over the limit of 256 MiB")),
    }
}
