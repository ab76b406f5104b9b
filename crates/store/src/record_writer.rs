//! The processor that turns records into rows.

use std::sync::Arc;

use carbon_core::{
    call::CallId,
    error::{CarbonResult, Error},
    processor::Processor,
    record::RecordProcessorInputType,
    transaction::TransactionMetadata,
};
use carbon_idl::{Content, Decoded, Decoder, Record, Value};
use solana_pubkey::Pubkey;

use crate::{
    Writer,
    record_tables::RecordTables,
    table::{Cell, Row},
};

/// Stages one row for each record of a [`Decoder`].
#[derive(Debug, Clone)]
pub struct RecordWriter {
    tables: Arc<RecordTables>,
    writer: Writer,
}

/// The columns that a transaction gives to all its rows.
struct Head {
    slot: u64,
    signature: Cell,
    rest: [Cell; 4],
}

impl RecordWriter {
    /// Declares the tables that `decoder` needs. Give it only that decoder's records.
    pub fn new(decoder: &Decoder, writer: Writer) -> Self {
        Self { tables: Arc::new(RecordTables::declare(decoder, &writer)), writer }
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
        self.stage_as(transaction, transaction.meta.status.is_err(), records)
    }

    pub(crate) fn stage_as<'a>(
        &self,
        transaction: &TransactionMetadata,
        failed: bool,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> CarbonResult<()> {
        let slot = transaction.slot;
        i64::try_from(slot)
            .map_err(|_| Error::Custom(format!("slot {slot} is too large to store")))?;
        let head = Head {
            slot,
            signature: Cell::text(transaction.signature),
            rest: [
                transaction.index.map_or(Cell::Null, Cell::integer),
                transaction.block_time.map_or(Cell::Null, Cell::Integer),
                Cell::text(transaction.fee_payer),
                Cell::Integer(failed.into()),
            ],
        };
        let rows: Vec<_> =
            records.into_iter().map(|r| self.row(&head, r)).collect::<CarbonResult<_>>()?;
        self.writer.staging().rows.extend(rows);
        Ok(())
    }

    fn row(&self, head: &Head, record: &Record) -> CarbonResult<Row> {
        let program = || Cell::text(record.program);
        match &record.content {
            Content::Decoded(decoded) => self.decoded_row(head, record, decoded),
            Content::Undecoded(undecoded) => {
                let mut row = head.row(self.tables.undecoded, record, "undecoded");
                row.cells.extend([
                    program(),
                    undecoded.name.as_ref().map_or(Cell::Null, Cell::text),
                    Cell::text(undecoded.reason.as_str()),
                    record.origin.via().map_or(Cell::Null, Cell::text),
                    Cell::Integer(record.is_duplicate.into()),
                    raw_data(record),
                    raw_accounts(record),
                ]);
                Ok(row)
            }
            _ => {
                let mut row = head.row(self.tables.truncated_logs, record, "truncated");
                row.cells.push(program());
                Ok(row)
            }
        }
    }

    fn decoded_row(&self, head: &Head, record: &Record, decoded: &Decoded) -> CarbonResult<Row> {
        let place = self.tables.placements.get(&decoded.layout.id).ok_or_else(|| {
            Error::Custom(format!("no table was declared for {:?}", decoded.layout.name))
        })?;
        let mut row = head.row(place.table, record, decoded.fit().as_str());
        row.cells.reserve_exact(place.width + 3 - row.cells.len());
        row.cells.resize(place.width, Cell::Null);
        for (&column, value) in place.fields.iter().zip(&decoded.fields) {
            row.cells[column] = cell(value);
        }
        for (&column, key) in place.accounts.iter().zip(&decoded.accounts) {
            row.cells[column] = key.map_or(Cell::Null, Cell::text);
        }
        row.cells.extend(match record.origin.via() {
            Some(via) => {
                [Cell::text(via), Cell::Integer(record.is_duplicate.into()), raw_data(record)]
            }
            None => [keys(&decoded.remaining_accounts), raw_data(record), raw_accounts(record)],
        });
        Ok(row)
    }
}

impl Processor<RecordProcessorInputType<'_, Record>> for RecordWriter {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Record>) -> CarbonResult<()> {
        self.stage(input.metadata, input.records)
    }
}

impl Head {
    fn row(&self, table: usize, record: &Record, fit: &'static str) -> Row {
        let key = [
            Cell::integer(self.slot),
            self.signature.clone(),
            Cell::text(&record.path),
            Cell::integer(record.ordinal),
        ];
        let cells = key.into_iter().chain(self.rest.clone()).chain([Cell::text(fit)]).collect();
        Row { table, slot: self.slot, fit, call: CallId::current(), cells }
    }
}

pub(crate) fn cell(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::Null,
        Value::Bool(flag) => Cell::Integer((*flag).into()),
        Value::Int(number) => Cell::Integer(*number),
        Value::Unsigned(number) => Cell::integer(*number),
        Value::Signed(number) => Cell::integer(*number),
        Value::U256(number) => Cell::integer(**number),
        Value::I256(number) => Cell::integer(**number),
        Value::Float(number) => Cell::Float(*number),
        Value::Pubkey(key) => Cell::text(key),
        Value::Text(text) => Cell::text(text),
        Value::Bytes(bytes) => Cell::Bytes(bytes.clone()),
        nested => Cell::Text(serde_json::to_string(nested).expect("a value's keys are strings")),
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
