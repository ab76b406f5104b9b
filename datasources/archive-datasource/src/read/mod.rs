//! From a block's sections to its updates.
//!
//! Every section that a block links to is checked against its CID, even one that is then skipped:
//! damage could make a wanted transaction look unwanted.

mod bincode;
mod links;
mod meta;
mod sieve;

use std::ops::RangeInclusive;

use carbon_core::{
    datasource::{BlockDetails, TransactionUpdate, Update},
    interest::Interest,
    transformers::is_vote,
};
use carbon_source::SourceError;
use solana_hash::Hash;
use solana_transaction::versioned::VersionedTransaction;

pub use self::meta::read_meta;
use self::{
    links::Links,
    meta::Inflater,
    sieve::{Sieve, Verdict},
};
use crate::car::{
    BlockSections, Damage, Splitter,
    node::{BlockNode, EntryNode, Node, TransactionNode},
};

/// Reads the blocks of one stream, on any number of threads.
pub(crate) struct BlockReader {
    /// Of other blocks, it reads only where they stand.
    slots: RangeInclusive<u64>,
    sieve: Sieve,
    wants_rewards: bool,
}

pub(crate) struct ArchivedBlock {
    pub(crate) slot: u64,
    pub(crate) parent_slot: u64,
    /// `None` for an unwanted block whose last entry lay before the bytes that were read.
    pub(crate) hash: Option<Hash>,
    /// Where it ends in its file.
    pub(crate) end: u64,
    /// Its details, which lack the parent's hash, and then its transactions.
    pub(crate) updates: Vec<Update>,
}

/// The updates of the whole blocks in `bytes`, which are a CAR file's sections without its header.
///
/// # Errors
///
/// Fails if they are damaged or cut short, or if a wanted transaction has no metadata.
pub fn read_sections(bytes: Vec<u8>, interest: Interest) -> Result<Vec<Update>, SourceError> {
    let reader = BlockReader::new(0..=u64::MAX, interest);
    let mut splitter = Splitter::new(0);
    splitter.push(bytes.into());
    let mut read = || {
        let mut updates = Vec::new();
        while let Some(sections) = splitter.next_block()? {
            updates.extend(reader.read(&sections)?.updates);
        }
        splitter.finish().map(|()| updates)
    };
    read().map_err(|damage| SourceError::new(damage.to_string()))
}

impl BlockReader {
    pub(crate) fn new(slots: RangeInclusive<u64>, interest: Interest) -> Self {
        Self { slots, sieve: Sieve::new(interest), wants_rewards: true }
    }

    pub(crate) fn without_rewards(self) -> Self {
        Self { wants_rewards: false, ..self }
    }

    pub(crate) fn read(&self, sections: &BlockSections) -> Result<ArchivedBlock, Damage> {
        let Node::Block(node) = sections.block.node()? else { return Err(links::wrong_kind()) };
        let mut links = Links::new(&sections.parts);
        let mut block = ArchivedBlock {
            slot: node.slot,
            parent_slot: node.parent_slot,
            hash: None,
            end: sections.block.place.end,
            updates: Vec::new(),
        };
        if self.slots.contains(&node.slot) {
            let filled = self.fill(&mut block, &node, &mut links);
            filled.map_err(|damage| damage.within(format_args!("block {}", node.slot)))?;
        } else if let Some(last) = node.entries.last().filter(|last| links.has(last)) {
            block.hash = Some(links.entry(last)?.hash.into());
        }
        Ok(block)
    }

    fn fill(
        &self,
        block: &mut ArchivedBlock,
        node: &BlockNode,
        links: &mut Links,
    ) -> Result<(), Damage> {
        let entries = node.entries.iter().map(|link| links.entry(link));
        let entries: Vec<EntryNode> = entries.collect::<Result<_, _>>()?;
        let last = entries.last().ok_or_else(|| Damage::new("it has no entry, and so no hash"))?;
        block.hash = Some(last.hash.into());

        let mut inflater = Inflater::new()?;
        let mut details = BlockDetails {
            slot: node.slot,
            block_hash: block.hash,
            previous_block_hash: None,
            rewards: self.wants_rewards.then(Vec::new),
            num_reward_partitions: None,
            block_time: node.time,
            block_height: node.height,
        };
        if let Some(link) = node.rewards.filter(|_| self.wants_rewards) {
            let frame = links.rewards(link)?;
            meta::add_rewards(&links.join(frame)?, &mut details)?;
        }
        block.updates.push(Update::BlockDetails(details));
        if !self.sieve.interest.wants_slot(node.slot) {
            return Ok(());
        }
        for (link, index) in entries.iter().flat_map(|entry| &entry.transactions).zip(0..) {
            let read =
                links.transaction(link).and_then(|it| self.transaction(it, links, &mut inflater));
            let read = read.map_err(|damage| damage.within(format_args!("transaction {index}")))?;
            if let Some(mut update) = read {
                update.slot = node.slot;
                update.index = Some(index);
                update.block_time = node.time;
                update.block_hash = block.hash;
                block.updates.push(Update::Transaction(update));
            }
        }
        Ok(())
    }

    /// `None` if it is not wanted.
    fn transaction<'a>(
        &self,
        node: TransactionNode<'a>,
        links: &mut Links<'a>,
        inflater: &mut Inflater,
    ) -> Result<Option<Box<TransactionUpdate>>, Damage> {
        let interest = &self.sieve.interest;
        let transaction: VersionedTransaction = wincode::deserialize(&links.join(node.data)?)?;
        let is_vote = is_vote(&transaction);
        if is_vote && !interest.wants_votes() {
            return Ok(None);
        }
        let verdict = self.sieve.judge(&transaction);
        if verdict == Verdict::Unwanted {
            return Ok(None);
        }
        let signature = transaction.signatures.first().copied();
        let signature = signature.ok_or_else(|| Damage::new("it has no signature"))?;
        let stored = links.join(node.meta)?;
        let meta = inflater.inflate(&stored)?;
        if meta.is_empty() {
            let cause =
                format!("{signature} has no metadata, so it is not known whether it succeeded");
            return Err(Damage::new(cause));
        }
        if verdict == Verdict::MetaDecides && !self.sieve.is_wanted_for(meta, &transaction)? {
            return Ok(None);
        }
        let meta = meta::parse(meta, node.slot)?;
        if meta.status.is_err() && !interest.wants_failed() {
            return Ok(None);
        }
        Ok(Some(Box::new(TransactionUpdate {
            signature,
            transaction,
            meta,
            is_vote,
            slot: node.slot,
            index: None,
            block_time: None,
            block_hash: None,
        })))
    }
}
