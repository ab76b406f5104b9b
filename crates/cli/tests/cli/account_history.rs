//! `--account-history`, from a stream to the API.

use std::time::Duration;

use carbon_test_utils::{Invocation, MockNode, TestDatabase, key, sample::DEX, transaction};
use serde_json::json;
use solana_account::Account;
use tokio::time::sleep;

use crate::{
    Project,
    runs::{grpc, index, pool, write_idl_with_pools},
    server::Server,
};

/// Writes to another account, in the slots below 100, until the stream has taken over from the crawl.
async fn wait_for_the_stream(node: &MockNode, server: &Server) {
    node.requested("geyserSubscribe", 1).await;
    let streamed =
        "{ it: sample_dex_account_pool_history(where: { slot: { gt: 1 } }) { totalCount } }";
    for slot in 2..100 {
        node.produce_with_writes(slot, [], [(key("another"), pool(0))]);
        sleep(Duration::from_millis(300)).await;
        if server.data(streamed).await["it"]["totalCount"] != 0 {
            return;
        }
    }
    panic!("no write was streamed");
}

async fn an_account_has_its_state_at_each_slot_and_none_from_a_lost_fork(db: TestDatabase) {
    let project = Project::new();
    let node = MockNode::start();
    write_idl_with_pools(&project);
    let address = key("pool");
    let write = |slot, account| node.produce_with_writes(slot, [], [(address, account)]);
    write(1, pool(1));
    node.finalize(1);
    let flags = format!("--from-slot 1 --account-history --commitment confirmed {}", grpc(&node));
    let server = Server::run(&project, &index(&node, &db.target(), &flags));
    let query = format!(
        r#"{{ it: sample_dex_account_pool_history(where: {{ pubkey: {{ eq: "{address}" }} }}) {{ rows {{ slot value }} }} }}"#
    );
    let has_versions = async |versions: &[(u64, Option<u8>)]| {
        let rows = versions.iter().map(|(slot, value)| {
            json!({ "slot": slot.to_string(), "value": value.map(|it| it.to_string()) })
        });
        server.comes_to(&query, json!({ "it": { "rows": Vec::from_iter(rows) } })).await;
    };
    has_versions(&[(1, Some(1))]).await;
    wait_for_the_stream(&node, &server).await;

    write(102, pool(2));
    write(103, pool(3));
    has_versions(&[(1, Some(1)), (102, Some(2)), (103, Some(3))]).await;
    node.fork_at(102);
    write(104, pool(4));
    // A stream that selects by owner leaves a close out, so it is read from the transaction.
    let mut close = transaction(106, 0, [Invocation::new(DEX, []).accounts([address])]);
    close.meta.pre_balances[2] = 1;
    node.produce_with_writes(106, [close], [(address, Account::default())]);
    has_versions(&[(1, Some(1)), (102, Some(2)), (104, Some(4)), (106, None)]).await;

    let states = [(0, None), (101, Some("1")), (103, Some("2")), (105, Some("4")), (106, None)];
    for (slot, value) in states {
        let query = format!(r#"{{ carbonAccount(address: "{address}", slot: {slot}) }}"#);
        let state = server.data(&query).await["carbonAccount"].take();
        assert_eq!(state["row"]["value"].as_str(), value, "at {slot}: {state}");
    }
}

carbon_test_utils::in_both_stores!(an_account_has_its_state_at_each_slot_and_none_from_a_lost_fork);
