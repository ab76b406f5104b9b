//! Reads `getBlock` and `getTransaction` results straight into updates.
//!
//! One pass outlines the JSON, keeping each transaction's parts as slices of the buffer. Those
//! whose keys meet the [`Interest`] are then converted.
//!
//! ```
//! use carbon_core::interest::Interest;
//! use carbon_rpc::reader::Reply;
//!
//! let hash = "11111111111111111111111111111111";
//! let json = format!(
//!     r#"{{"blockhash":"{hash}","previousBlockhash":"{hash}","parentSlot":6,"transactions":[]}}"#
//! );
//! let updates = Reply::parse(json.as_bytes())?.updates(7, &Interest::all())?;
//! assert_eq!(updates[0].slot(), 7);
//! # Ok::<(), carbon_rpc::reader::ReadError>(())
//! ```

mod error;
mod list;
mod message;
mod meta;
mod outline;
mod sieve;
pub(crate) mod text;

use carbon_core::{
    block::{BlockId, Lineage},
    datasource::{BlockDetails, TransactionUpdate, Update},
    interest::Interest,
};
use serde::de::IgnoredAny;
use solana_hash::Hash;

pub use self::error::ReadError;
use self::{
    error::{Fault, parse},
    message::Outlined,
    meta::{MetaOutline, RewardJson},
    outline::Outliner,
    sieve::Sieve,
    text::Parsed,
};

/// A `getBlock` or `getTransaction` result, outlined but not yet converted.
///
/// It may come with or without the JSON-RPC envelope, in `base64`, `base58` or `json` encoding.
#[derive(Debug)]
pub struct Reply<'a> {
    json: &'a [u8],
    slot: Option<u64>,
    block_time: Option<i64>,
    body: Body<'a>,
}

#[derive(Debug)]
enum Body<'a> {
    Block(Header, Vec<Entry<'a>>),
    Transaction(Box<Entry<'a>>, Option<u64>),
}

#[derive(Debug)]
struct Header {
    hash: Hash,
    parent: BlockId,
    rewards: Option<Vec<RewardJson>>,
    num_reward_partitions: Option<u64>,
    block_height: Option<u64>,
}

#[derive(Debug)]
struct Entry<'a> {
    transaction: &'a [u8],
    meta: Option<MetaOutline<'a>>,
}

/// The keys of an envelope, a block and a transaction together, since only content tells which.
#[derive(Default)]
struct Outline<'a> {
    result_is_null: bool,
    error: Option<&'a [u8]>,
    slot: Option<u64>,
    block_time: Option<i64>,
    blockhash: Option<Parsed<Hash>>,
    previous_blockhash: Option<Parsed<Hash>>,
    parent_slot: Option<u64>,
    block_height: Option<u64>,
    rewards: Option<Vec<RewardJson>>,
    num_reward_partitions: Option<u64>,
    transactions: Option<Vec<Entry<'a>>>,
    transaction: Option<&'a [u8]>,
    meta: Option<MetaOutline<'a>>,
    transaction_index: Option<u64>,
}

