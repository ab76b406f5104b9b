//! Our reader of protobuf, against the generated one.

use carbon_core::{
    datasource::TransactionUpdate,
    transformers::yellowstone::{
        bytes::{ReadError, UnreadTransaction},
        transaction_update,
    },
};
use carbon_test_utils::{geyser_transactions, real_data, sample};
use prost::Message;
use yellowstone_grpc_proto::prelude::{self as proto, subscribe_update::UpdateOneof};

use crate::{call, real_streams::real_transactions};

fn messages(transactions: &[TransactionUpdate]) -> Vec<Vec<u8>> {
    let everything = [("all".into(), Default::default())].into();
    let request = proto::SubscribeRequest { transactions: everything, ..Default::default() };
    geyser_transactions(&request, transactions).map(encode).collect()
}

fn encode(update: UpdateOneof) -> Vec<u8> {
    let filters = vec!["all".into()];
    proto::SubscribeUpdate { filters, update_oneof: Some(update), created_at: None }.encode_to_vec()
}

fn ours(message: &[u8]) -> Result<Option<TransactionUpdate>, ReadError> {
    UnreadTransaction::in_update(message)?.map(|unread| unread.read()).transpose()
}

fn generated(message: &[u8]) -> Option<TransactionUpdate> {
    match proto::SubscribeUpdate::decode(message).ok()?.update_oneof? {
        UpdateOneof::Transaction(it) => transaction_update(it.transaction?, it.slot).ok(),
        _ => None,
    }
}

#[test]
#[ignore = "needs the real data"]
fn real_transactions_read_the_same() {
    let recorded = real_data::path("yellowstone/dP4TfbypYZoT.SubscribeUpdateTransaction.pb");
    let recorded = Message::decode(&*std::fs::read(recorded).unwrap()).unwrap();
    let mut all = vec![encode(UpdateOneof::Transaction(recorded))];
    all.extend(real_transactions().flat_map(|block| messages(&block)));
    assert!(all.len() > 3_000, "{}", all.len());
    for message in all {
        assert_eq!(ours(&message).unwrap().unwrap(), generated(&message).unwrap());
    }
}

#[test]
fn a_damaged_message_that_both_read_is_the_same_and_a_cut_one_is_no_transaction() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut read_by_both = 0;
    for whole in messages(&[call(7, 1), sample::fail(call(7, 2))]) {
        assert_eq!(ours(&whole).unwrap().unwrap(), generated(&whole).unwrap());
        for end in 0..whole.len() {
            assert!(!matches!(ours(&whole[..end]), Ok(Some(_))), "cut at {end}");
        }
        for _ in 0..2_000 {
            let mut damaged = whole.clone();
            damaged[random.usize(..whole.len())] ^= 1 << random.u8(..8);
            if let Ok(Some(read)) = ours(&damaged)
                && let Some(expected) = generated(&damaged)
            {
                assert_eq!(read, expected);
                read_by_both += 1;
            }
        }
    }
    assert!(read_by_both > 1_000, "{read_by_both}");
}

#[test]
fn what_a_message_lacks_is_named() {
    let info =
        proto::SubscribeUpdateTransactionInfo { signature: vec![0; 64], ..Default::default() };
    let update = proto::SubscribeUpdateTransaction { transaction: Some(info), slot: 7 };
    let error = ours(&encode(UpdateOneof::Transaction(update))).unwrap_err();
    assert_eq!(error.to_string(), "`transaction` is missing");
}
