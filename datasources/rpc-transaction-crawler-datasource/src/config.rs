//! Carbon's settings for the crawler.

use std::time::Duration;

use carbon_rpc::Retry;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

/// Which of an address's transactions to take.
#[derive(Debug, Clone)]
pub struct Filters {
    /// Only those that name any of these too, lookup-table keys included.
    pub accounts: Option<Vec<Pubkey>>,
    /// Only those older than this one. The crawl then has an end.
    pub before_signature: Option<Signature>,
    /// Only those newer than this one.
    pub until_signature: Option<Signature>,
}

impl Filters {
    /// Filters of these fields.
    pub const fn new(
        accounts: Option<Vec<Pubkey>>,
        before_signature: Option<Signature>,
        until_signature: Option<Signature>,
    ) -> Self {
        Self { accounts, before_signature, until_signature }
    }
}

/// How failures that may pass are retried, before the run fails. A 429 does not count as one.
#[derive(Debug, Clone)]
pub struct RetryConfig {
    /// How often.
    pub max_retries: u32,
    /// The first wait.
    pub initial_backoff_ms: u64,
    /// The longest wait.
    pub max_backoff_ms: u64,
    /// How fast the waits grow.
    pub backoff_multiplier: f64,
}

impl RetryConfig {
    /// A config of these fields.
    pub const fn new(
        max_retries: u32,
        initial_backoff_ms: u64,
        max_backoff_ms: u64,
        backoff_multiplier: f64,
    ) -> Self {
        Self { max_retries, initial_backoff_ms, max_backoff_ms, backoff_multiplier }
    }

    /// Three retries, doubling from one second.
    pub const fn default() -> Self {
        Self::new(3, 1_000, 10_000, 2.0)
    }

    /// The first failure fails the run.
    pub const fn no_retry() -> Self {
        Self::new(0, 0, 0, 0.0)
    }
}

impl From<RetryConfig> for Retry {
    fn from(config: RetryConfig) -> Self {
        let [first, max] =
            [config.initial_backoff_ms, config.max_backoff_ms].map(Duration::from_millis);
        Self::new(config.max_retries, first, max).multiplier(config.backoff_multiplier)
    }
}

/// How the crawler talks to the node.
#[derive(Debug, Clone)]
pub struct ConnectionConfig {
    /// Signatures a page, up to 1,000.
    pub batch_limit: usize,
    /// How often new signatures are asked for, at the tip.
    pub polling_interval: Duration,
    /// How many transactions are in flight.
    pub max_concurrent_requests: usize,
    /// The retries.
    pub retry_config: RetryConfig,
    /// Unused: signatures wait a page at a time.
    pub max_signature_channel_size: Option<usize>,
    /// Unused: only the transactions in flight wait.
    pub max_transaction_channel_size: Option<usize>,
    /// Unused: the crawler always waits on a full channel.
    pub blocking_send: bool,
}

impl ConnectionConfig {
    /// A config of these fields.
    pub const fn new(
        batch_limit: usize,
        polling_interval: Duration,
        max_concurrent_requests: usize,
        retry_config: RetryConfig,
        max_signature_channel_size: Option<usize>,
        max_transaction_channel_size: Option<usize>,
        blocking_send: bool,
    ) -> Self {
        Self {
            batch_limit,
            polling_interval,
            max_concurrent_requests,
            retry_config,
            max_signature_channel_size,
            max_transaction_channel_size,
            blocking_send,
        }
    }

    /// Pages of 100, five requests at a time, and a poll every five seconds.
    pub const fn default() -> Self {
        Self::new(100, Duration::from_secs(5), 5, RetryConfig::default(), None, None, false)
    }
}
