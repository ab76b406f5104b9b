//! One block, asked for at the finality that it will be recorded with.

use std::sync::Arc;

use carbon_core::{
    block::{Block, BlockId, Lineage},
    datasource::Update,
    interest::Interest,
    metrics::{Counter, Histogram, MetricsRegistry},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_hash::Hash;
use tokio::time::Instant;

use super::MILLISECOND_BUCKETS;
use crate::{
    Rpc, RpcError,
    reader::{ReadError, Reply, text::Parsed},
    transport::{Class, Envelope, Failure, NodeCode},
};

/// Behind one URL there may be several nodes, of which only some lack a block.
const TRIES_FOR_A_PARENT: u32 = 3;

/// Fetches blocks for one stream.
#[derive(Clone)]
pub(super) struct Fetcher {
    rpc: Rpc,
    interest: Arc<Interest>,
    wants_rewards: bool,
    fetched: &'static Counter,
    time: &'static Histogram,
}

/// A slot to fetch.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub(super) slot: u64,
    pub(super) finality: Finality,
    /// Whether a child has named it as its parent, so that "skipped" cannot be true.
    pub(super) must_exist: bool,
}

/// How far the chain is final.
#[derive(Clone, Copy)]
pub(crate) struct Finality {
    pub(super) slot: u64,
    /// The block in that slot, if it has been asked for.
    pub(crate) block: Option<BlockId>,
}

pub(super) struct Fetched {
    pub(super) lineage: Lineage,
    pub(super) updates: Vec<Update>,
}

impl Fetcher {
    pub(super) fn new(rpc: Rpc, interest: Interest, wants_rewards: bool) -> Self {
        let registry = MetricsRegistry::global();
        Self {
            rpc,
            interest: Arc::new(interest),
            wants_rewards,
            fetched: registry.counter("block_crawler_blocks_fetched_total", "Blocks fetched"),
            time: registry.histogram(
                "block_crawler_blocks_fetch_times_milliseconds",
                "Time to fetch a block",
                &MILLISECOND_BUCKETS,
            ),
        }
    }

    /// `None` if every endpoint says that the slot was skipped.
    pub(super) async fn fetch(self, wanted: Wanted) -> Result<Option<Fetched>, RpcError> {
        let slot = wanted.slot;
        let started = Instant::now();
        let mut waits = self.rpc.retry().with_max_retries(TRIES_FOR_A_PARENT - 1).waits();
        loop {
            let error = match self.ask(wanted).await {
                Ok(fetched) => {
                    self.fetched.inc();
                    self.time.record(started.elapsed().as_secs_f64() * 1e3);
                    return Ok(Some(fetched));
                }
                Err(error) => error,
            };
            if !error.is_skipped_or_missing() {
                return Err(error.context(format_args!("cannot get block {slot}")));
            }
            if !wanted.must_exist {
                return Ok(None);
            }
            if !waits.wait().await {
                return Err(error.context(format_args!(
                    "block {slot} exists, but no endpoint has it; add one that does"
                )));
            }
        }
    }

    async fn ask(&self, Wanted { slot, finality, .. }: Wanted) -> Result<Fetched, RpcError> {
        // At `confirmed`, a node that lags could answer with a block that has since lost.
        let commitment = if slot <= finality.slot { "finalized" } else { "confirmed" };
        let params = json!([slot, {
            "commitment": commitment,
            "encoding": "base64",
            "transactionDetails": "full",
            "rewards": self.wants_rewards,
            "maxSupportedTransactionVersion": 1,
        }]);
        let interest = Arc::clone(&self.interest);
        let read = move |json: &[u8]| {
            let fetched = read_reply(json, |reply| {
                let is_of_this_slot = reply.slot().is_none_or(|named| named == slot);
                let Some(lineage) = finality.lineage_of(reply, slot).filter(|_| is_of_this_slot)
                else {
                    return Ok(None);
                };
                Ok(Some(Fetched { lineage, updates: reply.updates(slot, &interest)? }))
            })?;
            fetched.ok_or_else(|| Failure::new(Class::Doubtful, "the result is not that block"))
        };
        self.rpc.ask_for_whole("getBlock", params, read, Fetched::missing_parts).await
    }
}

impl Fetched {
    fn missing_parts(&self) -> usize {
        let lacks_parent_hash =
            self.lineage.id.slot > 0 && self.lineage.parent.hash == Hash::default();
        let incomplete = self.updates.iter().filter(|update| update.is_incomplete());
        incomplete.count() + usize::from(lacks_parent_hash)
    }

    pub(super) fn into_linked(self) -> Block {
        Block::linked(self.lineage, self.updates)
    }
}

impl Finality {
    /// Also asks for the hash of the block in `slot`, so that it can finalize blocks that were read
    /// before they were final, perhaps from another node.
    pub(crate) async fn with_hash(rpc: &Rpc, slot: u64) -> Result<Self, RpcError> {
        let block = rpc.finalized_hash(slot).await?.map(|hash| BlockId { slot, hash });
        Ok(Self { slot, block })
    }

    /// Where `reply` stands as the block of `slot`. `None` if it is a lone transaction.
    fn lineage_of(self, reply: &Reply, slot: u64) -> Option<Lineage> {
        match self.block {
            _ if slot <= self.slot => reply.lineage(slot, self.slot),
            Some(block) => Some(reply.lineage(slot, 0)?.with_finalized(block)),
            None => reply.lineage(slot, 0),
        }
    }
}

impl Rpc {
    /// The hash of the finalized block of `slot`. `None` if the node does not serve one.
    ///
    /// # Errors
    ///
    /// Fails if no node answers at all.
    pub async fn finalized_hash(&self, slot: u64) -> Result<Option<Hash>, RpcError> {
        #[derive(Deserialize)]
        struct Header {
            blockhash: Parsed<Hash>,
        }
        match self.block_header::<Header>(slot).await {
            Err(error) if error.code().is_some() => Ok(None),
            header => Ok(header?.map(|it| it.blockhash.0)),
        }
    }

    /// The hash that names the node's chain. `None` if it does not say, as some gateways do not.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    pub async fn genesis_hash(&self) -> Result<Option<Hash>, RpcError> {
        match self.call_nullable::<Parsed<Hash>>("getGenesisHash", json!([])).await {
            Err(error) if error.code().is_some() && !error.is_behind() => Ok(None),
            hash => Ok(hash?.map(|hash| hash.0)),
        }
    }

    /// The finalized block of `slot`, without its transactions. `None` if the node answers `null`.
    pub(crate) async fn block_header<T: serde::de::DeserializeOwned + Send + 'static>(
        &self,
        slot: u64,
    ) -> Result<Option<T>, RpcError> {
        let options = json!({
            "commitment": CommitmentConfig::finalized().commitment,
            "transactionDetails": "none",
            "rewards": false,
            "maxSupportedTransactionVersion": 1,
        });
        self.call_nullable("getBlock", json!([slot, options])).await
    }
}

/// Reads a block or transaction reply. The envelope is looked at only when that fails.
pub(crate) fn read_reply<T>(
    json: &[u8],
    read: impl FnOnce(&Reply) -> Result<T, ReadError>,
) -> Result<T, Failure> {
    Reply::parse(json).and_then(|reply| read(&reply)).or_else(|error| {
        Envelope::<IgnoredAny>::open(serde_json::from_slice(json))?;
        Err(Failure::new(Class::Doubtful, error))
    })
}
