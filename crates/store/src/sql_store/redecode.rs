//! Reading stored bytes again, with better IDLs.

use std::path::Path;

use carbon_core::transaction::TransactionMetadata;
use carbon_datasets::{CALL_INDEX, UNDECODED};
use carbon_idl::{Content, Decoder, Fit, Origin, Record};
use carbon_table::{Cell, Row, Slots, status::Tally};
use solana_pubkey::Pubkey;
use solana_transaction_error::TransactionError;

use crate::{
    commit::{derived::Derived, rows, session::Session, writer::Writer},
    db::{self, Access, Db, Patience, quoted},
    error::{Cause, StoreError},
    processors::record_writer::RecordWriter,
    sql_store::SqlStore,
};

/// Each batch is one transaction, so a repair can be stopped at any point.
const BATCH_ROWS: usize = 5_000;
const KEY: &str = "slot, signature, path, ordinal";
const KEY_LENGTH: usize = 4;

impl SqlStore {
    /// Repairs rows of `decoder`'s programs from the bytes stored with them.
    ///
    /// An undecoded row is replaced by any reading, and a short or long one by an exact one.
    /// Returns how many rows were read again, and the tally of those repaired.
    ///
    /// # Errors
    ///
    /// As [`status`](Self::status). What was repaired until then stays so.
    pub fn redecode(
        database: impl AsRef<Path>,
        decoder: &Decoder,
    ) -> Result<(u64, Tally), StoreError> {
        let Self { target, timeout, writer, .. } = Self::new(database.as_ref());
        let rows = RecordWriter::new(decoder, writer.clone());
        let repaired = target
            .connect(Access::Write, Patience::new(timeout))
            .and_then(|db| Session::open(db, Access::Write, None, &writer))
            .and_then(|(mut session, _)| run(&mut session, decoder, &rows, &writer));
        Ok((repaired.map_err(|cause| target.failure(cause))?, writer.tally()))
    }
}

/// Repairs what it can, and returns how many rows of the decoder's programs it read again.
fn run(
    session: &mut Session,
    decoder: &Decoder,
    records: &RecordWriter,
    writer: &Writer,
) -> Result<u64, Cause> {
    let mut examined = 0;
    for &program in decoder.programs() {
        // The undecoded come last, so that no row is read twice.
        let mut tables = db::read(&mut *session.db, |db| tables_of(db, program))?;
        tables.push(Source {
            table: UNDECODED.into(),
            condition: "program = $5 AND (via IS NOT NULL OR raw_accounts IS NOT NULL)",
            tail: "via, duplicate, raw_accounts",
        });
        for Source { table, condition, tail } in tables {
            let call_index = db::read(&mut *session.db, |db| call_index_in(db, &table))?;
            let select = format!(
                "SELECT {KEY}, tx_index, block_time, fee_payer, failed, fit, raw_data, {tail}, {call_index} FROM {}
                 WHERE ({KEY}) > ($1, $2, $3, $4) AND {condition} ORDER BY {KEY} LIMIT {BATCH_ROWS}",
                quoted(&table)
            );
            let delete = format!("DELETE FROM {} WHERE ({KEY}) = ($1, $2, $3, $4)", quoted(&table));
            let mut after =
                [Cell::Integer(-1), "".into(), "".into(), Cell::Integer(0), program.into()];
            loop {
                let (batch, tally) = db::write(&mut *session.db, |db| {
                    db.allow_long_statements()?;
                    let batch = db.query(&select, &after)?;
                    let slots = batch.iter().filter_map(|row| row[0].number().map(Slots::one));
                    let Some(slots) = slots.reduce(Slots::hull) else {
                        return Ok((batch, Tally::default()));
                    };
                    let tally =
                        Derived::around(db, slots, &mut session.uncounted, |db, derived| {
                            for row in &batch {
                                let Some((transaction, record)) = reread(row, program, decoder)?
                                else {
                                    continue;
                                };
                                db.execute(&delete, &row[..KEY_LENGTH])?;
                                let staged = records.stage(&transaction, [&record]);
                                staged.map_err(|error| Cause::Damaged(error.cause_text()))?;
                            }
                            let staged = std::mem::take(&mut writer.staging().rows);
                            let staged = staged.iter().map(|it| (it.table, &it.row));
                            let tally = rows::write(db, &session.tables, staged)?;
                            derived.note_deleted(&table, slots);
                            derived.note_written(&tally, slots);
                            Ok(tally)
                        })?;
                    Ok((batch, tally))
                })?;
                writer.staging().tally.absorb(tally);
                let Some(last) = batch.last() else { break };
                after[..KEY_LENGTH].clone_from_slice(&last[..KEY_LENGTH]);
                examined += batch.len() as u64;
            }
        }
    }
    Ok(examined)
}

