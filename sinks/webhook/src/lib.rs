//! Sends what a SQL store's change feed holds to receivers: in order, at least once, and signed.
//!
//! ```no_run
//! # async fn example(store: carbon_store::SqlStore, indexing: impl Future<Output = ()>)
//! # -> Result<(), carbon_webhook_sink::WebhookError> {
//! use carbon_webhook_sink::{Webhook, Webhooks};
//!
//! let hook = Webhook::new("https://example.com/hook", ["solana_transfers"])?;
//! // `Indexer::create_tables` has opened the store, and `indexing` is `Indexer::run` on a clone of it.
//! let webhooks = Webhooks::subscribe(&store, vec![hook]).await?;
//! webhooks.send_during(indexing).await?;
//! webhooks.catch_up().await?;
//! # Ok(()) }
//! ```
//!
//! `docs/webhooks.md` describes the messages.

mod message;
mod receiver;
mod sender;
mod webhook;
mod webhooks;

pub use self::{
    webhook::{Webhook, WebhookError},
    webhooks::Webhooks,
};
