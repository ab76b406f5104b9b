//! Old Faithful's nodes. Each is a CBOR array that starts with its kind.

use minicbor::{Decoder, data::Type};

use super::{CID_PREFIX, Damage, Digest};

pub(crate) mod kind {
    pub(crate) const TRANSACTION: u8 = 0;
    pub(crate) const ENTRY: u8 = 1;
    pub(crate) const BLOCK: u8 = 2;
    pub(crate) const SUBSET: u8 = 3;
    pub(crate) const EPOCH: u8 = 4;
    pub(crate) const REWARDS: u8 = 5;
    pub(crate) const FRAME: u8 = 6;
}

pub(crate) enum Node<'a> {
    Transaction(TransactionNode<'a>),
    Entry(EntryNode<'a>),
    Block(BlockNode<'a>),
    Rewards(Frame<'a>),
    Frame(Frame<'a>),
    /// A list of blocks, or of such lists.
    Listing,
}

pub(crate) struct TransactionNode<'a> {
    pub(crate) data: Frame<'a>,
    pub(crate) meta: Frame<'a>,
    pub(crate) slot: u64,
}

pub(crate) struct EntryNode<'a> {
    pub(crate) hash: [u8; 32],
    pub(crate) transactions: Vec<&'a Digest>,
}

pub(crate) struct BlockNode<'a> {
    pub(crate) slot: u64,
    pub(crate) entries: Vec<&'a Digest>,
    pub(crate) parent_slot: u64,
    pub(crate) time: Option<i64>,
    pub(crate) height: Option<u64>,
    pub(crate) rewards: Option<&'a Digest>,
}

/// Some bytes, or a part of them.
pub(crate) struct Frame<'a> {
    /// Its place among the parts.
    pub(crate) index: Option<u64>,
    /// How many parts there are.
    pub(crate) total: Option<u64>,
    pub(crate) data: &'a [u8],
    pub(crate) next: Vec<&'a Digest>,
}

impl<'a> Node<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Damage> {
        let cbor = &mut Decoder::new(bytes);
        length(cbor)?;
        Ok(match cbor.u8()? {
            kind::TRANSACTION => Self::Transaction(TransactionNode {
                data: frame(cbor)?,
                meta: frame(cbor)?,
                slot: cbor.u64()?,
            }),
            kind::ENTRY => {
                let _hashes_since_the_last = cbor.u64()?;
                Self::Entry(EntryNode {
                    hash: cbor.bytes()?.try_into()?,
                    transactions: links(cbor)?,
                })
            }
            kind::BLOCK => Self::Block(block(cbor)?),
            kind::REWARDS => {
                let _slot = cbor.u64()?;
                Self::Rewards(frame(cbor)?)
            }
            kind::FRAME => Self::Frame(frame(&mut Decoder::new(bytes))?),
            kind::SUBSET | kind::EPOCH => Self::Listing,
            other => return Err(Damage::new(format!("its kind, {other}, is unknown"))),
        })
    }
}

fn block<'a>(cbor: &mut Decoder<'a>) -> Result<BlockNode<'a>, Damage> {
    let slot = cbor.u64()?;
    // Which shreds each entry came in.
    cbor.skip()?;
    let entries = links(cbor)?;
    let details = length(cbor)?;
    let parent_slot = cbor.u64()?;
    let time = Some(cbor.i64()?).filter(|&time| time != 0);
    let height = if details > 2 { cbor.decode()? } else { None };
    (3..details).try_for_each(|_| cbor.skip())?;
    Ok(BlockNode { slot, entries, parent_slot, time, height, rewards: link(cbor)? })
}

fn frame<'a>(cbor: &mut Decoder<'a>) -> Result<Frame<'a>, Damage> {
    let items = length(cbor)?;
    let _kind = cbor.u8()?;
    // A checksum of all the parts. Their CIDs prove more.
    cbor.skip()?;
    let index = cbor.decode()?;
    let total = cbor.decode()?;
    let data = cbor.bytes()?;
    let next = if items > 5 { links(cbor)? } else { Vec::new() };
    (6..items).try_for_each(|_| cbor.skip())?;
    Ok(Frame { index, total, data, next })
}

fn links<'a>(cbor: &mut Decoder<'a>) -> Result<Vec<&'a Digest>, Damage> {
    if cbor.datatype()? == Type::Null {
        cbor.skip()?;
        return Ok(Vec::new());
    }
    let to_nothing = || Damage::new("a link leads to no section");
    (0..length(cbor)?).map(|_| link(cbor)?.ok_or_else(to_nothing)).collect()
}

/// `None` for the link that stands for nothing.
fn link<'a>(cbor: &mut Decoder<'a>) -> Result<Option<&'a Digest>, Damage> {
    const TO_NOTHING: [u8; 4] = [0x01, 0x55, 0x00, 0x00];
    cbor.tag()?;
    match cbor.bytes()?.strip_prefix(&[0]).and_then(<[u8]>::split_first_chunk) {
        Some((&CID_PREFIX, digest)) => Ok(Some(digest.try_into()?)),
        Some((&TO_NOTHING, [])) => Ok(None),
        _ => Err(Damage::new("a link is of an unknown form")),
    }
}

fn length(cbor: &mut Decoder) -> Result<u64, Damage> {
    cbor.array()?.ok_or_else(|| Damage::new("a list does not give its length"))
}
