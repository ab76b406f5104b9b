//! A datasource that your own code feeds through a Tokio channel.
//!
//! Nothing is dropped: at shutdown the channel closes to new messages, and those already in it are
//! still delivered.

use std::{
    sync::{Mutex, PoisonError},
    time::Instant,
};

use async_trait::async_trait;
use carbon_core::{
    datasource::{AccountUpdate, Datasource, DatasourceId, TransactionUpdate, Update, UpdateType},
    error::CarbonResult,
    metrics::{Counter, Histogram, MetricsRegistry, NANOSECOND_BUCKETS},
};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio_util::sync::CancellationToken;

/// What can be sent to a [`StreamMessageClient`].
#[derive(Debug, Clone)]
pub enum UnifiedMessage {
    /// An account write. One that leaves no lamports becomes a deletion.
    Account(AccountUpdate),
    /// A transaction, passed on as it is.
    Transaction(Box<TransactionUpdate>),
}

/// Forwards a channel's messages in order, and ends when all its senders are dropped.
///
/// It can be consumed once.
#[derive(Debug)]
pub struct StreamMessageClient {
    receiver: Mutex<Option<Receiver<UnifiedMessage>>>,
}

impl StreamMessageClient {
    /// A datasource of `receiver`'s messages.
    pub fn new(receiver: Receiver<UnifiedMessage>) -> Self {
        Self { receiver: Mutex::new(Some(receiver)) }
    }
}

#[async_trait]
impl Datasource for StreamMessageClient {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        cancellation_token: CancellationToken,
    ) -> CarbonResult<()> {
        let receiver = self.receiver.lock().unwrap_or_else(PoisonError::into_inner).take();
        match receiver {
            Some(receiver) => handle_message_stream(receiver, cancellation_token, sender, id).await,
            None => log::warn!(
                "StreamMessageClient.consume() called more than once; receiver already taken"
            ),
        }
        Ok(())
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate, UpdateType::AccountDeletion, UpdateType::Transaction]
    }

    fn drains_on_shutdown(&self) -> bool {
        true
    }
}

/// The loop that [`StreamMessageClient`] runs, for use in a datasource of your own.
///
/// Such a source should return `true` from [`Datasource::drains_on_shutdown`].
pub async fn handle_message_stream(
    mut receiver: Receiver<UnifiedMessage>,
    cancellation_token: CancellationToken,
    sender: Sender<(Update, DatasourceId)>,
    id: DatasourceId,
) {
    let accounts = meters("account_updates", "account");
    let deletions = meters("account_deletions", "account_deletion");
    let transactions = meters("transaction_updates", "transaction");
    loop {
        let message = tokio::select! {
            biased;
            () = cancellation_token.cancelled() => {
                receiver.close();
                receiver.recv().await
            }
            message = receiver.recv() => message,
        };
        let started = Instant::now();
        let update = match message {
            Some(UnifiedMessage::Account(account)) => account.into_update(),
            Some(UnifiedMessage::Transaction(transaction)) => Update::Transaction(transaction),
            None => return log::info!("Receiver closed"),
        };
        let (received, time) = match update {
            Update::Account(_) => accounts,
            Update::AccountDeletion(_) => deletions,
            _ => transactions,
        };
        received.inc();
        if sender.send((update, id.clone())).await.is_err() {
            let left = receiver.len() + 1;
            return log::warn!("the pipeline stopped, with {left} messages of {id} undelivered");
        }
        time.record(started.elapsed().as_nanos() as f64);
    }
}

fn meters(received: &str, time: &str) -> (&'static Counter, &'static Histogram) {
    let registry = MetricsRegistry::global();
    let time = format!("agave_grpc_{time}_process_time_nanoseconds");
    (
        registry.counter(
            &format!("agave_grpc_{received}_received_total"),
            "Messages taken from the channel",
        ),
        registry.histogram(&time, "Time to forward a message", &NANOSECOND_BUCKETS),
    )
}
