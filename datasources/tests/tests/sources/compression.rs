//! Nodes that compress their replies.

use carbon_core::datasource::Update;
use carbon_rpc::{ProgramAccounts, Rpc, RpcBlocks};
use carbon_test_utils::{Fault, MockNode};
use serde_json::{Value, json};
use solana_commitment_config::CommitmentConfig;

use crate::{PROGRAM, all, endpoints, node_of, rpc, updates_of};

/// One in gzip and one in zstd. Each has two blocks, far larger than what they are packed into.
fn nodes() -> [MockNode; 2] {
    [MockNode::compress, MockNode::compress_with_zstd].map(|compress| {
        let node = node_of([1, 2], 600);
        compress(&node);
        node
    })
}

#[tokio::test]
async fn blocks_are_the_same() {
    for node in nodes() {
        node.fail("getBlock", [Fault::Cut]);
        let mut read = all(RpcBlocks::new(rpc(&node)).from_slot(1).to_slot(2)).await;
        read.retain(|update| matches!(update, Update::Transaction(_)));
        assert!(read == updates_of(&node));
        let headers = &node.requests("getBlock")[0].headers;
        assert!(headers.contains(&"accept-encoding: gzip, zstd".into()), "{headers:?}");
    }
}

#[tokio::test]
async fn a_reply_that_waits_in_a_file_is_inflated_too() {
    for node in nodes() {
        let accounts = ProgramAccounts::fetch(&rpc(&node), &PROGRAM, &Default::default()).await;
        assert_eq!(accounts.unwrap().slot(), 2);
    }
}

#[tokio::test]
async fn the_cap_holds_for_what_a_reply_inflates_to() {
    for node in nodes() {
        let capped = Rpc::new(endpoints(&node).max_reply_bytes(100_000)).unwrap();
        let block = json!([1, { "encoding": "base64", "maxSupportedTransactionVersion": 1 }]);
        let error = capped.call::<Value>("getBlock", block).await.unwrap_err();
        assert!(error.to_string().contains("over the limit of 100000 bytes"), "{error}");
    }
}

#[tokio::test]
async fn an_http_error_is_still_explained() {
    for node in nodes() {
        node.fail("getSlot", [Fault::Explained(413)]);
        let error = rpc(&node).slot(CommitmentConfig::finalized()).await.unwrap_err();
        assert!(error.to_string().contains("the plan does not allow this"), "{error}");
    }
}
