//! Where an indexer's blocks come from.

mod listing;
mod live;

use std::sync::Arc;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::CarbonResult,
};
use carbon_file_datasource::FileDatasource;
use carbon_nats::Nats;
use carbon_nats_datasource::NatsBlocks;
use carbon_rpc::{AddressHistory, Rpc, RpcBlocks};
use carbon_table::{Slots, coverage::Proof};
use solana_commitment_config::CommitmentConfig;
use tokio::sync::mpsc::Sender;

use self::listing::Listing;
pub use self::live::Live;
use crate::{
    error::{IndexError, refuse},
    wanted::WantedDataset,
};

const DEFAULT_CONCURRENCY: usize = 8;

/// Where the past is read from, and the tip.
#[derive(Clone)]
pub struct Sources {
    history: History,
    pub(crate) live: Option<Live>,
    pub(crate) commitment: CommitmentConfig,
    concurrency: usize,
}

#[derive(Clone)]
enum History {
    Node(Rpc, Method),
    Published(Box<Nats>),
    Files(FileDatasource),
    Own(Arc<dyn Fn(Slots) -> Blocks + Send + Sync>),
}

/// How a node is read.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    LinkedBlocks,
    ListedBlocks,
    Addresses,
}

/// What one pipeline asks of the sources.
pub(crate) struct Order<'a> {
    pub(crate) slots: Slots,
    /// If not, the source starts where it likes.
    pub(crate) has_first_slot: bool,
    pub(crate) datasets: &'a [WantedDataset],
    /// Called with a slot up to which a stream's account writes were missed.
    pub(crate) on_missed_writes: Option<Box<dyn Fn(u64) + Send + Sync>>,
}

/// Any source of blocks, as a datasource.
#[derive(Clone)]
pub(crate) struct Blocks(Arc<dyn BlockSource>);

impl Sources {
    /// A node's finalized blocks, whole, and proven complete by their parents' hashes.
    pub fn node(rpc: Rpc) -> Self {
        Self::of(History::Node(rpc, Method::LinkedBlocks))
    }

    /// A node whose list of blocks is taken on trust, such as a local one whose blocks do not link.
    pub fn trusted_node(rpc: Rpc) -> Self {
        Self::of(History::Node(rpc, Method::ListedBlocks))
    }

    /// Only the transactions that a node lists for the datasets' programs or wallets, which is far
    /// cheaper if they are quiet. It starts at slot 0 by default,
    /// and the listing is taken on trust.
    pub fn by_address(rpc: Rpc) -> Self {
        Self::of(History::Node(rpc, Method::Addresses))
    }

    /// The blocks that `carbon publish` writes to NATS, from the oldest by default.
    pub fn published(servers: Nats) -> Self {
        Self::of(History::Published(servers.into()))
    }

    /// Saved blocks and transactions. They prove no range, so each run reads them all.
    pub fn files(files: FileDatasource) -> Self {
        Self::of(History::Files(files))
    }

