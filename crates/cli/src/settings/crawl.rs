//! The settings that say how a node is read.

use std::str::FromStr;

use carbon_indexer::{Archive, Sources};
use carbon_rpc::Rpc;
use solana_commitment_config::CommitmentConfig;

use crate::settings::values;

const DEFAULT_CONCURRENCY: u16 = 8;

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "RPC")]
pub(crate) struct Crawl {
    /// Fetch only the programs' or wallets' own transactions, which is far cheaper for quiet ones
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) by_address: Option<bool>,
    /// Take the node's list of blocks on trust, for a local node whose blocks do not link
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) trust_node: Option<bool>,
    /// How settled a block must be to be read [default: finalized]
    #[arg(long, value_name = "LEVEL")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) commitment: Option<Commitment>,
    /// How many blocks, transactions or ranges of an archive are in flight [default: 8]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) concurrency: Option<std::num::NonZeroU16>,
    /// The name of the range to go on from [default: the one that has come furthest]
    #[arg(long, value_name = "NAME")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) cursor: Option<String>,
    /// A stream to follow the tip by: ws:// or wss://, Yellowstone at grpc:// or grpcs://, or a
    /// published one at nats://
    #[arg(long, value_name = "URL")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) live: Option<String>,
    /// The token of the Yellowstone stream
    #[arg(long, value_name = "TOKEN")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) live_token: Option<String>,
    /// Keep the programs' accounts too, from snapshots and the stream
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) accounts: Option<bool>,
    /// Keep each version of those accounts too, in tables that end in _history. Implies --accounts
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) account_history: Option<bool>,
    /// The longest time between snapshots [default: 600, or 86400 with Yellowstone]
    #[arg(long, value_name = "SECONDS")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) snapshot_every: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Commitment {
    Confirmed,
    Finalized,
}

impl FromStr for Commitment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(text, true)
    }
}

impl values::Value for Commitment {
    const EXPECTED: &str = "confirmed or finalized";
}

impl Crawl {
    pub(crate) fn keeps_accounts(&self) -> bool {
        self.accounts.or(self.account_history) == Some(true)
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

    /// `rpc`, read in this way for whatever `archive` lacks.
    pub(crate) fn sources(&self, rpc: Rpc, archive: Option<Archive>) -> Sources {
        let mut sources = if self.by_address == Some(true) {
            Sources::by_address(rpc)
        } else if self.trust_node == Some(true) {
            Sources::trusted_node(rpc)
        } else {
            Sources::node(rpc)
        };
        if let Some(archive) = archive {
            sources = sources.archive(archive);
        }
        self.at_its_level(sources.concurrency(self.in_flight()))
    }

    pub(crate) fn at_its_level(&self, sources: Sources) -> Sources {
        if self.level().is_finalized() { sources } else { sources.confirmed() }
    }
}
