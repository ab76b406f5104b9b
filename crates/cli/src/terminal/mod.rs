//! What is shown: the log, progress, tables of counts, and errors.

pub(crate) mod errors;
pub(crate) mod pace;
pub(crate) mod progress;
pub(crate) mod report;
pub(crate) mod secrets;
