//! Errors and notices, as lines of the log.

use std::io::{self, Write};

/// Writes a line to the log. One that cannot be written must not change how the run ends.
pub(crate) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A pipeline's error as one plain message.
pub(crate) fn plain(error: carbon_core::error::Error) -> anyhow::Error {
    anyhow::anyhow!(error.cause_text())
}
