//! Queues 1,000 updates behind a slow processor, and runs until a signal stops it.
//!
//! Press Ctrl-C once and all 1,000 are still processed. Press it twice to abort.

use std::{sync::Arc, time::Duration};

use carbon_core::{
    datasource::{AccountDeletion, AccountUpdate},
    error::CarbonResult,
    pipeline::Pipeline,
    processor::Processor,
};
use carbon_log_metrics::LogMetrics;
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use solana_account::Account;
use solana_pubkey::Pubkey;

struct Busy;

impl Processor<AccountDeletion> for Busy {
    async fn process(&mut self, deletion: &AccountDeletion) -> CarbonResult<()> {
        // Stands for work that never yields to the runtime.
        std::thread::sleep(Duration::from_millis(2));
        println!("processed {}", deletion.slot);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    env_logger::init();

    // `sender` stays open, as a live feed's would, so only a signal ends the run.
    let (sender, receiver) = tokio::sync::mpsc::channel(1_000);
    for slot in 1..=1_000 {
        let (pubkey, account) = (Pubkey::new_unique(), Account::default());
        let update = AccountUpdate { pubkey, account, slot, transaction_signature: None };
        sender.send(UnifiedMessage::Account(update)).await.expect("the receiver is open");
    }

    Pipeline::builder()
        .datasource(StreamMessageClient::new(receiver))
        .account_deletions(Busy)
        .metrics(Arc::new(LogMetrics::new()))
        .build()?
        .run()
        .await
}
