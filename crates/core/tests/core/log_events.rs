//! Which invocation each log event belongs to.

use carbon_core::{
    datasource::TransactionUpdate, deserialize::CarbonDeserialize, pipeline::Pipeline,
};
use carbon_test_utils::{AnyData, Invocation, Recorder, Replay, key, sample, transaction};
use proptest::prelude::*;

use crate::{call, counter, instructions_of, run, seeded};

#[derive(borsh::BorshDeserialize)]
struct Event(u8);

impl CarbonDeserialize for Event {
    const DISCRIMINATOR: &'static [u8] = b"ev";

    fn deserialize(data: &[u8]) -> Option<Self> {
        borsh::from_slice(data.strip_prefix(Self::DISCRIMINATOR)?).ok()
    }
}

fn event(number: u8) -> [u8; 3] {
    [b'e', b'v', number]
}

fn text(number: u8) -> String {
    base64_simd::STANDARD.encode_to_string(event(number))
}

/// The events of each instruction, in execution order.
fn events(update: &TransactionUpdate) -> Vec<Vec<u8>> {
    let numbers = |events: Vec<Event>| events.iter().map(|event| event.0).collect();
    instructions_of(update)
        .iter()
        .map(|(metadata, _)| numbers(metadata.decode_log_events()))
        .collect()
}

#[track_caller]
fn check(calls: impl IntoIterator<Item = Invocation>, expected: &[&[u8]]) {
    assert_eq!(events(&transaction(1, 0, calls)), expected);
}

#[test]
fn a_router_and_its_callee_each_get_their_own() {
    let router = call("router").emits(event(1)).calls(call("dex").emits(event(1))).emits(event(2));
    check([router, call("router").emits(event(3))], &[&[1, 2], &[1], &[3]]);
}

#[test]
fn data_fields_and_log_text_are_read_but_return_data_is_not() {
    let dex = call("dex")
        .line(format!("Program data: {} ?? {}", text(1), text(2)))
        .line("Program data: ")
        .line(format!("Program log: {}", text(3)))
        .line(format!("Program return: {} {}", key("dex"), text(4)));
    check([dex], &[&[1, 2, 3]]);
}

#[test]
fn text_that_looks_like_a_runtime_line_changes_nothing() {
    let (dex, liar) = (key("dex"), key("liar"));
    for lie in [
        format!("Program {dex} invoke [2]"),
        format!("x\nProgram {dex} invoke [2]\nProgram data: {}", text(9)),
        format!("Program {liar} success"),
        format!("{liar} failed: no"),
        "invoke [1]".into(),
        "success".into(),
        "failed: no".into(),
        "Log truncated".into(),
    ] {
        let caller = call("liar").line(format!("Program log: {lie}")).emits(event(1));
        check(
            [caller.calls(call("dex").emits(event(2))), call("dex").emits(event(3))],
            &[&[1], &[2], &[3]],
        );
    }
}

#[test]
fn a_precompile_logs_nothing_and_shifts_nothing() {
    for precompile in [
        "Ed25519SigVerify111111111111111111111111111",
        "KeccakSecp256k11111111111111111111111111111",
        "Secp256r1SigVerify1111111111111111111111111",
    ] {
        let verify = Invocation::new(precompile.parse().unwrap(), []);
        let dex = |number| call("dex").emits(event(number));
        let mut update = transaction(1, 0, [verify.clone(), dex(1), verify, dex(2)]);
        update.meta.log_messages.as_mut().unwrap().retain(|line| !line.contains(precompile));
        assert_eq!(events(&update), [vec![], vec![1], vec![], vec![2]]);
    }
}

#[tokio::test]
async fn nothing_after_truncation_is_attributed_and_the_loss_is_counted() {
    let first = call("dex").emits(event(1)).line("Log truncated").emits(event(2));
    let update = transaction(1, 0, [first, call("dex").emits(event(3))]);
    assert_eq!(events(&update), [vec![1], vec![]]);
    assert!(instructions_of(&update)[0].0.transaction_metadata.logs_are_truncated());

    let before = counter("carbon_transactions_logs_truncated_total");
    let source = Replay::transactions([update, transaction(2, 0, [call("dex")])]);
    run(Pipeline::builder().datasource(source).instruction(AnyData(None), Recorder::default()))
        .await
        .unwrap();
    assert_eq!(counter("carbon_transactions_logs_truncated_total"), before + 1);
}

#[tokio::test]
async fn a_failed_transaction_whose_logs_stop_early_is_read_as_failed() {
    let mut failed = sample::fail(transaction(1, 0, [call("dex").emits(event(1)), call("dex")]));
    failed.meta.log_messages.as_mut().unwrap().truncate(2);
    assert_eq!(events(&failed), [vec![1], vec![]]);
    assert!(instructions_of(&failed)[1].0.transaction_metadata.meta.status.is_err());

    let seen = Recorder::default();
    let source = Replay::transactions([failed, transaction(2, 0, [call("dex")])]);
    run(Pipeline::builder().datasource(source).instruction(AnyData(None), seen.clone()))
        .await
        .unwrap();
    assert_eq!(seen.notes(), ["1:0", "1:1", "2:0"]);
}

#[test]
fn reading_events_allocates_nothing_per_line() {
    let allocations = |rounds| {
        let round = |dex: Invocation, _| {
            dex.line("Program log: text").emits(b"other").calls(call("token").emits(event(2)))
        };
        let dex = (0..rounds).fold(call("dex"), round).emits(event(1));
        let built = instructions_of(&transaction(1, 0, [dex]));
        let read = || assert_eq!(built[0].0.decode_log_events::<Event>().len(), 1);
        allocation_counter::measure(read).count_total
    };
    assert_eq!(allocations(200), allocations(1));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn shuffled_logs_never_give_one_line_to_two_instructions(
        order in Just((0..12).collect::<Vec<usize>>()).prop_shuffle(),
        kept in 0..=12_usize,
    ) {
        let dex = |number| call("dex").emits(event(number));
        let mut update = transaction(1, 0, [dex(0).calls(dex(1).calls(dex(2))), dex(3)]);
        let logs = update.meta.log_messages.take().unwrap();
        update.meta.log_messages = Some(order[..kept].iter().map(|&at| logs[at].clone()).collect());
        let mut found = events(&update).concat();
        found.sort();
        prop_assert!(found.is_sorted_by(|a, b| a < b));
    }
}
