//! Blocks as the sections of a CAR file.

use carbon_core::datasource::TransactionUpdate;
use minicbor::{Encoder, data::Tag};
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{block_id, node::grpc::encode, rpc_json::block_time};

const CID_PREFIX: [u8; 4] = [0x01, 0x71, 0x12, 0x20];
const CID_OF_NOTHING: [u8; 4] = [0x01, 0x55, 0x00, 0x00];
const TRANSACTIONS_IN_AN_ENTRY: usize = 4;

type Cid = Vec<u8>;
type Cbor = Encoder<Vec<u8>>;
type Written = Result<(), minicbor::encode::Error<std::convert::Infallible>>;

/// Writes blocks with the hashes and times that a [`MockNode`](crate::MockNode) gives them.
pub struct CarWriter {
    bytes: Vec<u8>,
    frame_bytes: usize,
    zstd: zstd::bulk::Compressor<'static>,
}

/// Some bytes' first part, with links to the others.
struct Frames<'a> {
    first: &'a [u8],
    next: Vec<Cid>,
}

impl Default for CarWriter {
    fn default() -> Self {
        // As the publisher's frames, which have a checksum and do not state their size.
        let mut zstd = zstd::bulk::Compressor::new(3).expect("zstd starts");
        zstd.include_checksum(true).expect("a known setting");
        zstd.include_contentsize(false).expect("a known setting");
        Self { bytes: Vec::new(), frame_bytes: usize::MAX, zstd }
    }
}

impl CarWriter {
    /// Cuts whatever is longer than this into several frames.
    #[must_use]
    pub fn frames_of(self, frame_bytes: usize) -> Self {
        Self { frame_bytes, ..self }
    }

    /// What a file starts with. Its root leads nowhere.
    pub fn header() -> Vec<u8> {
        let header = cbor(|out| {
            out.map(2)?.str("roots")?;
            links(out, &[cid_of(b"root")])?;
            out.str("version")?.u8(1)?.ok()
        });
        [vec![header.len() as u8], header].concat()
    }

    /// The sections of one block. A transaction whose meta is the default is written with none.
    pub fn block(
        &mut self,
        slot: u64,
        parent_slot: u64,
        transactions: &[TransactionUpdate],
    ) -> Vec<u8> {
        let mut entries = Vec::new();
        let mut indexes = 0..;
        for entry in transactions.chunks(TRANSACTIONS_IN_AN_ENTRY) {
            let numbered = entry.iter().zip(&mut indexes);
            let cids =
                Vec::from_iter(numbered.map(|(it, index)| self.transaction(it, slot, index)));
            entries.push(self.entry(&Sha256::digest(cids.concat()), &cids));
        }
        entries.push(self.entry(block_id(slot, 0).hash.as_ref(), &[]));
        self.section(|out| {
            out.array(6)?.u8(2)?.u64(slot)?.array(1)?.array(2)?.u8(0)?.i8(-1)?;
            links(out, &entries)?;
            out.array(3)?.u64(parent_slot)?.i64(block_time(slot))?.u64(slot)?;
            link(out, &CID_OF_NOTHING)
        });
        std::mem::take(&mut self.bytes)
    }

    /// The section of an epoch's own node, with no blocks listed.
    pub fn end_of_epoch(&mut self, epoch: u64) -> Vec<u8> {
        self.section(|out| out.array(3)?.u8(4)?.u64(epoch)?.array(0)?.ok());
        std::mem::take(&mut self.bytes)
    }

    fn transaction(&mut self, update: &TransactionUpdate, slot: u64, index: u64) -> Cid {
        let data = wincode::serialize(&update.transaction).expect("any transaction can be written");
        let mut meta = Vec::new();
        if update.meta != Default::default() {
            meta =
                self.zstd.compress(&encode::meta(&update.meta).encode_to_vec()).expect("it fits");
        }
        let data = self.frames(&data);
        let meta = self.frames(&meta);
        self.section(|out| {
            out.array(5)?.u8(0)?;
            data.write_the_first(out)?;
            meta.write_the_first(out)?;
            out.u64(slot)?.u64(index)?.ok()
        })
    }

    /// Writes all parts but the first, and the last of them first.
    fn frames<'a>(&mut self, bytes: &'a [u8]) -> Frames<'a> {
        let parts = Vec::from_iter(bytes.chunks(self.frame_bytes));
        let mut next = Vec::new();
        for (index, part) in parts.iter().enumerate().skip(1).rev() {
            // The checksum's place tells equal parts of different transactions apart.
            let checksum = self.bytes.len() as u64;
            next.push(self.section(|out| {
                out.array(5)?
                    .u8(6)?
                    .u64(checksum)?
                    .encode(index)?
                    .encode(parts.len())?
                    .bytes(part)?
                    .ok()
            }));
        }
        Frames { first: parts.first().copied().unwrap_or_default(), next }
    }

    fn entry(&mut self, hash: &[u8], transactions: &[Cid]) -> Cid {
        self.section(|out| {
            out.array(4)?.u8(1)?.u8(1)?.bytes(hash)?;
            links(out, transactions)
        })
    }

    fn section(&mut self, write: impl FnOnce(&mut Cbor) -> Written) -> Cid {
        let node = cbor(write);
        let cid = cid_of(&node);
        prost::encode_length_delimiter(cid.len() + node.len(), &mut self.bytes).expect("it grows");
        self.bytes.extend_from_slice(&cid);
        self.bytes.extend_from_slice(&node);
        cid
    }
}

impl Frames<'_> {
    fn write_the_first(&self, out: &mut Cbor) -> Written {
        if self.next.is_empty() {
            return out.array(5)?.u8(6)?.null()?.null()?.null()?.bytes(self.first)?.ok();
        }
        out.array(6)?.u8(6)?.null()?.u8(0)?.encode(self.next.len() + 1)?.bytes(self.first)?;
        links(out, &self.next)
    }
}

fn cbor(write: impl FnOnce(&mut Cbor) -> Written) -> Vec<u8> {
    let mut out = Encoder::new(Vec::new());
    write(&mut out).expect("a vector grows");
    out.into_writer()
}

fn cid_of(node: &[u8]) -> Cid {
    [&CID_PREFIX[..], &Sha256::digest(node)].concat()
}

fn links(out: &mut Cbor, cids: &[Cid]) -> Written {
    out.array(cids.len() as u64)?;
    cids.iter().try_for_each(|cid| link(out, cid))
}

fn link(out: &mut Cbor, cid: &[u8]) -> Written {
    out.tag(Tag::new(42))?.bytes(&[&[0], cid].concat())?.ok()
}
