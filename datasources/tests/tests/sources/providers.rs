//! What is particular to Helius and Jito.

use carbon_core::datasource::Update;
use carbon_helius_atlas_ws_datasource::{AtlasStream, Filters, RpcTransactionsConfig};
use carbon_helius_gpa_v2_datasource::{HeliusGpaV2Config, HeliusGpaV2Datasource};
use carbon_helius_gtfa_datasource::{
    HeliusGtfaConfig, HeliusGtfaDatasource, HeliusGtfaFilters, HeliusHistory, SlotFilter,
    TransactionStatusFilter,
};
use carbon_jito_shredstream_grpc_datasource::{JitoShredstreamGrpcClient, is_unexecuted};
use carbon_test_utils::{MockNode, key, sample};
use serde_json::json;
use solana_account::Account;
use solana_message::{VersionedMessage, v0};

use crate::{
    MS, PROGRAM, QUICK, Running, all, call, logs, node_of, places, produce, rpc, slots,
    subscriptions::during_an_outage, updates_of, websocket,
};

pub(crate) fn atlas_transactions() -> Filters {
    let mut config =
        RpcTransactionsConfig { filter: Default::default(), options: Default::default() };
    config.filter.account_include = Some(vec![PROGRAM.to_string()]);
    Filters::new(Vec::new(), Some(config)).unwrap()
}

#[tokio::test]
async fn gtfa_sends_failed_transactions_only_if_its_status_asks() {
    let node = node_of([1, 2], 1);
    node.produce(3, [sample::fail(call(3, 0))]);
    let from_2 = |status| {
        let slot = Some(SlotFilter { gte: Some(2), ..Default::default() });
        let filters = Some(HeliusGtfaFilters { slot, status, ..Default::default() });
        HeliusGtfaDatasource::new_with_config(
            node.url(),
            PROGRAM,
            HeliusGtfaConfig { filters, ..Default::default() },
        )
    };
    assert_eq!(slots(&all(from_2(None)).await), [2]);
    assert_eq!(slots(&all(from_2(Some(TransactionStatusFilter::Any))).await), [2, 3]);
    assert_eq!(
        node.requests("getTransactionsForAddress")[1].params[1]["filters"],
        json!({ "slot": { "gte": 2 }, "status": "any" })
    );
}

#[tokio::test]
async fn helius_history_keeps_slots_whole_across_pages_and_follows_the_tip() {
    let node = node_of(1..=4, 70);
    let mut running =
        Running::start(HeliusHistory::new(rpc(&node), PROGRAM).from_slot(2).poll_every(MS));
    assert_eq!(places(&running.take(210).await), places(&updates_of(&node)[70..]));
    produce(&node, [6], 1);
    assert_eq!(running.slots(1).await, [6]);
}

#[tokio::test]
async fn an_empty_page_of_accounts_is_not_the_end() {
    let node = node_of([1], 0);
    for (number, owner) in (1..).zip([key("other"), key("other"), PROGRAM]) {
        node.set_account([number; 32].into(), Account { lamports: 1, owner, ..Account::default() });
    }
    let source = HeliusGpaV2Datasource::new_with_config(
        node.url(),
        PROGRAM,
        HeliusGpaV2Config::new(None, None, Some(2)),
    );
    assert_eq!((all(source).await.len(), node.requests("getProgramAccountsV2").len()), (1, 2));
}

#[tokio::test]
async fn atlas_reports_an_outage_as_a_gap_and_reconnects_when_transactions_stop() {
    logs::capture();
    assert!(Filters::new(Vec::new(), None).is_err());
    let (node, method) = (MockNode::start(), "transactionSubscribe");
    let mut running = Running::start(
        AtlasStream::new(websocket(&node), atlas_transactions())
            .transaction_idle_timeout(2_000 * MS),
    );
    node.requested(method, 1).await;
    assert_eq!(node.requests(method)[0].params[1]["encoding"], "base64");
    produce(&node, [5_001], 1);
    assert_eq!(running.slots(1).await, [5_001]);
    during_an_outage(&node, method, || produce(&node, [5_002], 1)).await;
    produce(&node, [5_003], 1);
    assert_eq!(running.slots(1).await, [5_003]);
    assert!(logs::holds("slots 5001 to 5003"));
    node.requested(method, 3).await;
    assert!(logs::holds("no transaction came for 2s"));
}

#[tokio::test]
async fn jito_reconnects_after_a_clean_end_and_resolves_lookup_tables() {
    logs::capture();
    let (node, table, looked_up) = (MockNode::start(), key("table"), [key("first"), key("second")]);
    let data = [&[0; 56], looked_up[0].as_ref(), looked_up[1].as_ref()].concat();
    node.set_account(table, Account { lamports: 1, data, ..Account::default() });
    let looking_up = |slot, index| {
        let mut update = call(slot, 0);
        let VersionedMessage::Legacy(old) = update.transaction.message else { unreachable!() };
        let lookup = v0::MessageAddressTableLookup {
            account_key: table,
            writable_indexes: vec![index],
            readonly_indexes: vec![0],
        };
        let (header, account_keys, address_table_lookups) =
            (old.header, old.account_keys, vec![lookup]);
        update.transaction.message = VersionedMessage::V0(v0::Message {
            header,
            account_keys,
            address_table_lookups,
            ..Default::default()
        });
        update
    };
    let source = JitoShredstreamGrpcClient::new(node.grpc_url())
        .retry(QUICK)
        .resolve_lookup_tables(rpc(&node));
    let mut running = Running::start(source);
    for (connection, index, expected) in
        [(1, 1, vec![looked_up[1], looked_up[0]]), (2, 9, Vec::new())]
    {
        node.requested("shredSubscribe", connection).await;
        let slot = 6_000 + connection as u64;
        node.produce(slot, [looking_up(slot, index)]);
        let Update::Transaction(got) = running.take(1).await.remove(0) else { panic!() };
        assert!(is_unexecuted(&got.meta) && !is_unexecuted(&call(1, 0).meta));
        assert_eq!(
            [got.meta.loaded_addresses.writable, got.meta.loaded_addresses.readonly].concat(),
            expected
        );
        node.disconnect();
    }
    assert!(logs::holds("slots 6001 to 6002"));
}
