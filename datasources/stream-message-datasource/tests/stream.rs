//! The stream message datasource in a pipeline.

use std::time::Duration;

use carbon_core::{datasource::AccountUpdate, metrics::MetricsRegistry, pipeline::Pipeline};
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use carbon_test_utils::{AnyData, Recorder, key, sample, transaction};
use solana_account::Account;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

fn account(slot: u64, lamports: u64) -> UnifiedMessage {
    let account = Account { lamports, ..Account::default() };
    UnifiedMessage::Account(AccountUpdate {
        pubkey: key("a"),
        account,
        slot,
        transaction_signature: None,
    })
}

#[tokio::test]
async fn messages_arrive_in_order_until_the_senders_are_dropped() {
    let (sender, receiver) = mpsc::channel(3);
    let failed = sample::fail(transaction(2, 0, [sample::create_pool("p")]));
    for message in [account(1, 5), UnifiedMessage::Transaction(failed.into()), account(3, 0)] {
        sender.send(message).await.unwrap();
    }
    drop(sender);
    let (seen, closed) = (Recorder::default(), Recorder::default());
    let mut pipeline = Pipeline::builder()
        .datasource(StreamMessageClient::new(receiver))
        .account(AnyData(None), seen.clone())
        .instruction(AnyData(None), seen.clone())
        .account_deletions(closed.clone())
        .build()
        .unwrap();
    pipeline.run().await.unwrap();
    pipeline.run().await.unwrap();
    assert_eq!(seen.notes(), ["1", "2:0"]);
    assert_eq!(closed.notes(), ["3"]);
    let counters = MetricsRegistry::global().snapshot().counters;
    assert!(
        counters.iter().any(|c| (c.0, c.2) == ("agave_grpc_account_deletions_received_total", 1))
    );
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_delivers_what_is_still_in_the_users_channel() {
    let (sender, receiver) = mpsc::channel(500);
    (0..500).for_each(|slot| sender.try_send(account(slot, 1)).unwrap());
    let (token, seen) =
        (CancellationToken::new(), Recorder::default().slow(Duration::from_millis(20)));
    token.cancel();
    let builder = Pipeline::builder()
        .datasource(StreamMessageClient::new(receiver))
        .account(AnyData(None), seen.clone())
        .datasource_cancellation_token(token);
    builder.channel_buffer_size(1).build().unwrap().run().await.unwrap();
    assert_eq!(seen.notes().len(), 500);
    assert!(sender.is_closed());
}
