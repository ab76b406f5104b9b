//! Runs every example.

mod manual;
mod on_a_node;
mod signals;

use std::process::Command;

#[track_caller]
fn check(binary: &str, expected: &str) {
    let output = Command::new(binary).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn versioned_decoders() {
    check(
        env!("CARGO_BIN_EXE_versioned-decoders"),
        "40 in, at the flat fee\n70 in, at fee tier 3\n",
    );
}

#[test]
fn stream_message() {
    check(
        env!("CARGO_BIN_EXE_stream-message"),
        "slot 1: balance 250\nslot 2: balance 0\nslot 3: closed\n",
    );
}

#[test]
fn transaction_pipe() {
    check(
        env!("CARGO_BIN_EXE_transaction-pipe"),
        "500 lamports, for Some(\"order 17\")\n80 lamports, for None\n",
    );
}

#[test]
fn log_events() {
    check(env!("CARGO_BIN_EXE_log-events"), "9000 tokens for 30 lamports, fee None\n");
}

#[test]
fn custom_datasource() {
    check(env!("CARGO_BIN_EXE_custom-datasource"), "slot 1\nslot 2\nslot 3\n");
}