impl<'a> Outline<'a> {
    /// A result's keys are read into the same fields as its envelope's.
    fn read(&mut self, json: &mut Outliner<'a>, may_be_envelope: bool) -> Result<(), Fault<'a>> {
        json.members("a getBlock or getTransaction result", |key, json| {
            match key {
                b"result" if may_be_envelope => {
                    self.result_is_null = json.nullable(|json| self.read(json, false))?.is_none();
                }
                b"transactions" => self.transactions = json.nullable(Entry::read_all)?,
                b"meta" => self.meta = json.nullable(MetaOutline::read)?,
                _ => json.value()?.map_or(Ok(()), |value| self.set(key, value))?,
            }
            Ok(())
        })
    }

    fn set(&mut self, key: &[u8], value: &'a [u8]) -> Result<(), Fault<'a>> {
        match key {
            b"error" => self.error = Some(value),
            b"transaction" => self.transaction = Some(value),
            b"slot" => self.slot = parse(value)?,
            b"blockTime" => self.block_time = parse(value)?,
            b"blockhash" => self.blockhash = parse(value)?,
            b"previousBlockhash" => self.previous_blockhash = parse(value)?,
            b"parentSlot" => self.parent_slot = parse(value)?,
            b"blockHeight" => self.block_height = parse(value)?,
            b"rewards" => self.rewards = parse(value)?,
            b"numRewardPartitions" => self.num_reward_partitions = parse(value)?,
            b"transactionIndex" => self.transaction_index = parse(value)?,
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Reply<'a> {
    /// Outlines the one result in `json`.
    ///
    /// # Errors
    ///
    /// Fails on malformed JSON, a JSON-RPC error, a `null` result, or anything that is neither a
    /// whole block nor a transaction.
    pub fn parse(json: &'a [u8]) -> Result<Self, ReadError> {
        let (reply, length) = Self::parse_first(json)?;
        match json[length..].trim_ascii_start() {
            [] => Ok(reply),
            rest => Err(Fault::new(rest, "trailing characters").locate(json)),
        }
    }

    /// Outlines the first of the results in `json`, and says how many bytes it took.
    ///
    /// # Errors
    ///
    /// As [`parse`](Self::parse). [`ReadError::is_cut_short`] says that more bytes might help.
    pub fn parse_first(json: &'a [u8]) -> Result<(Self, usize), ReadError> {
        let (mut outline, mut rest) = (Outline::default(), Outliner(expect_object(json)?));
        let read = outline.read(&mut rest, true);
        let length = json.len() - rest.0.len();
        let Err(fault) = read else {
            return Ok((Self::from_outline(json, outline)?, length));
        };
        // The outline notices bad syntax late, so the parser says where it begins.
        match <IgnoredAny as serde::Deserialize>::deserialize(
            &mut serde_json::Deserializer::from_slice(json),
        ) {
            Err(error) => Err(error.into()),
            Ok(_) => Err(fault.locate(json)),
        }
    }

    fn from_outline(json: &'a [u8], outline: Outline<'a>) -> Result<Self, ReadError> {
        let refuse = |cause: &str| Fault::new(json.trim_ascii_start(), cause).locate(json);
        if let Some(error) = outline.error {
            let error = String::from_utf8_lossy(error);
            let error: String = error.chars().filter(|c| !c.is_control()).take(300).collect();
            return Err(refuse(&format!("this is a JSON-RPC error, not a result: {error}")));
        }
        if outline.result_is_null {
            return Err(refuse("the result is null; fetch it again"));
        }
        let body = match (outline.transactions, outline.transaction) {
            (Some(entries), _) => {
                let need = |key| refuse(&format!("this block has no `{key}`"));
                let header = Header {
                    hash: outline.blockhash.ok_or_else(|| need("blockhash"))?.0,
                    parent: BlockId {
                        slot: outline.parent_slot.ok_or_else(|| need("parentSlot"))?,
                        // Old Faithful leaves it out of an epoch's first block.
                        hash: outline.previous_blockhash.map(|it| it.0).unwrap_or_default(),
                    },
                    rewards: outline.rewards,
                    num_reward_partitions: outline.num_reward_partitions,
                    block_height: outline.block_height,
                };
                Body::Block(header, entries)
            }
            (None, Some(transaction)) => {
                let entry = Entry { transaction, meta: outline.meta };
                Body::Transaction(Box::new(entry), outline.transaction_index)
            }
            (None, None) if outline.blockhash.is_some() => {
                return Err(refuse(
                    "this block has no `transactions`; fetch it with transactionDetails \"full\"",
                ));
            }
            (None, None) => return Err(refuse("this is not a getBlock or getTransaction result")),
        };
        Ok(Self { json, slot: outline.slot, block_time: outline.block_time, body })
    }

    /// Its `slot` key. A block as a node sends it has none.
    pub fn slot(&self) -> Option<u64> {
        self.slot
    }

    /// A block's parent slot. `None` means that this is a lone transaction.
    pub fn parent_slot(&self) -> Option<u64> {
        let Body::Block(header, _) = &self.body else { return None };
        Some(header.parent.slot)
    }

    /// A lone transaction's position in its block, if the node gave it.
    pub fn transaction_index(&self) -> Option<u64> {
        let Body::Transaction(_, index) = &self.body else { return None };
        *index
    }

    /// Where it stands as the block of `slot`, or `None` if it is a lone transaction.
    pub fn lineage(&self, slot: u64, finalized_slot: u64) -> Option<Lineage> {
        let Body::Block(header, _) = &self.body else { return None };
        Some(Lineage::new(BlockId { slot, hash: header.hash }, header.parent, finalized_slot))
    }

    /// A block's details, then the transactions that `interest` may want, in block order.
    ///
    /// # Errors
    ///
    /// Fails on `jsonParsed`, and on a wanted transaction that is malformed.
    pub fn updates(&self, slot: u64, interest: &Interest) -> Result<Vec<Update>, ReadError> {
        let sieve = Sieve::new(interest);
        let convert = |entry: &Entry<'a>, index, block_hash| {
            let place = Place { slot, index, block_time: self.block_time, block_hash };
            entry.convert(place, &sieve).map_err(|fault| fault.locate(self.json)).transpose()
        };
        match &self.body {
            Body::Transaction(entry, index) => convert(entry, *index, None).into_iter().collect(),
            Body::Block(header, entries) => {
                let transactions = (entries.iter().zip(0..))
                    .filter_map(|(entry, index)| convert(entry, Some(index), Some(header.hash)));
                let details = Update::BlockDetails(header.details(slot, self.block_time));
                std::iter::once(Ok(details)).chain(transactions).collect()
            }
        }
    }
}

fn expect_object(json: &[u8]) -> Result<&[u8], ReadError> {
    match json.trim_ascii_start() {
        array @ [b'[', ..] => {
            let cause = "this is a JSON array; save its results one per line (JSON Lines)";
            Err(Fault::new(array, cause).locate(json))
        }
        _ => Ok(json),
    }
}

impl Header {
    fn details(&self, slot: u64, block_time: Option<i64>) -> BlockDetails {
        BlockDetails {
            slot,
            block_hash: Some(self.hash),
            previous_block_hash: Some(self.parent.hash),
            rewards: self.rewards.as_ref().map(|all| all.iter().cloned().map(Into::into).collect()),
            num_reward_partitions: self.num_reward_partitions,
            block_time,
            block_height: self.block_height,
        }
    }
}

struct Place {
    slot: u64,
    index: Option<u64>,
    block_time: Option<i64>,
    block_hash: Option<Hash>,
}

impl<'a> Entry<'a> {
    fn read_all(json: &mut Outliner<'a>) -> Result<Vec<Self>, Fault<'a>> {
        let mut entries = Vec::new();
        json.items("a list of transactions", |json| {
            let (start, mut transaction, mut meta) = (json.0, None, None);
            json.members("a transaction with its meta", |key, json| {
                match key {
                    b"transaction" => transaction = json.value()?,
                    b"meta" => meta = json.nullable(MetaOutline::read)?,
                    _ => drop(json.value()?),
                }
                Ok(())
            })?;
            let missing = || Fault::new(start, "missing field `transaction`");
            entries.push(Self { transaction: transaction.ok_or_else(missing)?, meta });
            Ok(())
        })?;
        Ok(entries)
    }

    fn convert(&self, place: Place, sieve: &Sieve) -> Result<Option<Update>, Fault<'a>> {
        let interest = sieve.interest;
        let failed = self.meta.as_ref().is_some_and(MetaOutline::failed);
        if !interest.wants_slot(place.slot) || (failed && !interest.wants_failed()) {
            return Ok(None);
        }
        let outlined = Outlined::read(self.transaction)?;
        let loaded = self.meta.as_ref().map(MetaOutline::loaded).transpose()?.unwrap_or_default();
        if !sieve.passes(&outlined, &loaded, self.meta.as_ref())? {
            return Ok(None);
        }
        let transaction = outlined.finish()?;
        let is_vote = carbon_core::transformers::is_vote(&transaction);
        if is_vote && !interest.wants_votes() {
            return Ok(None);
        }
        let unsigned = || Fault::new(self.transaction, "this transaction has no signature");
        let signature = *transaction.signatures.first().ok_or_else(unsigned)?;
        let meta = match &self.meta {
            Some(meta) => meta.finish(loaded)?,
            None => meta::unrecorded(&signature),
        };
        let Place { slot, index, block_time, block_hash } = place;
        Ok(Some(Update::Transaction(Box::new(TransactionUpdate {
            signature,
            transaction,
            meta,
            is_vote,
            slot,
            index,
            block_time,
            block_hash,
        }))))
    }
}
