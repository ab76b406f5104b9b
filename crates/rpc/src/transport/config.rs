//! The transport's settings.

use carbon_core::backoff::Backoff as Retry;
use std::time::Duration;

/// One or more URLs that serve the same chain, and how to talk to them.
///
/// It has no `Debug`, since it holds keys.
#[derive(Clone)]
pub struct Endpoints {
    /// Each with its headers.
    pub(super) urls: Vec<(String, Vec<(String, String)>)>,
    pub(super) spacing: Duration,
    pub(super) timeout: Duration,
    pub(super) max_reply_bytes: u64,
    pub(super) retry: Retry,
}

impl Endpoints {
    /// One endpoint, with the defaults.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            urls: vec![(url.into(), Vec::new())],
            spacing: Duration::ZERO,
            timeout: Duration::from_secs(60),
            max_reply_bytes: 256 << 20,
            retry: Retry::default(),
        }
    }

    /// Adds an endpoint to turn to when the one in use fails or lacks what is asked for. Of its
    /// settings, only the headers are kept.
    #[must_use]
    pub fn fallback(mut self, other: impl Into<Self>) -> Self {
        self.urls.extend(other.into().urls);
        self
    }

    /// Sends this header to the endpoints added so far.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let header = (name.into(), value.into());
        self.urls.iter_mut().for_each(|(_, headers)| headers.push(header.clone()));
        self
    }

    /// Sends each endpoint at most this many requests a second. With or without this, the rate
    /// falls when an endpoint answers 429, and recovers as it stops.
    #[must_use]
    pub fn requests_per_second(self, rate: std::num::NonZeroU32) -> Self {
        Self { spacing: Duration::from_secs(1) / rate.get(), ..self }
    }

    /// Gives up on an attempt that receives nothing for this long, or under 16 KiB a second; 60 s by
    /// default. A node may take ten times as long to start a program's accounts.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Refuses a larger reply, once decompressed; 256 MiB by default. Program accounts wait on
    /// disk, and may take 256 times as much.
    #[must_use]
    pub fn max_reply_bytes(self, max_reply_bytes: u64) -> Self {
        Self { max_reply_bytes, ..self }
    }

    /// Sets how failures that may pass are retried.
    #[must_use]
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }
}

impl From<&str> for Endpoints {
    fn from(url: &str) -> Self {
        Self::new(url)
    }
}

impl From<String> for Endpoints {
    fn from(url: String) -> Self {
        Self::new(url)
    }
}
