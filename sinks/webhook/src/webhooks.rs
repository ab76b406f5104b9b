//! All webhooks of one run.

use std::{collections::HashSet, convert::Infallible, sync::Once, time::Duration};

use carbon_core::metrics::{Gauge, MetricsRegistry};
use carbon_store::SqlStore;
use futures::future::try_join_all;
use tokio::time::sleep;

use crate::{
    Webhook, WebhookError,
    sender::{FAILED, SENT, Sender},
};

const LOOK_EVERY: Duration = Duration::from_millis(100);

static LAG: Gauge =
    Gauge::new("carbon_webhook_lag", "Messages that the slowest webhook has yet to send");

/// Webhooks that a store keeps its changes for. Each is sent at its own pace.
pub struct Webhooks {
    store: SqlStore,
    holder: String,
    senders: Vec<Sender>,
}

impl Webhooks {
    /// Makes `store`, which must be open, keep its changes for `webhooks` from now on. One that it
    /// knows goes on where it stopped.
    ///
    /// # Errors
    ///
    /// Names a table that no dataset has, and a webhook that is given twice.
    pub async fn subscribe(store: &SqlStore, webhooks: Vec<Webhook>) -> Result<Self, WebhookError> {
        let holder = uuid::Uuid::new_v4().to_string();
        let database_id =
            store.database_id().await.map_err(|error| WebhookError::Store(error.cause_text()))?;
        let mut names = HashSet::new();
        if let Some(twice) = webhooks.iter().find(|it| !names.insert(it.subscription.name.clone()))
        {
            return Err(WebhookError::Settings(format!(
                "two webhooks are {}; join their tables, or give each a name",
                twice.subscription.name
            )));
        }
        let mut senders = Vec::new();
        for webhook in webhooks {
            store.subscribe(&webhook.subscription, &holder).await?;
            senders.push(Sender::new(webhook, store.clone(), database_id.clone(), holder.clone()));
        }
        for other in
            store.readers().await?.iter().filter(|it| it.lag > 0 && !names.contains(&it.name))
        {
            log::warn!(
                "the webhook {} is not this run's, and has {} messages waiting; if its URL has changed, set name = {:?}",
                other.name,
                other.lag,
                other.name
            );
        }
        register_metrics();
        Ok(Self { store: store.clone(), holder, senders })
    }

    /// Sends messages until `work` ends, which no receiver can hold up, and returns its result.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn send_during<T>(&self, work: impl Future<Output = T>) -> Result<T, WebhookError> {
        let sending = async {
            try_join_all(self.senders.iter().map(Sender::run)).await?;
            // There is no webhook.
            std::future::pending().await
        };
        tokio::select! {
            outcome = work => Ok(outcome),
            failed = sending => failed,
            never = self.report_lag() => match never {},
        }
    }

    /// Sends until every receiver has accepted all that is stored, however long that takes.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn catch_up(&self) -> Result<(), WebhookError> {
        let caught_up = async {
            for sender in &self.senders {
                sender.save().await?;
                while sender.lag() > 0 {
                    sleep(LOOK_EVERY).await;
                }
            }
            Ok(())
        };
        self.send_during(caught_up).await?
    }

    /// Saves how far each has come, and lets another process that has them go on at once.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn close(self) -> Result<(), WebhookError> {
        try_join_all(self.senders.iter().map(Sender::save)).await?;
        Ok(self.store.release_readers(&self.holder).await?)
    }

    async fn report_lag(&self) -> Infallible {
        loop {
            LAG.set(self.senders.iter().map(Sender::lag).max().unwrap_or(0) as f64);
            sleep(LOOK_EVERY).await;
        }
    }
}

fn register_metrics() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let registry = MetricsRegistry::global();
        registry.register_counter(&SENT);
        registry.register_counter(&FAILED);
        registry.register_gauge(&LAG);
    });
}
