//! The tables of calls and events, and the row of each record.

use carbon_core::transaction::TransactionMetadata;
use carbon_idl::{Content, Decoded, Decoder, Record, Value, model::Kind};
use carbon_table::{
    Cell, Column,
    ColumnType::{self, Bool, Bytes, Integer, Json, Text},
    Merge, Row, TableKind, TableSchema,
};
use solana_pubkey::Pubkey;

use super::{
    cells::cell,
    layouts::{Family, Tables},
};

/// The table of calls and events that no IDL reads. All programs share it.
pub const UNDECODED: &str = "carbon_undecoded";
/// The table of calls of which the node's record is incomplete. All programs share it.
pub const TRUNCATED_LOGS: &str = "carbon_truncated_logs";

const UNDECODED_POSITION: usize = 0;
const TRUNCATED_LOGS_POSITION: usize = 1;
const KEY_LENGTH: usize = 4;

/// Every table starts with these, and the first four are its key.
const HEAD: [(&str, ColumnType); 9] = [
    ("slot", Integer),
    ("signature", Text),
    ("path", Text),
    ("ordinal", Integer),
    ("tx_index", Integer),
    ("block_time", Integer),
    ("fee_payer", Text),
    ("failed", Bool),
    ("fit", Text),
];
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

/// The cells that a transaction gives to all its rows.
struct Head {
    slot: u64,
    signature: Cell,
    /// From `tx_index` to `failed`.
    rest: [Cell; 4],
}

impl RecordTables {
    /// The two shared tables, and one for each instruction and event.
    pub fn new(decoder: &Decoder) -> Self {
        let mut tables = Tables::default();
        tables.schemas.push(shared(UNDECODED, &UNDECODED_TAIL));
        tables.schemas.push(shared(TRUNCATED_LOGS, &[("program", Text)]));
        for family in Family::all(decoder, |kind| kind != Kind::Account) {
            let is_event = family.kind() == Kind::Event;
            let schema = tables.add(family, &HEAD, KEY_LENGTH);
            let tail = if is_event { EVENT_TAIL } else { INSTRUCTION_TAIL };
            schema.columns.extend(Column::all_built_in(&tail));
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
        records.into_iter().map(|record| self.row(&head, record)).collect()
    }

    fn row(&self, head: &Head, record: &Record) -> Result<(usize, Row), String> {
        match &record.content {
            Content::Decoded(decoded) => self.decoded_row(head, record, decoded),
            Content::Undecoded(undecoded) => {
                let mut row = head.row(record, Row::UNDECODED, HEAD.len() + UNDECODED_TAIL.len());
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
                let mut row = head.row(record, "truncated", HEAD.len() + 1);
                row.cells.push(record.program.into());
                Ok((TRUNCATED_LOGS_POSITION, row))
            }
        }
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
        let mut row = head.row(record, decoded.fit().as_str(), placement.width + tail.len());
        placement.fill(decoded, &mut row.cells);
        row.cells.extend(tail);
        Ok((placement.table, row))
    }
}

impl Head {
    fn of(transaction: &TransactionMetadata) -> Result<Self, String> {
        let slot = transaction.slot;
        i64::try_from(slot).map_err(|_| format!("slot {slot} is too large to store"))?;
        let rest = [
            transaction.index.into(),
            transaction.block_time.into(),
            transaction.fee_payer.into(),
            transaction.meta.status.is_err().into(),
        ];
        Ok(Self { slot, signature: Cell::text(transaction.signature), rest })
    }

    /// The start of a row that will have `width` cells.
    fn row(&self, record: &Record, fit: &'static str, width: usize) -> Row {
        let mut cells = Vec::with_capacity(width);
        cells.extend([self.slot.into(), self.signature.clone()]);
        cells.extend([Cell::text(&record.path), record.ordinal.into()]);
        cells.extend_from_slice(&self.rest);
        cells.push(fit.into());
        Row::new(self.slot, fit, cells)
    }
}

fn shared(name: &str, tail: &[(&str, ColumnType)]) -> TableSchema {
    let columns = Column::all_built_in(&[&HEAD, tail].concat());
    let mut schema = TableSchema::of_columns(name, name, columns, KEY_LENGTH);
    schema.kind = TableKind::Shared { writer_column: "program" };
    schema.merge = if name == UNDECODED { Merge::BestReading } else { Merge::Newer };
    schema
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
