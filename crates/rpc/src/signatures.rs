//! An address's signatures, newest first as nodes list them, or oldest first through a file.

use std::{
    cmp::Reverse,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::RangeInclusive,
    time::Instant,
};

use carbon_core::{metrics::MetricsRegistry, monitor::SourceMonitor};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use tempfile::SpooledTempFile;

use crate::transport::NodeCode;
use crate::{
    MILLISECOND_BUCKETS, Rpc, RpcError, reader::text::Parsed, transport::at_least_confirmed,
};

const MAX_PAGE: usize = 1_000;
/// A lagging node answers with an empty page, so the end is believed only when said this often.
const EMPTY_PAGES_AT_THE_END: u32 = 3;
const RECORD_BYTES: usize = 64 + 8 + 8 + 1;
/// A longer backlog goes to disk.
const BACKLOG_BYTES_IN_MEMORY: usize = 1 << 20;

/// One entry of an address's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    /// The transaction.
    pub signature: Signature,
    /// Its slot.
    pub slot: u64,
    /// Its position in the block, if the node gives it.
    pub index: Option<u64>,
    /// Whether it failed.
    pub failed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedJson {
    signature: Parsed<Signature>,
    slot: u64,
    err: Option<IgnoredAny>,
    transaction_index: Option<u32>,
}

/// One pass backwards through the transactions that name an address.
#[derive(Debug, Clone)]
pub struct Signatures {
    rpc: Rpc,
    address: Pubkey,
    commitment: CommitmentConfig,
    page_size: usize,
    before: Option<Signature>,
    until: Option<Signature>,
    min_context_slot: Option<u64>,
    expects_little: bool,
    /// The slot of `before`, once a page has set it.
    oldest_slot: Option<u64>,
    /// Whether the node is told of `until`. One that has pruned it refuses that.
    sends_until: bool,
    has_met_until: bool,
}

impl Signatures {
    /// The whole history of `address`, at `commitment` or at least `confirmed`.
    pub fn new(rpc: Rpc, address: Pubkey, commitment: CommitmentConfig) -> Self {
        let commitment = at_least_confirmed(commitment);
        Self {
            rpc,
            address,
            commitment,
            page_size: MAX_PAGE,
            before: None,
            until: None,
            min_context_slot: None,
            expects_little: false,
            oldest_slot: None,
            sends_until: true,
            has_met_until: false,
        }
    }

    /// Lists only those between two signatures, both left out.
    #[must_use]
    pub fn between(self, until: Option<Signature>, before: Option<Signature>) -> Self {
        Self { until, before, ..self }
    }

    /// Asks for this many at a time, up to 1,000.
    #[must_use]
    pub fn page_size(self, size: usize) -> Self {
        Self { page_size: size.clamp(1, MAX_PAGE), ..self }
    }

    /// Marks this as one of many polls of the tip, whose first page may well be empty. The next
    /// poll finds whatever a lagging node left out of it.
    #[must_use]
    pub fn polling(self) -> Self {
        Self { expects_little: true, ..self }
    }

    /// Takes no answer from a node that has not reached `slot`.
    pub(crate) fn not_behind(self, slot: u64) -> Self {
        Self { min_context_slot: Some(slot), ..self }
    }

    /// The next page, newest first. It is empty at the end; a short page is not the end.
    ///
    /// # Errors
    ///
    /// As [`Rpc::call`].
    pub async fn next_page(&mut self) -> Result<Vec<Listed>, RpcError> {
        if self.has_met_until {
            return Ok(Vec::new());
        }
        let mut page = self.ask_until_believed().await?;
        // Old Faithful shuffles a page's epochs.
        page.sort_by_key(|listed| Reverse(listed.slot));
        // It also lists `until` itself.
        if let Some(end) = page.iter().position(|it| Some(it.signature) == self.until) {
            page.truncate(end);
            self.has_met_until = true;
        }
        let (Some(newest), Some(oldest)) = (page.first(), page.last()) else { return Ok(page) };
        if self.before.replace(oldest.signature) == Some(oldest.signature) {
            return Err(RpcError::new(
                "this node ignores `before`, so its history cannot be paged",
            ));
        }
        if let Some(reached) = self.oldest_slot.replace(oldest.slot).filter(|&it| it < newest.slot)
        {
            return Err(RpcError::new(format!(
                "this node listed slot {} after slot {reached}, so its history cannot be paged",
                newest.slot
            )));
        }
        self.min_context_slot = self.min_context_slot.max(Some(newest.slot));
        Ok(page)
    }

    /// A page from a node that has reached `min_context_slot`, or the end.
    async fn ask_until_believed(&mut self) -> Result<Vec<Listed>, RpcError> {
        if std::mem::take(&mut self.expects_little) {
            return self.ask(self.min_context_slot).await;
        }
        let retry = self.rpc.retry();
        for round in 0..=retry.max_retries() {
            for number in 0..EMPTY_PAGES_AT_THE_END - 1 {
                let page = self.ask(self.min_context_slot).await?;
                if !page.is_empty() {
                    return Ok(page);
                }
                tokio::time::sleep(retry.delay(round + number)).await;
            }
            // A page that comes only without the least slot is from a node that is behind it.
            let page = self.ask(None).await?;
            if page.is_empty() || self.min_context_slot.is_none() || self.is_surfpool().await {
                return Ok(page);
            }
        }
        Err(RpcError::new(format!(
            "this node's index of addresses stays behind slot {}",
            self.min_context_slot.unwrap_or(0)
        )))
    }

