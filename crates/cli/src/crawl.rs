//! The settings that say how a node is read, and which cursor a run goes on from.

use std::ops::RangeInclusive;

use anyhow::ensure;
use carbon_rpc::{Rpc, RpcBlocks};
use carbon_store::CursorStatus;
use solana_commitment_config::CommitmentConfig;

use crate::selection::Selection;

/// Separates a cursor's name from the programs or the shard that is being backfilled for it.
pub(crate) const BACKFILL_MARK: char = '+';
const DEFAULT_CONCURRENCY: u16 = 8;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "RPC")]
pub(crate) struct Crawl {
    /// Fetch only the programs' own transactions, which is far cheaper for a quiet program
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) by_address: Option<bool>,
    /// Take the node's list of blocks on trust, for a local node whose blocks do not link
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) trust_node: Option<bool>,
    /// How settled a block must be to be read [default: finalized]
    #[arg(long, value_name = "LEVEL")]
    pub(crate) commitment: Option<Commitment>,
    /// How many blocks or transactions are in flight [default: 8]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<std::num::NonZeroU16>,
    /// The checkpoint to go on from [default: the one that holds --from-slot, or a new one]
    #[arg(long, value_name = "NAME")]
    pub(crate) cursor: Option<String>,
    /// A stream to follow the tip by: ws:// or wss://, Yellowstone at grpc:// or grpcs://, or a
    /// published one at nats://
    #[arg(long, value_name = "URL")]
    pub(crate) live: Option<String>,
    /// The token of the Yellowstone stream
    #[arg(long, value_name = "TOKEN")]
    pub(crate) live_token: Option<String>,
    /// Keep the programs' accounts too, from snapshots and the stream
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(crate) accounts: Option<bool>,
    /// The longest time between snapshots [default: 600, or 86400 with Yellowstone]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) snapshot_every: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Commitment {
    Confirmed,
    Finalized,
}

impl Crawl {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            by_address: self.by_address.or(other.by_address),
            trust_node: self.trust_node.or(other.trust_node),
            commitment: self.commitment.or(other.commitment),
            concurrency: self.concurrency.or(other.concurrency),
            cursor: self.cursor.or(other.cursor),
            live: self.live.or(other.live),
            live_token: self.live_token.or(other.live_token),
            accounts: self.accounts.or(other.accounts),
            snapshot_every: self.snapshot_every.or(other.snapshot_every),
        }
    }

    pub(crate) fn level(&self) -> CommitmentConfig {
        match self.commitment {
            Some(Commitment::Confirmed) => CommitmentConfig::confirmed(),
            _ => CommitmentConfig::finalized(),
        }
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.concurrency.map_or(DEFAULT_CONCURRENCY, Into::into).into()
    }

    /// The blocks of `rpc`, from `from_slot` or the tip.
    pub(crate) fn blocks(&self, rpc: &Rpc, from_slot: Option<u64>) -> RpcBlocks {
        let blocks =
            RpcBlocks::new(rpc.clone()).concurrency(self.in_flight()).commitment(self.level());
        let blocks = from_slot.into_iter().fold(blocks, RpcBlocks::from_slot);
        if self.trust_node == Some(true) { blocks.trust_node() } else { blocks }
    }

    /// The cursor's name and first slot, given the `held` ones.
    pub(crate) fn choose_cursor(
        &self,
        selection: &Selection,
        held: &[CursorStatus],
    ) -> anyhow::Result<(String, Option<u64>)> {
        let is_confirmed = self.commitment == Some(Commitment::Confirmed);
        let (by_address, trusts) = (self.by_address == Some(true), self.trust_node == Some(true));
        ensure!(
            !(is_confirmed || self.live.is_some()) || !(by_address || trusts),
            "--by-address and --trust-node cannot see forks, so they take neither --live nor --commitment confirmed"
        );
        // A range that rests on a node's word never passes for one that hashes prove.
        let kind = if by_address {
            "address"
        } else if trusts {
            "trusted"
        } else {
            "blocks"
        };
        let slots = selection.slots()?;
        let resumed = match &self.cursor {
            Some(name) => held.iter().find(|cursor| cursor.name == *name),
            None => furthest(held, kind, selection.from_slot, &slots),
        };
        let from_slot = selection.from_slot.or(resumed.map(|cursor| cursor.first_slot));
        let name = self.cursor.clone().or(resumed.map(|cursor| cursor.name.clone()));
        let name = name.unwrap_or_else(|| match from_slot {
            Some(slot) => format!("{kind}-{slot}"),
            None => kind.to_owned(),
        });
        Ok((name, from_slot))
    }
}

/// The cursor of this `kind` that has come furthest, of those that leave no hole in `slots`.
fn furthest<'a>(
    held: &'a [CursorStatus],
    kind: &str,
    from_slot: Option<u64>,
    slots: &RangeInclusive<u64>,
) -> Option<&'a CursorStatus> {
    let fits = |cursor: &&CursorStatus| match from_slot {
        Some(slot) => (cursor.first_slot..=cursor.last_slot.saturating_add(1)).contains(&slot),
        None => cursor.first_slot <= *slots.end(),
    };
    let is_own = |cursor: &&CursorStatus| match cursor.name.split('-').next() {
        Some(named @ ("blocks" | "trusted" | "address")) => named == kind,
        _ => cursor.proven == (kind == "blocks"),
    };
    let own = held.iter().filter(is_own).filter(|cursor| !cursor.name.contains(BACKFILL_MARK));
    own.filter(fits).max_by_key(|cursor| cursor.last_slot)
}
