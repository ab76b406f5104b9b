//! The tables of calls and events, and the row of each record.

use carbon_core::transaction::TransactionMetadata;
use carbon_idl::{Content, Decoded, Decoder, Record, Value, model::Kind};
use carbon_table::{
    Cell, Column,
    ColumnType::{self, Bool, Bytes, Json, Text},
    Merge, Row, TableSchema,
};
use solana_pubkey::Pubkey;

use super::{
    cells::cell,
    layouts::{Family, Tables},
};
use crate::call_rows::{self, HEAD, Head, KEY_LENGTH, TRUNCATED_FIT};

/// The table of calls and events that no IDL reads. All programs share it.
pub const UNDECODED: &str = "carbon_undecoded";

const UNDECODED_POSITION: usize = 0;
const TRUNCATED_LOGS_POSITION: usize = 1;

const INSTRUCTION_TAIL: [(&str, ColumnType); 3] =
    [("remaining_accounts", Json), ("raw_data", Bytes), ("raw_accounts", Json)];
const EVENT_TAIL: [(&str, ColumnType); 3] =
    [("via", Text), ("duplicate", Bool), ("raw_data", Bytes)];
const UNDECODED_TAIL: [(&str, ColumnType); 7] = [
    ("program", Text),
    ("name", Text),
    ("reason", Text),
    ("via", Text),
    ("duplicate", Bool),
    ("raw_data", Bytes),
    ("raw_accounts", Json),
];

/// The tables for a [`Decoder`]'s records.
#[derive(Debug)]
pub struct RecordTables(Tables);

impl RecordTables {
    /// The two shared tables, and one for each instruction and event.
    pub fn new(decoder: &Decoder) -> Self {
        let mut tables = Tables::default();
        let mut undecoded = call_rows::shared_table(UNDECODED, &UNDECODED_TAIL);
        undecoded.merge = Merge::BestReading;
        tables.schemas.extend([undecoded, call_rows::truncated_logs()]);
        for family in Family::all(decoder, |kind| kind != Kind::Account) {
            let is_event = family.kind() == Kind::Event;
            let schema = tables.add(family, &HEAD, KEY_LENGTH);
            let tail = if is_event { EVENT_TAIL } else { INSTRUCTION_TAIL };
            schema.columns.extend(Column::all_built_in(&tail));
            schema.columns.push(call_rows::call_index());
            schema.marks_duplicates = is_event;
            schema.merge = Merge::BestReading;
        }
        Self(tables)
    }

    /// The tables.
    pub fn schemas(&self) -> &[TableSchema] {
        &self.0.schemas
    }

    /// A row for each of one transaction's records, after the position of its table.
    ///
    /// # Errors
    ///
    /// Fails on a slot above `i64::MAX`, and on a record of another decoder.
    pub fn rows<'a>(
        &self,
        transaction: &TransactionMetadata,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> Result<Vec<(usize, Row)>, String> {
        let head = Head::of(transaction)?;
        let mut rows = Vec::new();
        for record in records {
            let (table, mut row) = self.row(&head, record)?;
            row.cells.push(record.call_index.into());
            rows.push((table, row));
        }
        Ok(rows)
    }

    fn row(&self, head: &Head, record: &Record) -> Result<(usize, Row), String> {
        match &record.content {
            Content::Decoded(decoded) => self.decoded_row(head, record, decoded),
            Content::Undecoded(undecoded) => {
                let mut row = self.start(head, record, Row::UNDECODED, UNDECODED_POSITION);
                row.cells.extend([
                    record.program.into(),
                    undecoded.name.as_deref().into(),
                    undecoded.reason.as_str().into(),
                    record.origin.via().into(),
                    record.is_duplicate.into(),
                    raw_data(record),
                    raw_accounts(record),
                ]);
                Ok((UNDECODED_POSITION, row))
            }
            _ => {
                let mut row = self.start(head, record, TRUNCATED_FIT, TRUNCATED_LOGS_POSITION);
                row.cells.push(record.program.into());
                Ok((TRUNCATED_LOGS_POSITION, row))
            }
        }
    }

    fn start(&self, head: &Head, record: &Record, fit: &'static str, table: usize) -> Row {
        head.row(&record.path, record.ordinal, fit, self.0.schemas[table].columns.len())
    }

    fn decoded_row(
        &self,
        head: &Head,
        record: &Record,
        decoded: &Decoded,
    ) -> Result<(usize, Row), String> {
        let placement = self.0.placements.get(&decoded.layout.id);
        let placement = placement
            .ok_or_else(|| format!("no table was declared for {:?}", decoded.layout.name))?;
        let tail = match record.origin.via() {
            Some(via) => [via.into(), record.is_duplicate.into(), raw_data(record)],
            None => [keys(&decoded.remaining_accounts), raw_data(record), raw_accounts(record)],
        };
        let mut row = self.start(head, record, decoded.fit().as_str(), placement.table);
        placement.fill(decoded, &mut row.cells);
        row.cells.extend(tail);
        Ok((placement.table, row))
    }
}

fn keys(keys: &[Pubkey]) -> Cell {
    cell(&Value::List(keys.iter().copied().map(Value::Pubkey).collect()))
}

fn raw_data(record: &Record) -> Cell {
    record.raw.as_ref().map_or(Cell::Null, |raw| Cell::Bytes(raw.data.clone()))
}

fn raw_accounts(record: &Record) -> Cell {
    record.raw.as_ref().and_then(|raw| raw.accounts.as_deref()).map_or(Cell::Null, keys)
}
