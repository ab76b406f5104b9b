//! From staged rows and batches to one transaction.

pub(crate) mod accounts;
pub(crate) mod batch;
pub(crate) mod derived;
pub(crate) mod rivals;
pub(crate) mod rows;
pub(crate) mod session;
pub(crate) mod statement;
pub(crate) mod undo;
pub(crate) mod writer;
