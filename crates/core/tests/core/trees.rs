//! The call tree, and the roles of accounts.

use std::sync::Arc;

use carbon_core::{
    datasource::TransactionUpdate,
    error::Error,
    instruction::NestedInstructions,
    pipeline::Pipeline,
    trace,
    transaction::{SharedTransaction, TransactionMetadata},
    transformers::{extract_account_metas, extract_instructions_with_metadata},
};
use carbon_test_utils::{AnyData, Recorder, Replay, key, transaction};
use proptest::prelude::*;
use solana_message::{
    MessageHeader, VersionedMessage, compiled_instruction::CompiledInstruction, v0, v1,
};
use solana_transaction_status::InnerInstruction;

use crate::{call, instructions_of, run, seeded};

fn inner(update: &mut TransactionUpdate) -> &mut Vec<InnerInstruction> {
    &mut update.meta.inner_instructions.as_mut().unwrap()[0].instructions
}

fn with_heights(heights: &[Option<u32>]) -> TransactionUpdate {
    let outer = heights.iter().fold(call("outer"), |outer, _| outer.calls(call("inner")));
    let mut update = transaction(1, 0, [outer]);
    update.meta.log_messages = None;
    inner(&mut update).iter_mut().zip(heights).for_each(|(call, &h)| call.stack_height = h);
    update
}

#[track_caller]
fn check_paths(update: &TransactionUpdate, expected: &str) {
    let tree = NestedInstructions::from(instructions_of(update));
    let mut paths = Vec::new();
    for nested in tree.depth_first() {
        let path = &nested.metadata.absolute_path;
        assert_eq!(nested.metadata.stack_height as usize, path.len());
        assert_eq!(nested.metadata.index, u32::from(path[0]));
        for (position, child) in (0..).zip(nested.inner_instructions.iter()) {
            assert_eq!(child.metadata.absolute_path, [path.as_slice(), &[position]].concat());
        }
        paths.push(path.iter().map(u8::to_string).collect::<Vec<_>>().join("."));
    }
    assert_eq!(paths.join(" "), expected);
}

#[track_caller]
fn check_heights(heights: &[u32], expected: &str) {
    check_paths(&with_heights(&heights.iter().copied().map(Some).collect::<Vec<_>>()), expected);
}

#[test]
fn heights_give_the_tree() {
    check_heights(&[2, 3, 3, 2, 3], "0 0.0 0.0.0 0.0.1 0.1 0.1.0");
}

#[test]
fn nine_levels_are_read() {
    let chain: Vec<_> = (1..=9).map(|depth| vec!["0"; depth].join(".")).collect();
    check_heights(&[2, 3, 4, 5, 6, 7, 8, 9, 2], &format!("{} 0.1", chain.join(" ")));
}

#[test]
fn impossible_heights_lose_nothing() {
    check_heights(&[0, 0, 1], "0 0.0 0.1 0.2");
    check_heights(&[2, 4, 4, 3, 2], "0 0.0 0.0.0 0.0.1 0.0.2 0.1");
    check_heights(&[u32::MAX, 2], "0 0.0 0.1");
}

fn without_heights() -> TransactionUpdate {
    let pool = |name| call(name).calls(call("token")).calls(call("token"));
    let mut update = transaction(1, 0, [call("router").calls(pool("a")).calls(pool("b"))]);
    inner(&mut update).iter_mut().for_each(|call| call.stack_height = None);
    update
}

#[test]
fn absent_heights_come_from_the_logs() {
    check_paths(&without_heights(), "0 0.0 0.0.0 0.0.1 0.1 0.1.0 0.1.1");
}

#[test]
fn absent_heights_are_children_of_the_top_level_where_logs_do_not_say() {
    let flat = "0 0.0 0.1 0.2 0.3 0.4 0.5";
    let mut update = without_heights();
    update.meta.log_messages.as_mut().unwrap()[7] = "Log truncated".into();
    check_paths(&update, "0 0.0 0.0.0 0.0.1 0.1 0.2 0.3");
    update.meta.log_messages = None;
    check_paths(&update, flat);

    let mut disagreeing = without_heights();
    inner(&mut disagreeing).swap(0, 1);
    check_paths(&disagreeing, flat);
}

#[test]
fn a_list_with_odd_heights_nests_whole() {
    let mut list = instructions_of(&with_heights(&[Some(2); 3]));
    list.iter_mut().zip([3, 0, 9, 2]).for_each(|(item, height)| item.0.stack_height = height);
    let tree = NestedInstructions::from(list);
    assert_eq!((tree.len(), tree[1].inner_instructions.len()), (2, 2));
}

