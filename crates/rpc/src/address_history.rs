//! The transactions that name some addresses, slot by slot and oldest first.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Duration,
};

use async_trait::async_trait;
use carbon_core::{
    addresses::Addresses,
    block::{Block, BlockRequest, BlockSource, Chain},
    datasource::Update,
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
};
use futures::{Stream, StreamExt, TryStreamExt, future::Either, stream};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use tokio::sync::mpsc::Sender;

use crate::{
    Backlog, FinalRange, FinalRanges, Listed, Position, Rpc, RpcError, Signatures, SlotBatcher,
    Transactions, token_accounts,
};

/// Each poll reads at least one page, of which little is new.
const PAGE_AT_THE_TIP: usize = 100;
/// So many of the wallets' own transactions are kept once fetched. The rest are fetched twice.
const KEPT_TRANSACTIONS: usize = 4_000;

/// A resumable source that fetches only the transactions of some addresses, which is far cheaper
/// than whole blocks for a quiet program. Completeness rests on the node's index of addresses.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct AddressHistory {
    rpc: Rpc,
    addresses: Vec<Pubkey>,
    wallets: Addresses,
    from_slot: Option<u64>,
    to_slot: u64,
    commitment: CommitmentConfig,
    concurrency: usize,
    poll_interval: Duration,
    position: Position,
}

/// One range of slots, and how to list it.
struct Pass {
    range: FinalRange,
    page_size: usize,
    /// The transactions of it that have been fetched already.
    fetched: HashMap<Signature, Update>,
}

impl AddressHistory {
    /// The whole finalized history, and then the tip. It fails if the node lacks some of that.
    pub fn new(rpc: Rpc, addresses: impl IntoIterator<Item = Pubkey>) -> Self {
        Self {
            rpc,
            addresses: addresses.into_iter().collect(),
            wallets: Addresses::default(),
            from_slot: None,
            to_slot: u64::MAX,
            commitment: CommitmentConfig::finalized(),
            concurrency: 8,
            poll_interval: Duration::from_secs(2),
            position: Position::default(),
        }
    }

    /// Adds these wallets and their token accounts: those that are open now, and those that the
    /// wallets' own transactions name.
    ///
    /// It misses a transfer into an account that has been closed since, unless some transaction of the
    /// wallet within the same slots names that account.
    #[must_use]
    pub fn with_wallets(self, wallets: Addresses) -> Self {
        Self { wallets, ..self }
    }

    /// Starts at this slot.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot.
    #[must_use]
    pub fn to_slot(self, to_slot: u64) -> Self {
        Self { to_slot, ..self }
    }

    /// Sets how many transactions are in flight.
    #[must_use]
    pub fn concurrency(self, transactions: usize) -> Self {
        Self { concurrency: transactions.max(1), ..self }
    }

