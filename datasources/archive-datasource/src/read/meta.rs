//! A transaction's metadata and a block's rewards: zstd, around protobuf or the older bincode.

use std::io::Read;

use carbon_core::{
    datasource::BlockDetails,
    transformers::yellowstone::{bytes, lenient_rewards, lenient_tx_meta},
};
use carbon_source::SourceError;
use prost::Message;
use solana_transaction_status::TransactionStatusMeta;
use yellowstone_grpc_proto::prelude as proto;

use super::bincode;
use crate::car::{Damage, MAX_BLOCK_BYTES};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const MAX_META_BYTES: usize = 4 << 20;

/// Inflates the metadata of one block's transactions. Few of those state their size.
pub(super) struct Inflater {
    zstd: zstd::bulk::Decompressor<'static>,
    buffer: Vec<u8>,
    block_bytes: usize,
}

impl Inflater {
    pub(super) fn new() -> Result<Self, Damage> {
        let zstd = zstd::bulk::Decompressor::new()?;
        Ok(Self { zstd, buffer: Vec::with_capacity(MAX_META_BYTES), block_bytes: 0 })
    }

    pub(super) fn inflate<'a>(&'a mut self, stored: &'a [u8]) -> Result<&'a [u8], Damage> {
        if !stored.starts_with(&ZSTD_MAGIC) {
            return Ok(stored);
        }
        let inflated = self.zstd.decompress_to_buffer(stored, &mut self.buffer);
        self.block_bytes += inflated
            .map_err(|error| Damage::new(error).within("its metadata is damaged, or over 4 MiB"))?;
        if self.block_bytes > MAX_BLOCK_BYTES {
            return Err(Damage::new("the block's metadata is over the limit of 256 MiB"));
        }
        Ok(&self.buffer)
    }
}

/// A transaction's metadata of any era, from its bytes after zstd. `slot` is for warnings.
///
/// # Errors
///
/// Fails if it is empty or malformed.
pub fn read_meta(bytes: &[u8], slot: u64) -> Result<TransactionStatusMeta, SourceError> {
    parse(bytes, slot).map_err(|damage| SourceError::new(damage.to_string()))
}

pub(super) fn parse(stored: &[u8], slot: u64) -> Result<TransactionStatusMeta, Damage> {
    let mut meta = if is_bincode(stored) {
        lenient_tx_meta(bincode::meta(stored)?, slot)?
    } else {
        bytes::read_meta(stored, slot)?
    };
    // Every transaction has a fee payer. Without this, blank metadata would read as a success.
    if meta.pre_balances.is_empty() {
        return Err(Damage::new("its metadata is blank, so it is not known whether it succeeded"));
    }
    // Before compute units were recorded, the flags were left unset for logs that were not kept.
    let has_no_logs = meta.log_messages.as_ref().is_none_or(Vec::is_empty);
    if meta.compute_units_consumed.is_none() && has_no_logs {
        meta.log_messages = None;
        meta.inner_instructions.take_if(|inner| inner.is_empty());
    }
    Ok(meta)
}

/// Bincode starts with a status of 0 or 1, and protobuf cannot start with either.
pub(super) fn is_bincode(meta: &[u8]) -> bool {
    matches!(meta, [0 | 1, ..])
}

pub(super) fn add_rewards(stored: &[u8], details: &mut BlockDetails) -> Result<(), Damage> {
    if stored.is_empty() {
        return Ok(());
    }
    let mut bytes = Vec::new();
    zstd::Decoder::new(stored)?.take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BLOCK_BYTES {
        return Err(Damage::new("its rewards are over the limit of 256 MiB"));
    }
    // Bincode starts with a count, whose upper half is zeros. Protobuf has an address there.
    let rewards = match bytes.get(4..8) {
        Some([0, 0, 0, 0]) => bincode::block_rewards(&bytes)?,
        _ => proto::Rewards::decode(bytes.as_slice())?,
    };
    details.num_reward_partitions = rewards.num_partitions.map(|it| it.num_partitions);
    details.rewards = Some(lenient_rewards(rewards.rewards)?);
    Ok(())
}
