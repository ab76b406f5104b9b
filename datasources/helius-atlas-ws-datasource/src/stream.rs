//! Following the subscriptions.

use std::time::Duration;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    metrics::{MetricsRegistry, NANOSECOND_BUCKETS},
    monitor::SourceMonitor,
};
use carbon_rpc::{
    Break, KeyedAccount, Notice, Outbox, StreamOutbox, Subscription, Websocket, reader::Reply,
};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use solana_pubkey::Pubkey;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::Filters;

/// It is written in every slot, so a quiet subscription is not taken for a stalled one.
const CLOCK: Pubkey = Pubkey::from_str_const("SysvarC1ock11111111111111111111111111111111");

/// Helius's subscriptions at any URL. Helius does not replay, so each outage is reported as a gap.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Clone)]
pub struct AtlasStream {
    websocket: Websocket,
    filters: Filters,
    idle_timeout: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification<'a> {
    #[serde(borrow)]
    transaction: &'a RawValue,
    transaction_index: Option<u64>,
}

impl AtlasStream {
    /// What `filters` select.
    pub fn new(websocket: Websocket, filters: Filters) -> Self {
        Self { websocket, filters, idle_timeout: Duration::MAX }
    }

    /// Reconnects after this long with no transaction, although slots go by.
    #[must_use]
    pub fn transaction_idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// The clock comes first, then each account, then the transactions.
    fn subscription(&self) -> CarbonResult<Subscription> {
        let Filters { accounts, transactions } = &self.filters;
        let commitment = transactions.as_ref().and_then(|it| it.options.commitment.as_ref());
        let commitment = commitment.map_or(json!("confirmed"), |it| json!(it));
        let of = |address: &Pubkey| json!([address.to_string(), { "encoding": "base64", "commitment": commitment }]);
        let clock = Subscription::new(self.websocket.clone(), "accountSubscribe", of(&CLOCK))?;
        let subscription =
            accounts.iter().fold(clock, |all, address| all.and("accountSubscribe", of(address)));
        let Some(config) = transactions else { return Ok(subscription) };
        let options = json!({
            "commitment": commitment,
            "encoding": "base64",
            "transactionDetails": "full",
            "showRewards": config.options.show_rewards.unwrap_or(true),
            "maxSupportedTransactionVersion": 1,
        });
        Ok(subscription.and("transactionSubscribe", json!([config.filter, options])))
    }

    async fn run(&self, outbox: Outbox, wanted: Interest) -> CarbonResult<()> {
        let (mut subscription, outbox) =
            (self.subscription()?, StreamOutbox::new(&outbox, "helius_atlas_ws_"));
        let name = "helius_atlas_ws_clock_process_time_nanoseconds";
        let clock_time = MetricsRegistry::global().histogram(
            name,
            "Time to note a new slot",
            &NANOSECOND_BUCKETS,
        );
        let idle_timeout =
            if self.filters.transactions.is_some() { self.idle_timeout } else { Duration::MAX };
        let mut last_transaction = Instant::now();
        loop {
            let patience = idle_timeout.saturating_sub(last_transaction.elapsed());
            let notice = if patience.is_zero() {
                None
            } else {
                timeout(patience, subscription.next()).await.ok()
            };
            let Some(notice) = notice else {
                subscription
                    .reconnect(Break::Passing(format!("no transaction came for {idle_timeout:?}")))
                    .await?;
                last_transaction = Instant::now();
                continue;
            };
            let started = Instant::now();
            let (which, slot, json) = match notice? {
                Notice::Value { subscription, slot, json, .. } => (subscription, slot, json),
                Notice::Resumed(gap) => {
                    SourceMonitor::current()
                        .missed(gap, "Helius's WebSocket does not replay, but LaserStream does");
                    continue;
                }
                _ => continue,
            };
            let malformed = |cause: String| {
                Error::FailedToConsumeDatasource(format!(
                    "a malformed notification of slot {slot}: {cause}"
                ))
            };
            match which.checked_sub(1).map(|at| self.filters.accounts.get(at)) {
                None => clock_time.record(started.elapsed().as_nanos() as f64),
                Some(Some(&address)) => {
                    let account = KeyedAccount::at(address, json.get())
                        .map_err(|error| malformed(error.to_string()))?;
                    outbox.send(account.into_update(slot)).await?;
                }
                Some(None) => {
                    if let Some(update) = transaction(&json, slot, &wanted)
                        .map_err(|error| malformed(error.to_string()))?
                    {
                        outbox.send(update).await?;
                    }
                    last_transaction = Instant::now();
                }
            }
        }
    }
}

fn transaction(
    json: &RawValue,
    slot: u64,
    wanted: &Interest,
) -> Result<Option<Update>, Box<dyn std::error::Error + Send + Sync>> {
    let Notification { transaction, transaction_index } = serde_json::from_str(json.get())?;
    let mut update = Reply::parse(transaction.get().as_bytes())?.updates(slot, wanted)?.pop();
    if let Some(Update::Transaction(update)) = &mut update {
        update.index = transaction_index;
    }
    Ok(update)
}

#[async_trait]
impl Datasource for AtlasStream {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.consume_wanted(id, sender, token, self.default_interest()).await
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender), wanted)).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate, UpdateType::Transaction, UpdateType::AccountDeletion]
    }

    fn default_interest(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}