    /// Surfpool takes `minContextSlot` for a filter, and leaves out everything older.
    async fn is_surfpool(&self) -> bool {
        let version = self.rpc.call::<serde_json::Value>("getVersion", json!([])).await;
        version.is_ok_and(|version| version.get("surfnet-version").is_some())
    }

    async fn ask(&mut self, min_context_slot: Option<u64>) -> Result<Vec<Listed>, RpcError> {
        let started = Instant::now();
        let page = match (self.call(min_context_slot).await, self.until) {
            (Err(error), Some(until)) if error.is_unknown_signature() && self.sends_until => {
                log::warn!(
                    "the node does not know {until}, so the listing ends where its history does"
                );
                self.sends_until = false;
                self.call(min_context_slot).await?
            }
            (page, _) => page?,
        };
        SourceMonitor::current().alive();
        let registry = MetricsRegistry::global();
        registry
            .counter("transaction_crawler_signatures_fetched_total", "Signatures listed")
            .inc_by(page.len() as u64);
        let time = "transaction_crawler_signatures_fetch_times_milliseconds";
        registry
            .histogram(time, "Time to list a page", &MILLISECOND_BUCKETS)
            .record(started.elapsed().as_secs_f64() * 1e3);
        let listed = |json: ListedJson| Listed {
            signature: json.signature.0,
            slot: json.slot,
            index: json.transaction_index.map(Into::into),
            failed: json.err.is_some(),
        };
        Ok(page.into_iter().map(listed).collect())
    }

    async fn call(&self, min_context_slot: Option<u64>) -> Result<Vec<ListedJson>, RpcError> {
        let text = |signature: Option<Signature>| signature.map(|it| it.to_string());
        let params = json!([self.address.to_string(), {
            "commitment": self.commitment.commitment,
            "limit": self.page_size,
            "before": text(self.before),
            "until": text(self.until.filter(|_| self.sends_until)),
            "minContextSlot": min_context_slot,
        }]);
        self.rpc.call("getSignaturesForAddress", params).await
    }

    /// Lists all that are in `slots`, to be taken oldest first. Memory stays flat at any length.
    ///
    /// # Errors
    ///
    /// As [`Rpc::call`], or if the temporary file fails.
    pub async fn backlog(mut self, slots: RangeInclusive<u64>) -> Result<Backlog, RpcError> {
        let mut backlog = Backlog {
            file: SpooledTempFile::new(BACKLOG_BYTES_IN_MEMORY),
            in_file: 0,
            loaded: Vec::new(),
            reached_start: false,
        };
        while !backlog.reached_start {
            let page = self.next_page().await?;
            let Some(oldest) = page.last() else { break };
            backlog.reached_start = oldest.slot < *slots.start();
            backlog.push(page.iter().filter(|listed| slots.contains(&listed.slot)))?;
        }
        Ok(backlog)
    }
}

/// Listed signatures, which come out oldest first.
#[derive(Debug)]
pub struct Backlog {
    file: SpooledTempFile,
    in_file: usize,
    /// The oldest few, newest first.
    loaded: Vec<Listed>,
    /// Whether the listing went past the first slot, rather than running out.
    pub(crate) reached_start: bool,
}

impl Backlog {
    /// Takes the oldest, if `wanted` says so.
    ///
    /// # Errors
    ///
    /// Fails if the temporary file does.
    pub fn pop_if(
        &mut self,
        wanted: impl FnOnce(&Listed) -> bool,
    ) -> Result<Option<Listed>, RpcError> {
        if self.loaded.is_empty() && self.in_file > 0 {
            self.load()?;
        }
        Ok(self.loaded.pop_if(|oldest| wanted(oldest)))
    }

    fn push<'a>(&mut self, newest_first: impl Iterator<Item = &'a Listed>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for listed in newest_first {
            let numbers = [listed.slot, listed.index.unwrap_or(u64::MAX)].map(u64::to_le_bytes);
            bytes.extend(
                [listed.signature.as_ref(), numbers.as_flattened(), &[listed.failed.into()]]
                    .concat(),
            );
        }
        self.in_file += bytes.len() / RECORD_BYTES;
        self.file.write_all(&bytes)
    }

    fn load(&mut self) -> io::Result<()> {
        let count = self.in_file.min(MAX_PAGE);
        self.in_file -= count;
        let mut bytes = vec![0; count * RECORD_BYTES];
        self.file.seek(SeekFrom::Start((self.in_file * RECORD_BYTES) as u64))?;
        self.file.read_exact(&mut bytes)?;
        let mut bytes = bytes.as_slice();
        for _ in 0..count {
            let (signature, slot, index, failed): ([u8; 64], u64, u64, bool) =
                carbon_core::borsh::BorshDeserialize::deserialize(&mut bytes)?;
            self.loaded.push(Listed {
                signature: signature.into(),
                slot,
                index: Some(index).filter(|&it| it != u64::MAX),
                failed,
            });
        }
        Ok(())
    }
}
