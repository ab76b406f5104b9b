//! Calls and events of whole transactions.

use carbon_core::{
    datasource::TransactionUpdate, record::RecordDecoder, transaction::TransactionMetadata,
};
use carbon_idl::{Content, Record, model::CPI_EVENT_TAG};
use carbon_test_utils::{
    Invocation, key,
    sample::{self, DEX, swap},
    transaction,
};

fn describe(record: &Record) -> String {
    let what = match &record.content {
        Content::Decoded(decoded) => decoded.layout.name.to_string(),
        Content::Undecoded(undecoded) => undecoded.reason.as_str().to_owned(),
        _ => "cut".to_owned(),
    };
    let via = record.origin.via().map(|via| format!("/{via}")).unwrap_or_default();
    format!(
        "{}#{} {what}{via}{}",
        record.path,
        record.ordinal,
        if record.is_duplicate { "=" } else { "" }
    )
}

fn records(update: TransactionUpdate) -> (String, bool) {
    let mut records = Vec::new();
    let metadata = TransactionMetadata::try_from(update).unwrap();
    let outcome = crate::decoder(&sample::idl()).decode_records(&metadata, &mut records);
    (records.iter().map(describe).collect::<Vec<_>>().join(", "), outcome.is_ok())
}

#[track_caller]
fn check(calls: impl IntoIterator<Item = Invocation>, expected: &str) {
    assert_eq!(records(transaction(1, 0, calls)), (expected.to_owned(), true));
}

fn trade(amount: u8) -> Vec<u8> {
    [&b"trade___"[..], &[amount; 48]].concat()
}

fn self_call(event: &[u8]) -> Invocation {
    Invocation::new(DEX, [&CPI_EVENT_TAG, event].concat())
}

#[test]
fn a_log_event_stands_where_it_was_logged() {
    let pool = sample::create_pool("p")
        .emits(trade(1))
        .calls(sample::create_pool("q").emits(trade(2)))
        .emits(b"what")
        .emits(trade(3));
    check(
        [pool, sample::create_pool("r")],
        "0#0 create_pool, 0#1 Trade/log, 0.0#0 create_pool, 0.0#1 Trade/log, \
         0#2 unknown_discriminator/log, 0#3 Trade/log, 1#0 create_pool",
    );
}

#[test]
fn a_log_event_is_a_duplicate_of_at_most_one_equal_self_call() {
    check([swap("p", 5, None)], "0#0 swap, 0#1 Trade/log=, 0.0#0 Trade/cpi");
    let uneven = sample::create_pool("p")
        .emits(trade(1))
        .emits(trade(1))
        .emits(trade(2))
        .calls(self_call(&trade(1)));
    check(
        [uneven],
        "0#0 create_pool, 0#1 Trade/log=, 0#2 Trade/log, 0#3 Trade/log, 0.0#0 Trade/cpi",
    );
}

#[test]
fn no_program_can_forge_anothers_event() {
    let forger = Invocation::new(key("forger"), []).emits(trade(1)).calls(self_call(&trade(1)));
    check([forger, self_call(&trade(1))], "0.0#0 unknown_discriminator, 1#0 unknown_discriminator");
}

#[test]
fn log_text_is_an_event_only_with_a_known_discriminator() {
    let text =
        |bytes: &[u8]| format!("Program log: {}", base64_simd::STANDARD.encode_to_string(bytes));
    let old = sample::create_pool("p")
        .line("Program log: Swap")
        .line(text(&trade(1)))
        .line(text(b"other text"));
    check([old], "0#0 create_pool, 0#1 Trade/log");
}

#[test]
fn truncated_logs_mark_the_calls_that_may_have_lost_events() {
    let cut = sample::create_pool("p").emits(trade(1)).line("Log truncated").emits(trade(2));
    check(
        [sample::create_pool("o"), cut, swap("p", 5, None)],
        "0#0 create_pool, 1#0 create_pool, 1#1 Trade/log, 2#0 swap, 2.0#0 Trade/cpi, 1#0 cut, 2#0 cut",
    );
}

#[test]
fn a_self_call_under_a_router_is_an_event_without_heights_or_logs() {
    let mut update =
        transaction(1, 0, [Invocation::new(key("router"), []).calls(swap("p", 5, None))]);
    update.meta.log_messages = None;
    let inner = &mut update.meta.inner_instructions.as_mut().unwrap()[0].instructions;
    inner.iter_mut().for_each(|call| call.stack_height = None);
    assert_eq!(records(update).0, "0.0#0 swap, 0.1#0 Trade/cpi, 0.0#0 cut");
}

#[test]
fn logs_that_just_stop_and_unrecorded_calls_are_marked_too() {
    let routed =
        || transaction(1, 0, [Invocation::new(key("router"), []).calls(sample::create_pool("p"))]);
    let (mut unlogged, mut unrecorded) = (routed(), routed());
    unlogged.meta.log_messages = Some(Vec::new());
    unrecorded.meta.inner_instructions = None;
    assert_eq!(records(unlogged).0, "0.0#0 create_pool, 0.0#0 cut");
    assert_eq!(records(unrecorded).0, "0.0#0 cut");
}

#[test]
fn an_index_out_of_range_spoils_that_call_alone() {
    let pool = || sample::create_pool("p");
    let mut update = transaction(1, 0, [pool().calls(pool()).calls(pool()).calls(pool())]);
    let inner = &mut update.meta.inner_instructions.as_mut().unwrap()[0].instructions;
    inner[0].instruction.accounts[0] = 99;
    inner[1].instruction.program_id_index = 99;
    assert_eq!(
        records(update),
        ("0#0 create_pool, 0.0#0 bad_data, 0.2#0 create_pool".into(), false)
    );
}
