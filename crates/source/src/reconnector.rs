//! Staying connected to a stream, whatever it speaks: back-off, giving up, and reports.

use std::time::Duration;

use carbon_core::{
    backoff::Backoff, datasource::DatasourceDisconnection, metrics::MetricsRegistry,
    monitor::SourceMonitor,
};
use chrono::{DateTime, Utc};
use tokio::sync::mpsc::Sender;

use crate::{address::Address, error::SourceError};

/// How often a first connection is tried again if nothing answers, and if something does.
const RETRIES_WITH_NO_ANSWER: u32 = 4;
const RETRIES_WITH_AN_ANSWER: u32 = 14;

/// How a stream is kept up. [`reconnect_options`](crate::reconnect_options) gives its owner setters.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reconnect {
    /// How long a silence is taken for a stall.
    pub stall_timeout: Duration,
    /// The waits between connections.
    pub retry: Backoff,
    /// Where lost connections are reported.
    pub notifier: Option<Sender<DatasourceDisconnection>>,
}

impl Default for Reconnect {
    fn default() -> Self {
        Self { stall_timeout: Duration::from_secs(30), retry: Backoff::default(), notifier: None }
    }
}

/// The setters of a type with a field `reconnect`, for use inside its `impl`.
#[macro_export]
macro_rules! reconnect_options {
    () => {
        /// Reconnects after this long with no data; 30 s by default. Pings do not count.
        #[must_use]
        pub fn stall_timeout(mut self, timeout: ::std::time::Duration) -> Self {
            self.reconnect.stall_timeout = timeout;
            self
        }

        /// Sets the waits between connections. Their number is not limited.
        #[must_use]
        pub fn retry(mut self, retry: $crate::Backoff) -> Self {
            self.reconnect.retry = retry;
            self
        }

        /// Reports each lost connection here too, once data flows again. A full channel gets no
        /// report, since data must not wait for one; the log still does.
        #[must_use]
        pub fn report_disconnections(
            mut self,
            notifier: ::tokio::sync::mpsc::Sender<
                ::carbon_core::datasource::DatasourceDisconnection,
            >,
        ) -> Self {
            self.reconnect.notifier = Some(notifier);
            self
        }
    };
}

/// Why a connection ended or was not made. The text may hold a key.
#[derive(Debug, Clone)]
pub enum Break {
    /// It may well pass.
    Passing(String),
    /// Nothing answered.
    Unreachable(String),
    /// The endpoint will never serve this.
    Refused(String),
}

/// The state of one stream's connections.
#[derive(Debug)]
pub struct Reconnector {
    settings: Reconnect,
    address: Address,
    kind: &'static str,
    /// Connections in a row that brought no data.
    failures: u32,
    has_connected: bool,
    last_slot: Option<u64>,
    lost_at: Option<DateTime<Utc>>,
}

impl Reconnector {
    /// For the stream at `url`, which has one of `schemes`. Reports name it by `kind`, and no message
    /// shows the URL's key or `token`.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL.
    pub fn new(
        settings: Reconnect,
        kind: &'static str,
        (url, schemes): (&str, [&str; 2]),
        token: Option<&str>,
    ) -> Result<Self, SourceError> {
        let address = Address::parse(url, schemes, token.into_iter())?;
        Ok(Self {
            settings,
            address,
            kind,
            failures: 0,
            has_connected: false,
            last_slot: None,
            lost_at: None,
        })
    }

    /// Waits for `data`, but no longer than a stall takes.
    ///
    /// # Errors
    ///
    /// Fails as `data` does, or on a stall.
    pub async fn patiently<T>(
        &self,
        data: impl Future<Output = Result<T, Break>>,
    ) -> Result<T, Break> {
        let patience = self.settings.stall_timeout;
        let stalled = |_| Err(Break::Passing(format!("nothing came for {patience:?}")));
        tokio::time::timeout(patience, data).await.unwrap_or_else(stalled)
    }

    /// Notes that the endpoint has answered, so that it is never again given up as dead.
    pub fn connected(&mut self) {
        self.has_connected = true;
    }

    /// The endpoint.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The newest slot that data has come for.
    pub fn last_slot(&self) -> Option<u64> {
        self.last_slot
    }

    /// `cause` after the endpoint's host, with keys masked.
    pub fn describe(&self, cause: &str) -> String {
        format!("{}: {}", self.address, self.address.scrub(cause))
    }

    /// Waits until it is time to connect again.
    ///
    /// # Errors
    ///
    /// Fails if the endpoint refuses, or has never been reachable.
    pub async fn broke(&mut self, cause: Break) -> Result<(), SourceError> {
        let (Break::Passing(text) | Break::Unreachable(text) | Break::Refused(text)) = &cause;
        let message = self.describe(text);
        let is_unreachable = matches!(cause, Break::Unreachable(_));
        let retries = if is_unreachable { RETRIES_WITH_NO_ANSWER } else { RETRIES_WITH_AN_ANSWER };
        let is_dead = !self.has_connected && self.failures >= retries;
        if is_dead || matches!(cause, Break::Refused(_)) {
            return Err(SourceError::new(message));
        }
        if self.has_connected || !is_unreachable {
            log::warn!("{message}; reconnecting");
        }
        if self.has_connected {
            MetricsRegistry::global()
                .counter("carbon_rpc_reconnects_total", "Streams' connections lost")
                .inc();
            self.lost_at.get_or_insert_with(Utc::now);
        }
        SourceMonitor::current().retried();
        tokio::time::sleep(self.settings.retry.delay(self.failures)).await;
        self.failures = self.failures.saturating_add(1);
        Ok(())
    }

    /// Notes new data of `slot`. Returns the report, if it is the first since a connection was lost.
    pub fn alive(&mut self, slot: u64) -> Option<DatasourceDisconnection> {
        self.failures = 0;
        SourceMonitor::current().alive();
        let last = self.last_slot;
        self.last_slot = last.max(Some(slot));
        let (disconnect_time, last) = self.lost_at.take().zip(last)?;
        log::warn!("{}: reconnected at slot {slot}, after slot {last}", self.address);
        let report = DatasourceDisconnection {
            source: self.kind.into(),
            disconnect_time,
            last_slot_before_disconnect: last,
            first_slot_after_reconnect: slot,
            missed_slots: slot.saturating_sub(last).saturating_sub(1),
        };
        if self.settings.notifier.as_ref().is_some_and(|it| it.try_send(report.clone()).is_err()) {
            log::warn!("the channel for disconnections is full or closed");
        }
        Some(report)
    }
}
