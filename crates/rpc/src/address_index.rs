//! How far a node's index of addresses can be believed.
//!
//! A listing by address proves nothing about what it leaves out. The index is written after a slot
//! is final, ends where the node's history does, and in an archive lacks the built-in programs.

use std::{ops::RangeInclusive, time::Duration};

use agave_reserved_account_keys::ReservedAccountKeys;
use carbon_core::monitor::SourceMonitor;
use serde::de::IgnoredAny;
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;

use crate::transport::NodeCode;
use crate::{Rpc, RpcError};

/// An index may still be missing slots that are this near the tip.
const RECENT_SLOTS: u64 = 150;

/// Cuts a range of slots into parts to list by address, each as soon as it is final and indexed.
#[derive(Debug)]
pub struct FinalRanges {
    rpc: Rpc,
    left: RangeInclusive<u64>,
    pause: Duration,
}

/// Slots that are ready to be listed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FinalRange {
    /// The slots.
    pub slots: RangeInclusive<u64>,
    /// The finalized slot when they were chosen.
    pub tip: u64,
}

impl FinalRanges {
    /// The parts of `slots`. The tip is asked for after each `pause`, and recent slots are given one
    /// more `pause` to reach the index of every node behind the URL.
    pub fn new(rpc: Rpc, slots: RangeInclusive<u64>, pause: Duration) -> Self {
        Self { rpc, left: slots, pause }
    }

    /// Waits for the next part. `None` after the last.
    ///
    /// # Errors
    ///
    /// As [`Rpc::call`].
    pub async fn next(&mut self) -> Result<Option<FinalRange>, RpcError> {
        let (first, end) = self.left.clone().into_inner();
        if first > end {
            return Ok(None);
        }
        loop {
            let tip = self.rpc.slot(CommitmentConfig::finalized()).await?;
            SourceMonitor::current().saw_tip(tip);
            let last = tip.min(end);
            if tip - last < RECENT_SLOTS {
                tokio::time::sleep(self.pause).await;
            }
            if first <= last {
                self.left = last.saturating_add(1)..=end;
                return Ok(Some(FinalRange { slots: first..=last, tip }));
            }
        }
    }
}

/// Whether `address` is a built-in program or a sysvar, which archives leave out of their index.
pub fn is_reserved(address: &Pubkey) -> bool {
    ReservedAccountKeys::all_keys_iter().any(|reserved| reserved == address)
}

impl Rpc {
    /// Waits until the node has indexed the transactions of the finalized block of `slot`.
    ///
    /// A listing by address does not wait for that, but `getBlock` does.
    ///
    /// # Errors
    ///
    /// Fails if the node stays behind or unreachable. One that serves no such block cannot say.
    pub async fn wait_until_indexed(&self, slot: u64) -> Result<(), RpcError> {
        match self.block_header::<IgnoredAny>(slot).await {
            Err(error) if error.code().is_none() || error.is_behind() => Err(error),
            _ => Ok(()),
        }
    }

    /// Checks that the node has kept every slot from `from_slot` on.
    ///
    /// # Errors
    ///
    /// Names its first block, if not.
    pub async fn check_depth(&self, from_slot: u64) -> Result<(), RpcError> {
        let first = self.first_block().await?;
        if first <= from_slot.max(1) {
            return Ok(());
        }
        Err(RpcError::new(format!(
            "slot {from_slot} is older than this node's first block, {first}; use an archive endpoint, \
             or start at that slot"
        )))
    }

    /// Checks that a listing of `address` which ran out has met the address's first transaction, or
    /// at least `from_slot`, rather than the end of the node's index.
    pub(crate) async fn check_index_depth(
        &self,
        address: &Pubkey,
        from_slot: u64,
    ) -> Result<(), RpcError> {
        self.check_depth(from_slot).await?;
        if !is_reserved(address) {
            return Ok(());
        }
        let own_ledger = self.call::<u64>("minimumLedgerSlot", json!([])).await;
        let first_block = self.first_block().await?;
        if own_ledger.is_ok_and(|first_own| first_own <= first_block) {
            return Ok(());
        }
        Err(RpcError::new(format!(
            "archives do not index the built-in address {address}, so its listing ended before slot \
             {from_slot}; read whole blocks instead"
        )))
    }

    async fn first_block(&self) -> Result<u64, RpcError> {
        self.call("getFirstAvailableBlock", json!([])).await
    }
}
