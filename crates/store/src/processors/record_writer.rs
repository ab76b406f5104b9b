//! The processor that turns records into rows.

use std::sync::Arc;

use carbon_core::{
    error::{CarbonResult, Error},
    processor::Processor,
    record::RecordProcessorInputType,
    transaction::TransactionMetadata,
};
use carbon_datasets::RecordTables;
use carbon_idl::{Decoder, Record};

use crate::commit::writer::Writer;

/// Stages one row for each record of a [`Decoder`].
#[derive(Debug, Clone)]
pub struct RecordWriter {
    tables: Arc<RecordTables>,
    /// The position of the first of them among the writer's.
    first_table: usize,
    writer: Writer,
}

impl RecordWriter {
    /// Declares the tables that `decoder` needs. Give it only that decoder's records.
    pub fn new(decoder: &Decoder, writer: Writer) -> Self {
        writer.staging().programs.extend(decoder.programs().map(ToString::to_string));
        let tables = RecordTables::new(decoder);
        Self { first_table: writer.declare_all(tables.schemas()), tables: tables.into(), writer }
    }

    /// Stages the rows of one transaction's records: all of them, or none.
    ///
    /// # Errors
    ///
    /// Fails on a slot above `i64::MAX`, and on a record of another decoder.
    pub fn stage<'a>(
        &self,
        transaction: &TransactionMetadata,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> CarbonResult<()> {
        for (table, row) in self.tables.rows(transaction, records).map_err(Error::Custom)? {
            self.writer.stage_row(self.first_table + table, row);
        }
        Ok(())
    }
}

impl Processor<RecordProcessorInputType<'_, Record>> for RecordWriter {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Record>) -> CarbonResult<()> {
        self.stage(input.metadata, input.records)
    }
}
