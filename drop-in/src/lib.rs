//! The source that both programs read.

use carbon_rpc_block_crawler_datasource::{RpcBlockConfig, RpcBlockCrawler};
use solana_transaction_status::UiTransactionEncoding;

/// The published crawler, from slot 1 to `last_slot`.
pub fn crawler(url: &str, last_slot: u64) -> RpcBlockCrawler {
    let config = RpcBlockConfig {
        encoding: Some(UiTransactionEncoding::Base64),
        max_supported_transaction_version: Some(1),
        ..Default::default()
    };
    RpcBlockCrawler::new(url.into(), 1, Some(last_slot), None, config, None, None)
}