    /// Sets how often new signatures are asked for, at the tip. A slot is listed this long after it
    /// became final, so that the node's index has it.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// A live view of how far it has come. It does not move while signatures are being listed.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    async fn list(&self, addresses: &[Pubkey], pass: &Pass) -> Result<Vec<Backlog>, RpcError> {
        let list_all = |rpc: Rpc| async move {
            rpc.wait_until_indexed(pass.range.tip).await?;
            let each = addresses.iter().map(|&address| self.list_one(&rpc, address, pass));
            stream::iter(Vec::from_iter(each)).buffered(self.concurrency).try_collect().await
        };
        self.rpc.on_one_endpoint(list_all).await
    }

    /// Lists by slot, not from the last signature, which a node forgets in time.
    async fn list_one(&self, rpc: &Rpc, address: Pubkey, pass: &Pass) -> Result<Backlog, RpcError> {
        let FinalRange { slots, tip } = &pass.range;
        let listing = Signatures::new(rpc.clone(), address, self.commitment);
        let listing = listing.page_size(pass.page_size).not_behind(*tip);
        let backlog = listing.backlog(slots.clone()).await?;
        if !backlog.reached_start {
            rpc.check_index_depth(&address, *slots.start()).await?;
        }
        Ok(backlog)
    }

    async fn open_token_accounts(&self, least_slot: u64) -> Result<Vec<Pubkey>, RpcError> {
        let wallets = self.wallets.as_slice().iter();
        let each = wallets.map(|&wallet| token_accounts::open_now(&self.rpc, wallet, least_slot));
        stream::iter(Vec::from_iter(each)).buffered(self.concurrency).try_concat().await
    }

    /// Reads the wallets' own transactions, for the token accounts that they name.
    async fn named_token_accounts(&self, pass: &mut Pass) -> Result<BTreeSet<Pubkey>, RpcError> {
        let mut accounts = BTreeSet::new();
        if self.wallets.as_slice().is_empty() {
            return Ok(accounts);
        }
        let backlogs = self.list(self.wallets.as_slice(), pass).await?;
        let successes = Interest::all().with_failed(Wanted::No);
        let transactions = Transactions::new(self.rpc.clone(), self.commitment, successes);
        let mut fetched = self.fetch(backlogs, &transactions, HashMap::new()).boxed();
        while let Some(update) = fetched.try_next().await? {
            let Some(Update::Transaction(transaction)) = update else { continue };
            accounts.extend(token_accounts::named_by(&transaction, &self.wallets));
            if pass.fetched.len() < KEPT_TRANSACTIONS {
                pass.fetched.insert(transaction.signature, Update::Transaction(transaction));
            }
        }
        Ok(accounts)
    }

    /// The backlogs' transactions, oldest first. Those that are not wanted are `None`.
    fn fetch(
        &self,
        mut backlogs: Vec<Backlog>,
        transactions: &Transactions,
        mut at_hand: HashMap<Signature, Update>,
    ) -> impl Stream<Item = Result<Option<Update>, RpcError>> {
        let slots = std::iter::from_fn(move || next_slot(&mut backlogs).transpose());
        let listed = stream::iter(slots)
            .map_ok(|slot| stream::iter(slot).map(Ok::<_, RpcError>))
            .try_flatten();
        let start = move |listed: Listed| match at_hand.remove(&listed.signature) {
            Some(update) => Either::Left(std::future::ready(Ok(Some(update)))),
            None => Either::Right(transactions.start(listed)),
        };
        listed.map_ok(start).try_buffered(self.concurrency)
    }

    /// Sends the backlogs' transactions as one block per slot.
    async fn send(
        &self,
        backlogs: Vec<Backlog>,
        pass: Pass,
        transactions: &Transactions,
        sender: &Sender<Block>,
    ) -> CarbonResult<()> {
        let mut batcher = SlotBatcher::new(pass.range.slots);
        let mut fetched = self.fetch(backlogs, transactions, pass.fetched).boxed();
        let send = async |block: Block| {
            let slot = block.slot();
            sender.send(block).await.map_err(Error::receiver_closed)?;
            self.position.set_reached(slot);
            CarbonResult::Ok(())
        };
        while let Some(update) = fetched.try_next().await? {
            if let Some(block) = update.map(|it| batcher.push(it)).transpose()?.flatten() {
                send(block).await?;
            }
        }
        for block in batcher.finish() {
            send(block).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl BlockSource for AddressHistory {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let first_slot = request.from_slot.or(self.from_slot).unwrap_or(0);
        let transactions = Transactions::new(self.rpc.clone(), self.commitment, request.interest);
        let mut page_size = usize::MAX;
        let mut ranges =
            FinalRanges::new(self.rpc.clone(), first_slot..=self.to_slot, self.poll_interval);
        let mut open_before = Vec::new();
        while let Some(range) = ranges.next().await? {
            self.position.set_tip(range.tip);
            let open_now = self.open_token_accounts(range.tip).await?;
            let mut pass = Pass { range, page_size, fetched: HashMap::new() };
            let mut addresses = self.named_token_accounts(&mut pass).await?;
            addresses.extend(open_now.iter().chain(&open_before));
            addresses.extend(self.addresses.iter().chain(self.wallets.as_slice()));
            open_before = open_now;

            let backlogs = self.list(&Vec::from_iter(addresses), &pass).await?;
            page_size = PAGE_AT_THE_TIP;
            self.send(backlogs, pass, &transactions, &sender).await?;
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        Chain::Vouched(Some(self.from_slot.unwrap_or(0)))
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(AddressHistory, Transaction);

/// Takes all of the oldest slot's entries, each once, in block order where the node gives it.
fn next_slot(backlogs: &mut [Backlog]) -> Result<Option<Vec<Listed>>, RpcError> {
    let mut oldest = None::<u64>;
    for backlog in &mut *backlogs {
        backlog.pop_if(|listed| {
            oldest = Some(oldest.map_or(listed.slot, |slot| slot.min(listed.slot)));
            false
        })?;
    }
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for backlog in backlogs {
        while let Some(listed) = backlog.pop_if(|listed| Some(listed.slot) == oldest)? {
            entries.extend(seen.insert(listed.signature).then_some(listed));
        }
    }
    entries.sort_by_key(|listed| listed.index);
    Ok(oldest.map(|_| entries))
}