#[test]
fn a_bottomless_chain_is_delivered_at_a_bounded_depth() {
    let update = with_heights(&(2..20_000).map(Some).collect::<Vec<_>>());
    let metadata = TransactionMetadata::try_from(update).unwrap();
    let calls = trace::calls(&metadata);
    assert_eq!(calls.len(), 19_999);
    assert!(calls.iter().all(|call| call.path.len() <= 128));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_heights_give_every_call_its_own_path_in_order(
        heights in prop::collection::vec(prop::option::of(0..12_u32), 1..40),
    ) {
        let built = instructions_of(&with_heights(&heights));
        prop_assert_eq!(built.len(), heights.len() + 1);
        prop_assert!(built.is_sorted_by(|a, b| a.0.absolute_path < b.0.absolute_path));
        prop_assert_eq!(NestedInstructions::from(built).depth_first().count(), heights.len() + 1);
    }

    #[test]
    fn base58_agrees_with_the_reference_crate(
        zeros in 0..4_usize,
        bytes in prop::collection::vec(any::<u8>(), 0..200),
    ) {
        let bytes = [vec![0; zeros], bytes].concat();
        let text = bs58::encode(&bytes).into_string();
        prop_assert_eq!(carbon_core::base58::decode(&text), Some(bytes));
    }
}

#[test]
fn base58_reads_the_largest_instruction_and_refuses_far_larger() {
    let bytes: Vec<_> = (1..=250).cycle().take(3_000).collect();
    assert_eq!(carbon_core::base58::decode(&bs58::encode(&bytes).into_string()), Some(bytes));
    assert!(carbon_core::base58::decode(&"z".repeat(14_000)).is_some());
    assert_eq!(carbon_core::base58::decode(&"z".repeat(70_000)), None);
    assert_eq!(carbon_core::base58::decode("0OIl"), None);
}

#[tokio::test]
async fn an_index_out_of_range_fails_that_instruction_alone() {
    let broken = call("a").accounts([key("x"), key("y")]).calls(call("child"));
    let mut update =
        transaction(1, 0, [call("top").calls(broken).calls(call("b")).calls(call("c"))]);
    inner(&mut update)[0].instruction.accounts[0] = 200;
    inner(&mut update)[2].instruction.program_id_index = 200;

    let metadata = Arc::new(TransactionMetadata::default());
    let extracted = extract_instructions_with_metadata(&metadata, &update);
    assert!(matches!(extracted, Err(Error::MissingAccountInTransaction)));

    let seen = Recorder::default();
    let failed_before = crate::counter("carbon_updates_failed_total");
    let source = Replay::transactions([update]);
    run(Pipeline::builder().datasource(source).instruction(AnyData(None), seen.clone()))
        .await
        .unwrap();
    assert_eq!(seen.notes(), ["1:0", "1:0.0.0", "1:0.2"]);
    assert!(crate::counter("carbon_updates_failed_total") > failed_before);
}

#[test]
fn all_six_classes_of_account_have_their_roles() {
    let header = MessageHeader {
        num_required_signatures: 2,
        num_readonly_signed_accounts: 1,
        num_readonly_unsigned_accounts: 1,
    };
    let account_keys = ["0", "1", "2", "3"].map(key).to_vec();
    let compiled = |count| CompiledInstruction {
        program_id_index: 3,
        accounts: (0..count).collect(),
        data: vec![],
    };
    let expected =
        [(true, true), (true, false), (false, true), (false, false), (false, true), (false, false)];
    let check = |metas: &[solana_instruction::AccountMeta], count| {
        let roles: Vec<_> = metas.iter().map(|meta| (meta.is_signer, meta.is_writable)).collect();
        assert_eq!(roles, expected[..count]);
        assert!((0..).zip(metas).all(|(at, meta): (u8, _)| meta.pubkey == key(&at.to_string())));
    };

    let mut update = transaction(1, 0, [call("outer").calls(call("inner"))]);
    inner(&mut update)[0].instruction = compiled(6);
    update.meta.loaded_addresses =
        v0::LoadedAddresses { writable: vec![key("4")], readonly: vec![key("5")] };
    let v0 = v0::Message {
        header,
        account_keys: account_keys.clone(),
        instructions: vec![compiled(6)],
        ..Default::default()
    };
    update.transaction.message = VersionedMessage::V0(v0);
    let built = instructions_of(&update);
    check(&built[0].1.accounts, 6);
    check(&built[1].1.accounts, 6);
    check(&extract_account_metas(&compiled(4), &update.transaction.message).unwrap(), 4);
    assert!(extract_account_metas(&compiled(5), &update.transaction.message).is_err());

    let v1 =
        v1::Message { header, account_keys, instructions: vec![compiled(4)], ..Default::default() };
    update.transaction.message = VersionedMessage::V1(v1);
    check(&instructions_of(&update)[0].1.accounts, 4);
}

#[test]
fn a_shared_transaction_is_moved_and_rebuilt_whole() {
    let mut original = transaction(1, 0, [call("outer").calls(call("inner"))]);
    original.is_vote = true;
    original.transaction.signatures.push([9; 64].into());
    let update = original.clone();
    let logs = |update: &TransactionUpdate| update.meta.log_messages.as_ref().unwrap().as_ptr();
    let (logs_before, mut rebuilt) = (logs(&update), None);

    let allocations = allocation_counter::measure(|| {
        rebuilt = Some(SharedTransaction::try_from(update).unwrap().into_update());
    });
    assert_eq!(allocations.count_total, 1);
    assert_eq!(logs(rebuilt.as_ref().unwrap()), logs_before);
    assert_eq!(rebuilt, Some(original));
}
