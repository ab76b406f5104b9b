//! `solana-client`'s `RpcClient` over our transport, and our sources made from it.

use std::iter::repeat_n;

use carbon_rpc::{ClientSender, Endpoints, Rpc, RpcBlocks};
use carbon_test_utils::{Fault, MockNode};
use solana_commitment_config::CommitmentConfig;
use solana_rpc_client::{
    api::{
        client_error::{Error, ErrorKind},
        request::{RpcError, RpcRequest, RpcResponseErrorData},
    },
    nonblocking::rpc_client::RpcClient,
    rpc_client::{RpcClient as BlockingRpcClient, RpcClientConfig},
};

use crate::{all, endpoints, node_of, slots};

fn sender(endpoints: Endpoints) -> ClientSender {
    ClientSender::new(Rpc::new(endpoints).unwrap())
}

fn client(endpoints: Endpoints) -> RpcClient {
    RpcClient::new_sender(sender(endpoints), RpcClientConfig::default())
}

#[track_caller]
fn refusal(error: &Error) -> &RpcError {
    let ErrorKind::RpcError(refusal) = error.kind() else { panic!("{error}") };
    assert!(!error.to_string().contains(MockNode::KEY), "{error}");
    refusal
}

#[tokio::test]
async fn a_source_takes_the_clients_node_and_commitment() {
    let node = node_of(1..=3, 1);
    node.finalize(1);
    let client = RpcClient::new_with_commitment(node.url(), CommitmentConfig::confirmed());
    let blocks = RpcBlocks::from_client(&client).unwrap().from_slot(1).to_slot(3);
    assert_eq!(slots(&all(blocks).await), [1, 2, 3]);
}

#[tokio::test]
async fn the_client_gains_retries_and_fallbacks() {
    let flaky = node_of([5], 0);
    flaky.fail("getSlot", [Fault::Status(502), Fault::Cut, Fault::Error(-32005)]);
    let retrying = client(endpoints(&flaky));
    assert_eq!(retrying.get_slot().await.unwrap(), 5);
    assert_eq!(flaky.requests("getSlot").len(), 4);
    assert_eq!(retrying.get_transport_stats().request_count, 1);

    let spare = node_of([7], 0);
    flaky.fail("getSlot", [Fault::Status(401)]);
    assert_eq!(client(endpoints(&flaky).fallback(spare.url())).get_slot().await.unwrap(), 7);
}

#[test]
fn so_does_the_blocking_client() {
    let node = node_of([5], 0);
    node.fail("getSlot", [Fault::Status(502)]);
    let client = BlockingRpcClient::new_sender(sender(endpoints(&node)), Default::default());
    assert_eq!(client.get_slot().unwrap(), 5);
}

#[tokio::test]
async fn a_null_and_a_failed_simulation_are_answers_and_are_not_asked_again() {
    let node = node_of([5], 0);
    let client = client(endpoints(&node));
    node.fail("getSlot", [Fault::Null, Fault::Error(-32002)]);
    let ask = || client.send::<Option<u64>>(RpcRequest::GetSlot, serde_json::json!([]));
    assert_eq!(ask().await.unwrap(), None);
    let error = ask().await.unwrap_err();
    assert!(matches!(refusal(&error), RpcError::RpcResponseError { code: -32002, .. }), "{error}");
    assert_eq!(node.requests("getSlot").len(), 2);
}

#[tokio::test]
async fn when_the_retries_are_spent_the_client_gets_the_nodes_own_error() {
    let node = node_of([5], 0);
    node.fail("getSlot", repeat_n(Fault::Error(-32005), 100));
    let error = client(endpoints(&node)).get_slot().await.unwrap_err();
    let RpcError::RpcResponseError { code, data, .. } = refusal(&error) else { panic!("{error}") };
    assert_eq!(*code, -32005);
    assert!(matches!(data, RpcResponseErrorData::NodeUnhealthy { .. }));

    let locked = node_of([5], 0);
    locked.fail("getSlot", [Fault::Status(401)]);
    let error = client(endpoints(&locked)).get_slot().await.unwrap_err();
    assert!(refusal(&error).to_string().contains("check the key"), "{error}");
}