    /// A source of your own. `source` makes one that gives the blocks of some slots, and ends after the
    /// last. They start at 0 if no first slot is known, and end at `u64::MAX` to follow the tip.
    pub fn own<S: BlockSource + 'static>(
        source: impl Fn(Slots) -> S + Send + Sync + 'static,
    ) -> Self {
        Self::of(History::Own(Arc::new(move |slots| Blocks::new(source(slots)))))
    }

    /// Follows the tip by `stream`, and goes back to the node whenever that falls short.
    #[must_use]
    pub fn live(self, stream: impl Into<Live>) -> Self {
        Self { live: Some(stream.into()), ..self }
    }

    /// Reads blocks once they are confirmed, and undoes those that then lose a fork.
    #[must_use]
    pub fn confirmed(self) -> Self {
        Self { commitment: CommitmentConfig::confirmed(), ..self }
    }

    /// Sets how many of a node's blocks or transactions are in flight; 8 by default.
    #[must_use]
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    fn of(history: History) -> Self {
        let commitment = CommitmentConfig::finalized();
        Self { history, live: None, commitment, concurrency: DEFAULT_CONCURRENCY }
    }

    pub(crate) fn check(&self, datasets: &[WantedDataset]) -> Result<(), IndexError> {
        if self.lists_by_address() {
            Listing::of(datasets)?;
        }
        let follows_forks = self.live.is_some() || !self.commitment.is_finalized();
        if follows_forks && self.proof() == Proof::Trusted {
            return refuse(
                "--by-address and --trust-node cannot see forks, so they take neither --live nor --commitment confirmed",
            );
        }
        if self.live.is_some() && self.rpc().is_none() {
            return refuse("a live stream needs a node beside it");
        }
        Ok(())
    }

    pub(crate) fn lists_by_address(&self) -> bool {
        matches!(self.history, History::Node(_, Method::Addresses))
    }

    pub(crate) fn rpc(&self) -> Option<&Rpc> {
        if let History::Node(rpc, _) = &self.history { Some(rpc) } else { None }
    }

    /// What the history's blocks prove.
    pub(crate) fn proof(&self) -> Proof {
        match &self.history {
            History::Node(_, Method::LinkedBlocks) | History::Published(_) => Proof::Proven,
            History::Node(..) => Proof::Trusted,
            History::Files(_) => Proof::Unlinked,
            History::Own(source) => match source(Slots::ALL).chain() {
                Chain::Unlinked => Proof::Unlinked,
                Chain::Vouched(_) => Proof::Trusted,
                _ => Proof::Proven,
            },
        }
    }

    /// The name of a range that is given none.
    pub(crate) fn cursor_name(&self, from_slot: Option<u64>) -> String {
        let kind = match (&self.history, self.proof()) {
            (History::Node(_, Method::Addresses), _) => "address",
            (_, Proof::Trusted) => "trusted",
            _ => "blocks",
        };
        from_slot.map_or_else(|| kind.to_owned(), |slot| format!("{kind}-{slot}"))
    }

    /// Where a first run starts if it names no slot. `None` if only the first block will tell.
    pub(crate) async fn default_first_slot(&self) -> Result<Option<u64>, IndexError> {
        Ok(match &self.history {
            History::Node(_, Method::Addresses) => Some(0),
            History::Node(rpc, _) => Some(rpc.slot(self.commitment).await?),
            _ => None,
        })
    }

    pub(crate) fn open(&self, order: Order) -> Result<Blocks, IndexError> {
        let slots = order.slots;
        Ok(match &self.history {
            History::Node(rpc, Method::Addresses) => {
                let Listing { programs, wallets } = Listing::of(order.datasets)?;
                let history = AddressHistory::new(rpc.clone(), programs).with_wallets(wallets);
                let history = history.from_slot(slots.first).to_slot(slots.last);
                Blocks::new(history.concurrency(self.concurrency))
            }
            History::Node(rpc, method) => self.blocks_of(rpc, *method, order),
            History::Published(servers) => {
                let mut blocks = NatsBlocks::new(Nats::clone(servers)).to_slot(slots.last);
                if order.has_first_slot {
                    blocks = blocks.from_slot(slots.first);
                }
                if self.commitment.is_finalized() {
                    blocks = blocks.only_finalized();
                }
                Blocks::new(blocks)
            }
            History::Files(files) => Blocks::new(files.clone().slots(slots.into())),
            History::Own(source) => source(slots),
        })
    }

    fn blocks_of(&self, rpc: &Rpc, method: Method, order: Order) -> Blocks {
        let blocks = RpcBlocks::new(rpc.clone())
            .from_slot(order.slots.first)
            .to_slot(order.slots.last)
            .commitment(self.commitment)
            .concurrency(self.concurrency)
            .without_rewards();
        if method == Method::ListedBlocks {
            return Blocks::new(blocks.trust_node());
        }
        let Some(live) = self.live.as_ref().filter(|_| order.slots.last == u64::MAX) else {
            return Blocks::new(blocks);
        };
        let follow = live.after(blocks, rpc, self.commitment);
        match (live, order.on_missed_writes) {
            (Live::Geyser(_), Some(hook)) => Blocks::new(follow.on_missed_writes(hook)),
            _ => Blocks::new(follow),
        }
    }
}

impl Blocks {
    fn new(source: impl BlockSource + 'static) -> Self {
        Self(Arc::new(source))
    }
}

#[async_trait]
impl BlockSource for Blocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        self.0.stream(request, sender).await
    }

    fn chain(&self) -> Chain {
        self.0.chain()
    }
}

carbon_core::datasource_of_blocks!(
    Blocks,
    Transaction,
    BlockDetails,
    AccountUpdate,
    AccountDeletion
);
