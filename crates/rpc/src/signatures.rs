//! An address's signatures, newest first as nodes list them, or oldest first through a file.

use std::{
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
        let text = |signature: Option<Signature>| signature.map(|it| it.to_string());
        let mut params = json!([self.address.to_string(), {
            "commitment": self.commitment.commitment,
            "limit": self.page_size,
            "before": text(self.before),
            "until": text(self.until),
            "minContextSlot": self.min_context_slot,
        }]);
        let tries =
            if std::mem::take(&mut self.expects_little) { 1 } else { EMPTY_PAGES_AT_THE_END };
        for number in 0..tries {
            if number > 0 {
                tokio::time::sleep(self.rpc.retry().delay(number - 1)).await;
            }
            if number + 1 == EMPTY_PAGES_AT_THE_END {
                // Surfpool takes this for a filter, and leaves out everything older.
                params[1]["minContextSlot"].take();
            }
            let started = Instant::now();
            let page: Vec<ListedJson> =
                self.rpc.call("getSignaturesForAddress", params.clone()).await?;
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
            let page: Vec<_> = page.into_iter().map(listed).collect();
            if let (Some(newest), Some(oldest)) = (page.first(), page.last()) {
                if self.before.replace(oldest.signature) == Some(oldest.signature) {
                    return Err(RpcError::new(
                        "this node ignores `before`, so its history cannot be paged",
                    ));
                }
                self.min_context_slot = self.min_context_slot.max(Some(newest.slot));
                return Ok(page);
            }
        }
        Ok(Vec::new())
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
