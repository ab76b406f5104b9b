//! Real signals to a busy process.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

/// Sends each signal after one more line of output. Returns the exit code, lines and error text.
fn interrupt(signals: &[&str]) -> (Option<i32>, usize, String) {
    let mut child = Command::new(env!("CARGO_BIN_EXE_graceful-shutdown"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .env_remove("RUST_LOG")
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for signal in signals {
        lines.next().unwrap().unwrap();
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
    let processed = signals.len() + lines.count();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), processed, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn sigint_drains_all_thousand_and_exits_zero() {
    assert_eq!(interrupt(&["INT"]), (Some(0), 1_000, String::new()));
}

#[test]
fn sigterm_drains_all_thousand_and_exits_zero() {
    assert_eq!(interrupt(&["TERM"]), (Some(0), 1_000, String::new()));
}

#[test]
fn a_second_signal_aborts_and_counts_what_is_left() {
    let (code, processed, error) = interrupt(&["TERM", "INT"]);
    assert_eq!(code, Some(1));
    assert!(error.contains(&format!("with {} updates left", 1_000 - processed)), "{error}");
}
