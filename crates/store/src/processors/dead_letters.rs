//! The processor that keeps failures as rows.

use carbon_core::{
    datasource::Update,
    error::CarbonResult,
    failure::{Failure, Log},
    processor::Processor,
};
use carbon_table::ColumnType::{self, Bytes, Integer, Text};
use carbon_table::{Cell, Column, Row, TableKind, TableSchema};

use crate::commit::writer::{StagedRow, Writer};

const DEAD_LETTERS: &str = "carbon_dead_letters";

/// The first five are the key.
const COLUMNS: [(&str, ColumnType); 9] = [
    ("slot", Integer),
    ("subject", Text),
    ("path", Text),
    ("pipe", Text),
    ("cursor", Text),
    ("fit", Text),
    ("kind", Text),
    ("cause", Text),
    ("raw_data", Bytes),
];

/// Logs each failure and stages it in `carbon_dead_letters`, so that the checkpoint may pass it.
///
/// Give it the writer of the pipeline's own store, so that both are in one commit.
#[derive(Debug, Clone)]
pub struct DeadLetters {
    table: usize,
    writer: Writer,
}

impl DeadLetters {
    /// Declares the table.
    pub fn new(writer: Writer) -> Self {
        let columns = Column::all_built_in(&COLUMNS);
        let mut schema = TableSchema::of_columns(DEAD_LETTERS, DEAD_LETTERS, columns, 5);
        schema.kind = TableKind::Shared { writer_column: "cursor" };
        Self { table: writer.declare(schema), writer }
    }
}

impl Processor<Failure> for DeadLetters {
    async fn process(&mut self, failure: &Failure) -> CarbonResult<()> {
        // A transaction can be fetched again; an account's old state cannot.
        let (kind, subject, data) = match failure.update() {
            Update::Transaction(it) => ("transaction", it.signature.to_string(), None),
            Update::Account(it) => ("account", it.pubkey.to_string(), Some(&it.account.data)),
            Update::AccountDeletion(it) => ("deletion", it.pubkey.to_string(), None),
            Update::BlockDetails(_) => ("block", String::new(), None),
        };
        let path: Vec<_> = failure.path().into_iter().flatten().map(u8::to_string).collect();
        let slot = failure.update().slot();
        let fit = "failed";
        let cursor = self.writer.staging().cursor.clone();
        let texts = [
            subject,
            path.join("."),
            failure.pipe(),
            cursor,
            fit.into(),
            kind.into(),
            failure.error().cause_text(),
        ];
        let cells = std::iter::once(Cell::integer(slot))
            .chain(texts.map(Cell::Text))
            .chain([data.cloned().map_or(Cell::Null, Cell::Bytes)])
            .collect();
        self.writer.staging().rows.push(StagedRow {
            table: self.table,
            call: None,
            row: Row::new(slot, fit, cells),
        });
        failure.mark_stored();
        Log.process(failure).await
    }
}