/// A table with rows to read again.
struct Source {
    table: String,
    /// Which of its rows.
    condition: &'static str,
    /// What it has for `via`, `duplicate` and `raw_accounts`.
    tail: &'static str,
}

fn tables_of(db: &mut dyn Db, program: Pubkey) -> Result<Vec<Source>, Cause> {
    let listed = "SELECT name, EXISTS (SELECT 1 FROM carbon_columns WHERE table_name = ours.name AND identity = 'via')
        FROM carbon_tables AS ours WHERE program = $1 AND key_length = 4";
    let table = |[name, is_of_events]: [Cell; 2]| {
        let tail = if is_of_events == true.into() {
            "via, duplicate, NULL"
        } else {
            "NULL, 0, raw_accounts"
        };
        Source { table: name.as_str().to_owned(), condition: "fit <> 'exact'", tail }
    };
    Ok(db::select(db, listed, &[program.into()])?.into_iter().map(table).collect())
}

/// That column, whose name an IDL's field may have taken, and which an old table may lack.
fn call_index_in(db: &mut dyn Db, table: &str) -> Result<String, Cause> {
    let named = "SELECT name FROM carbon_columns WHERE table_name = $1 AND identity = $2";
    let name = db::texts(db, named, &[table.into(), CALL_INDEX.into()])?.pop();
    Ok(name.map_or("NULL".into(), |name| quoted(&name)))
}

/// The better reading of a row, if there is one.
fn reread(
    row: &[Cell],
    program: Pubkey,
    decoder: &Decoder,
) -> Result<Option<(TransactionMetadata, Record)>, Cause> {
    fn parse<T: std::str::FromStr>(text: &str) -> Result<T, Cause> {
        text.parse().map_err(|_| Cause::Damaged(format!("a row holds {text:?} for a key or path")))
    }
    let [
        slot,
        signature,
        path,
        ordinal,
        index,
        time,
        fee_payer,
        failed,
        fit,
        data,
        via,
        duplicate,
        accounts,
        call_index,
    ] = row
    else {
        return Err(Cause::Damaged("a table of calls lacks some of its columns".into()));
    };
    let ordinal = ordinal.number().and_then(|it| it.try_into().ok());
    let (Some(slot), Some(ordinal), Cell::Bytes(data)) = (slot.number(), ordinal, data) else {
        let signature = signature.as_str();
        return Err(Cause::Damaged(format!(
            "a row of {signature} lacks its slot, ordinal or bytes"
        )));
    };
    let mut transaction = TransactionMetadata {
        slot,
        signature: parse(signature.as_str())?,
        index: index.number(),
        block_time: if let Cell::Integer(time) = *time { Some(time) } else { None },
        fee_payer: parse(fee_payer.as_str())?,
        ..TransactionMetadata::default()
    };
    if *failed == true.into() {
        // A row says only that it failed, so any error will do.
        transaction.meta.status = Err(TransactionError::SanitizeFailure);
    }
    let path = path.as_str().split('.').map(parse).collect::<Result<_, _>>()?;
    let origin = match via.as_str() {
        "" => Origin::Call,
        "cpi" => Origin::Cpi,
        _ => Origin::Log,
    };
    let accounts: Vec<&str> =
        if *accounts == Cell::Null { Vec::new() } else { serde_json::from_str(accounts.as_str())? };
    let accounts: Vec<_> = accounts.into_iter().map(parse).collect::<Result<_, _>>()?;

    // One best reading is no reason to replace another.
    let is_better = |record: &Record| {
        fit.as_str() == Row::UNDECODED
            || matches!(&record.content, Content::Decoded(new) if new.fit() == Fit::Exact)
    };
    let repaired =
        decoder.reread((program, slot), (path, ordinal), origin, data, &accounts).filter(is_better);
    Ok(repaired.map(|mut record| {
        record.is_duplicate = *duplicate == true.into();
        record.call_index = call_index.number().and_then(|index| index.try_into().ok());
        (transaction, record)
    }))
}
