//! Where an indexer's blocks come from.

mod blocks;
mod listing;
mod live;

use std::sync::Arc;

use carbon_archive_datasource::{Archive, ArchiveBlocks};
use carbon_core::block::{BlockSource, Chain};
use carbon_file_datasource::FileDatasource;
use carbon_nats::Nats;
use carbon_nats_datasource::NatsBlocks;
use carbon_rpc::{AddressHistory, Rpc, RpcBlocks};
use carbon_table::{Slots, coverage::Proof};
use solana_commitment_config::CommitmentConfig;

pub use self::live::Live;
use self::{blocks::Blocks, listing::Listing};
use crate::{
    error::{IndexError, refuse},
    wanted::WantedDataset,
};

const DEFAULT_CONCURRENCY: usize = 8;

/// Where the past is read from, and the tip.
#[derive(Clone)]
pub struct Sources {
    history: History,
    /// Read before the node.
    archive: Option<Archive>,
    pub(crate) live: Option<Live>,
    pub(crate) commitment: CommitmentConfig,
    concurrency: usize,
}

#[derive(Clone)]
enum History {
    Node(Rpc, Method),
    Archived(Archive),
    Published(Box<Nats>),
    Files(FileDatasource),
    Own(Arc<dyn Fn(Slots) -> Blocks + Send + Sync>),
    Nothing,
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
    pub(crate) account_hooks: Option<AccountHooks>,
}

/// What whoever keeps accounts is told of a stream that carries their writes.
pub(crate) struct AccountHooks {
    /// Called with a slot up to which they were missed.
    pub(crate) on_missed_writes: Box<dyn Fn(u64) + Send + Sync>,
    /// Called once the stream has taken over from history.
    pub(crate) on_live: Box<dyn Fn() + Send + Sync>,
}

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

    /// Old Faithful's files, with no node. Of single files, all blocks are read by default. Epochs need
    /// a first slot, and fail at the first that the archive lacks.
    pub fn archived(archive: Archive) -> Self {
        Self::of(History::Archived(archive))
    }

    /// No blocks, for a run that only fills account tables from a validator's snapshot.
    pub fn none() -> Self {
        Self::of(History::Nothing)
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

    /// Reads from `archive` whatever it has, and asks the [node](Self::node) only for the rest.
    #[must_use]
    pub fn archive(self, archive: Archive) -> Self {
        Self { archive: Some(archive), ..self }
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

    /// Sets how many of a node's blocks or transactions, or of an archive's ranges, are in flight;
    /// 8 by default.
    #[must_use]
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    fn of(history: History) -> Self {
        let commitment = CommitmentConfig::finalized();
        Self { history, archive: None, live: None, commitment, concurrency: DEFAULT_CONCURRENCY }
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
        if self.archive.is_some() && !matches!(self.history, History::Node(_, Method::LinkedBlocks))
        {
            return refuse(
                "an archive goes beside a node's whole blocks, so it takes neither --by-address nor --trust-node",
            );
        }
        Ok(())
    }

    pub(crate) fn has_blocks(&self) -> bool {
        !matches!(self.history, History::Nothing)
    }

    /// The archive, if there is nothing else.
    pub(crate) fn lone_archive(&self) -> Option<&Archive> {
        if let History::Archived(archive) = &self.history { Some(archive) } else { None }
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
            History::Node(_, Method::LinkedBlocks)
            | History::Archived(_)
            | History::Published(_) => Proof::Proven,
            History::Node(..) => Proof::Trusted,
            History::Files(_) | History::Nothing => Proof::Unlinked,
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
            History::Archived(_) => {
                return refuse("an archive has no tip to start at; give --from-slot");
            }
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
            History::Node(rpc, method) => {
                let of_the_node = self.blocks_of(rpc, *method, order);
                match &self.archive {
                    Some(archive) => {
                        Blocks::new(self.archived_blocks(archive, slots).or_else(of_the_node))
                    }
                    None => of_the_node,
                }
            }
            History::Archived(archive) => Blocks::new(self.archived_blocks(archive, slots)),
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
            History::Nothing => return refuse("there is no source of blocks"),
        })
    }

    fn archived_blocks(&self, archive: &Archive, slots: Slots) -> ArchiveBlocks {
        ArchiveBlocks::new(archive.clone())
            .from_slot(slots.first)
            .to_slot(slots.last)
            .concurrency(self.concurrency)
            .without_rewards()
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
        match (live, order.account_hooks) {
            (Live::Geyser(_), Some(AccountHooks { on_missed_writes, on_live })) => {
                Blocks::new(follow.on_missed_writes(on_missed_writes).on_history_closed(on_live))
            }
            _ => Blocks::new(follow),
        }
    }
}
