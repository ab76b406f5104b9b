//! The processors through which a pipeline stages rows.

pub(crate) mod account_pipes;
pub(crate) mod account_writer;
pub(crate) mod dead_letters;
pub(crate) mod instruction_writer;
pub(crate) mod own_table;
pub(crate) mod record_writer;
