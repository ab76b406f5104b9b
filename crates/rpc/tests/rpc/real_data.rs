//! The block reader against the Solana crates' own types, on real files.

use std::fs;

use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::Interest,
};
use carbon_test_utils::real_data;
use serde_json::Value;
use solana_transaction_status::{
    EncodedTransactionWithStatusMeta, UiConfirmedBlock, UiInstruction, UiTransactionStatusMeta,
    option_serializer::OptionSerializer,
};

use crate::{read, transactions};

/// Ours goes back through Solana's encoder, so that none of our code is on the other side.
fn check_transaction(ours: &TransactionUpdate, theirs: EncodedTransactionWithStatusMeta) -> bool {
    let mut expected = theirs.meta.unwrap();
    let mut actual = UiTransactionStatusMeta::from(ours.meta.clone());
    for meta in [&mut expected, &mut actual] {
        // Nodes spell "none" as null, as an empty list, or by leaving the key out.
        meta.rewards = Some(meta.rewards.clone().unwrap_or(Vec::new())).into();
        meta.loaded_addresses =
            Some(meta.loaded_addresses.clone().unwrap_or(Default::default())).into();
        for balances in [&mut meta.pre_token_balances, &mut meta.post_token_balances] {
            let OptionSerializer::Some(balances) = balances else { continue };
            for balance in balances {
                balance.ui_token_amount.ui_amount.get_or_insert(0.0);
            }
        }
        if let OptionSerializer::Some(groups) = &meta.inner_instructions {
            assert!(
                groups
                    .iter()
                    .flat_map(|g| &g.instructions)
                    .all(|i| matches!(i, UiInstruction::Compiled(_)))
            );
        }
    }
    assert_eq!(actual, expected, "{}", ours.signature);

    let binary = theirs.transaction.decode();
    match &binary {
        Some(transaction) => assert_eq!(&ours.transaction, transaction),
        // A JSON message must serialize to the very bytes that were signed.
        None => assert!(
            ours.transaction.verify_with_results().iter().all(|&ok| ok),
            "{}",
            ours.signature
        ),
    }
    assert_eq!(ours.signature, ours.transaction.signatures[0]);
    binary.is_some()
}

#[test]
#[ignore = "needs the real data"]
fn every_real_block_and_transaction_agrees_with_solanas_types() {
    let mut binary = 0;
    for file in [real_data::raw_files("blocks"), real_data::raw_files("transactions")].concat() {
        let text = fs::read(&file).unwrap();
        let mut json: Value = serde_json::from_slice(&text).unwrap();
        let result = json.get_mut("result").map(Value::take).unwrap_or(json);
        let ours = transactions(&text, &Interest::all());
        assert!(ours.iter().all(|update| update.block_time == result["blockTime"].as_i64()));

        let theirs = if result.get("transactions").is_some() {
            let block: UiConfirmedBlock = serde_json::from_value(result).unwrap();
            let Update::BlockDetails(details) = read(&text, &Interest::all()).unwrap().remove(0)
            else {
                panic!()
            };
            assert_eq!(details.block_hash.unwrap().to_string(), block.blockhash);
            assert_eq!(details.previous_block_hash.unwrap().to_string(), block.previous_blockhash);
            assert_eq!(
                (details.rewards, details.block_height),
                (block.rewards, block.block_height)
            );
            assert!((0..).zip(&ours).all(|(index, update)| update.index == Some(index)));
            block.transactions.unwrap()
        } else {
            assert_eq!(ours[0].slot, result["slot"].as_u64().unwrap_or(7));
            vec![serde_json::from_value(result).unwrap()]
        };
        assert_eq!(ours.len(), theirs.len(), "{}", file.display());
        binary += ours
            .iter()
            .zip(theirs)
            .filter_map(|(a, b)| check_transaction(a, b).then_some(()))
            .count();
    }
    assert!(binary > 2_500, "only {binary} base64 transactions were compared");
}

#[test]
#[ignore = "needs the real data"]
fn the_devnet_block_is_the_same_in_base64_and_json() {
    let [base64, json, parsed] = ["base64", "json", "jsonParsed"].map(|encoding| {
        let file = real_data::path(&format!("blocks/not-mainnet/147078735.{encoding}.json"));
        read(fs::read(file).unwrap(), &Interest::all())
    });
    assert_eq!(base64.as_ref().unwrap().len(), 26);
    assert_eq!(base64, json);
    assert!(parsed.unwrap_err().contains("jsonParsed"));
}
