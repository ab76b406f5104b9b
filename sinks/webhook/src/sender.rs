//! Sending one webhook's entries in order, and saving how far that has come.

use std::{
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use carbon_core::{backoff::Backoff, metrics::Counter};
use carbon_store::{SqlStore, feed::Lease};
use tokio::time::sleep;

use crate::{Webhook, WebhookError, message::Message, receiver::Receiver};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// After a kill, the messages of about this long are sent again.
const SAVE_EVERY: Duration = Duration::from_millis(500);
const LONG_LAG: u64 = 10_000;
const RETRIES: Backoff =
    Backoff::new(u32::MAX, Duration::from_millis(100), Duration::from_secs(60));

pub(crate) static SENT: Counter =
    Counter::new("carbon_webhook_sent_total", "Messages that a webhook's receiver accepted");
pub(crate) static FAILED: Counter =
    Counter::new("carbon_webhook_failed_total", "Tries at sending one that failed");

pub(crate) struct Sender {
    webhook: Webhook,
    store: SqlStore,
    database_id: String,
    /// This process, among any others that have the same webhook.
    holder: String,
    progress: Mutex<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    /// The last entry that was accepted.
    position: u64,
    last_error: Option<String>,
    /// As of the last save.
    lag: u64,
}

impl Sender {
    pub(crate) fn new(
        webhook: Webhook,
        store: SqlStore,
        database_id: String,
        holder: String,
    ) -> Self {
        Self { webhook, store, database_id, holder, progress: Mutex::default() }
    }

    /// Sends whenever this process holds the webhook, until it is dropped.
    pub(crate) async fn run(&self) -> Result<Infallible, WebhookError> {
        loop {
            if self.save().await?.is_held {
                tokio::select! {
                    failed = self.send_all() => return failed,
                    lost = self.save_while_held() => lost?,
                }
            }
            sleep(SAVE_EVERY).await;
        }
    }

    pub(crate) async fn save(&self) -> Result<Lease, WebhookError> {
        let Progress { position, last_error, .. } = self.progress().clone();
        let lease =
            self.store.renew_reader(self.name(), &self.holder, position, last_error).await?;
        let mut progress = self.progress();
        progress.position = progress.position.max(lease.position);
        progress.lag = lease.lag;
        Ok(lease)
    }

    pub(crate) fn lag(&self) -> u64 {
        self.progress().lag
    }

    pub(crate) fn name(&self) -> &str {
        &self.webhook.subscription.name
    }

    async fn save_while_held(&self) -> Result<(), WebhookError> {
        loop {
            // Counting a long lag takes time, which the store's commits need too.
            sleep(if self.lag() > LONG_LAG { SAVE_EVERY * 10 } else { SAVE_EVERY }).await;
            if !self.save().await?.is_held {
                return Ok(());
            }
        }
    }

    async fn send_all(&self) -> Result<Infallible, WebhookError> {
        let mut receiver = Receiver::new(&self.webhook.address, self.webhook.key.as_deref());
        loop {
            let after = self.progress().position;
            let Some(entry) = self.store.next_entry(self.name(), after).await? else {
                sleep(LOOK_EVERY).await;
                continue;
            };
            let position = entry.position;
            let message = Message::new(&self.database_id, entry);
            let mut waits = RETRIES.waits();
            while let Err(cause) = receiver.send(&message).await {
                FAILED.inc();
                if self.progress().last_error.replace(cause.clone()).as_ref() != Some(&cause) {
                    log::warn!(
                        "webhook {}: {cause}; trying again until it is accepted",
                        self.name()
                    );
                }
                waits.wait().await;
            }
            SENT.inc();
            let mut progress = self.progress();
            progress.position = progress.position.max(position);
            progress.last_error = None;
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
