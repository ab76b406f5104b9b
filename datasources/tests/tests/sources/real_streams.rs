//! Real data through gRPC, and Yellowstone's conversions.

use std::fs;

use carbon_core::{
    block::{BlockRequest, BlockSource},
    datasource::{TransactionUpdate, Update},
    interest::Interest,
    transformers::yellowstone::{
        ConversionError, block_details, create_tx_meta, create_tx_versioned, transaction_update,
    },
};
use carbon_rpc::{RpcBlocks, reader::Reply};
use carbon_test_utils::{MockNode, real_data};
use carbon_yellowstone_grpc_datasource::GeyserBlocks;
use prost::Message;
use tokio::sync::mpsc;
use yellowstone_grpc_proto::prelude::{self as proto, subscribe_update::UpdateOneof};

use crate::{geyser, rpc};

pub(crate) async fn first_block(source: impl BlockSource) -> Vec<Update> {
    let (sender, mut blocks) = mpsc::channel(1);
    tokio::select! {
        biased;
        block = blocks.recv() => block.unwrap().into_updates(),
        Err(error) = source.stream(BlockRequest::new(Interest::all()), sender) => panic!("{error}"),
    }
}

/// The transactions of each real block, and then the lone ones.
pub(crate) fn real_transactions() -> impl Iterator<Item = Vec<TransactionUpdate>> {
    let read = |file| {
        let updates =
            Reply::parse(&fs::read(file).unwrap()).unwrap().updates(1, &Interest::all()).unwrap();
        updates
            .into_iter()
            .filter_map(|it| if let Update::Transaction(it) = it { Some(*it) } else { None })
            .collect::<Vec<_>>()
    };
    let mut lone: Vec<_> =
        real_data::raw_files("transactions").into_iter().flat_map(read).collect();
    // One is there in two encodings, and no block has a signature twice.
    let mut seen = std::collections::HashSet::new();
    lone.retain(|update| seen.insert(update.signature));
    real_data::raw_files("blocks").into_iter().map(read).chain([lone])
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the real data"]
async fn real_blocks_and_transactions_are_equal_by_grpc_and_by_rpc() {
    let mut compared = 0;
    for transactions in real_transactions() {
        let node = MockNode::start();
        node.produce(1, transactions);
        let by_grpc = first_block(GeyserBlocks::new(geyser(&node)).from_slot(1)).await;
        let by_rpc = first_block(RpcBlocks::new(rpc(&node)).from_slot(1).to_slot(1)).await;
        assert_eq!(by_grpc.len(), by_rpc.len());
        by_grpc.iter().zip(&by_rpc).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        assert!(by_grpc[1..] == crate::updates_of(&node));
        compared += by_grpc.len();
    }
    assert!(compared > 3_000, "{compared}");
}

#[test]
#[ignore = "needs the real data"]
fn the_recorded_stream_reads_and_its_transaction_is_as_it_was_signed() {
    let bytes =
        fs::read(real_data::path("yellowstone/stream-slots-entries-blockmeta.u32be.bin")).unwrap();
    let (mut rest, mut headers) = (&bytes[..], Vec::new());
    while let Some((length, tail)) = rest.split_first_chunk() {
        let (message, tail) = tail.split_at(u32::from_be_bytes(*length) as usize);
        if let Some(UpdateOneof::BlockMeta(header)) =
            proto::SubscribeUpdate::decode(message).unwrap().update_oneof
        {
            headers.push(block_details(header).unwrap());
        }
        rest = tail;
    }
    assert!(
        headers.len() > 10
            && headers.iter().all(|it| it.block_time.is_some() && it.rewards.is_some())
    );
    assert!(headers.windows(2).all(|pair| pair[1].previous_block_hash == pair[0].block_hash));

    let bytes = fs::read(real_data::path("yellowstone/dP4TfbypYZoT.SubscribeUpdateTransaction.pb"))
        .unwrap();
    let recorded = proto::SubscribeUpdateTransaction::decode(&bytes[..]).unwrap();
    let update = transaction_update(recorded.transaction.unwrap(), recorded.slot).unwrap();
    assert!(update.signature.to_string().starts_with("dP4TfbypYZoT"));
    assert!(update.transaction.verify_with_results().iter().all(|&is_valid| is_valid));
}

#[test]
fn a_malformed_message_is_named_and_a_newer_nodes_error_is_still_a_failure() {
    let with = |header, key: &[u8]| {
        let message = proto::Message {
            header,
            account_keys: vec![key.into()],
            recent_blockhash: vec![0; 32],
            ..Default::default()
        };
        proto::Transaction { signatures: Vec::new(), message: Some(message) }
    };
    let too_many = proto::MessageHeader { num_required_signatures: 256, ..Default::default() };
    for (transaction, expected) in [
        (with(None, &[0; 32]), "`header` is missing"),
        (with(Some(too_many), &[0; 32]), "`num_required_signatures` is 256, which is out of range"),
        (with(Some(Default::default()), &[0; 3]), "`account_keys` has 3 bytes, not 32"),
    ] {
        assert_eq!(create_tx_versioned(transaction).unwrap_err().to_string(), expected);
    }

    let rewards = vec![proto::Reward { reward_type: 99, ..Default::default() }];
    let meta = proto::TransactionStatusMeta {
        err: Some(proto::TransactionError { err: vec![0xff; 4] }),
        rewards,
        ..Default::default()
    };
    assert!(matches!(
        create_tx_meta(meta.clone()),
        Err(ConversionError::InvalidEnum { value: 99, .. }
            | ConversionError::InvalidTransactionError(_))
    ));
    let transaction = Some(with(Some(Default::default()), &[0; 32]));
    let info = proto::SubscribeUpdateTransactionInfo {
        signature: vec![0; 64],
        transaction,
        meta: Some(meta),
        ..Default::default()
    };
    let meta = transaction_update(info, 1).unwrap().meta;
    assert!(meta.status.is_err() && meta.rewards.unwrap()[0].reward_type.is_none());
}
