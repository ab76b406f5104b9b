//! The process's log, at every level.

use std::sync::Mutex;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Capture;

impl log::Log for Capture {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    /// This crate writes whole messages and URLs at `trace`, as the manual warns.
    fn log(&self, record: &log::Record) {
        if !record.target().starts_with("tungstenite") {
            LINES.lock().unwrap().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub(crate) fn capture() {
    if log::set_logger(&Capture).is_ok() {
        log::set_max_level(log::LevelFilter::Trace);
    }
}

/// Tests share the log, so each looks for text of its own.
pub(crate) fn holds(text: &str) -> bool {
    LINES.lock().unwrap().iter().any(|line| line.contains(text))
}
