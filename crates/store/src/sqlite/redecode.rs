//! Reading stored bytes again, with better IDLs.

use carbon_core::transaction::TransactionMetadata;
use carbon_idl::{Content, Decoder, Fit, Origin, Record};
use rusqlite::{Connection, Row, TransactionBehavior::Immediate, params};
use solana_pubkey::Pubkey;

use super::{Session, quoted, rows};
use crate::{RecordWriter, Writer, error::Cause, record_tables::UNDECODED};

/// Each batch is one transaction, so a repair can be stopped at any point.
const BATCH_ROWS: usize = 5_000;

/// A row that is not exact.
struct Stored {
    id: i64,
    transaction: TransactionMetadata,
    failed: bool,
    repaired: Option<Record>,
}

/// Repairs what it can, and returns how many rows of the decoder's programs it read again.
pub(super) fn run(
    session: &mut Session,
    decoder: &Decoder,
    rows: &RecordWriter,
    writer: &Writer,
) -> Result<u64, Cause> {
    let mut examined = 0;
    for program in decoder.programs() {
        // The undecoded come last, so that no row is read twice.
        let mut tables = tables_of(&session.connection, program)?;
        tables.push((
            UNDECODED.into(),
            "program = ?3 AND (via NOT NULL OR raw_accounts NOT NULL)",
            "via, duplicate, raw_accounts",
        ));
        for (table, condition, tail) in tables {
            let select = format!(
                "SELECT rowid, slot, signature, path, ordinal, tx_index, block_time, fee_payer, failed,
                    fit, raw_data, {tail} FROM {} WHERE rowid > ?1 AND {condition} ORDER BY rowid LIMIT ?2",
                quoted(&table)
            );
            let mut after = i64::MIN;
            loop {
                let db = session.connection.transaction_with_behavior(Immediate)?;
                let batch: Vec<_> = (db.prepare_cached(&select)?)
                    .query_and_then(params![after, BATCH_ROWS, program.to_string()], |row| {
                        reread(row, *program, decoder)
                    })?
                    .collect::<Result<_, _>>()?;
                let Some(last) = batch.last() else { break };
                after = last.id;
                examined += batch.len() as u64;
                for stored in &batch {
                    let Some(record) = &stored.repaired else { continue };
                    db.prepare_cached(&format!("DELETE FROM {} WHERE rowid = ?", quoted(&table)))?
                        .execute([stored.id])?;
                    rows.stage_as(&stored.transaction, stored.failed, [record])
                        .map_err(|e| Cause::Damaged(e.cause_text()))?;
                }
                let staged = std::mem::take(&mut writer.staging().rows);
                let tally = rows::write(&db, &session.tables, &staged)?;
                db.commit()?;
                writer.staging().tally.absorb(tally);
            }
        }
    }
    Ok(examined)
}

/// Each table's name, the condition on its inexact rows, and its last three columns to select.
fn tables_of(
    db: &Connection,
    program: &Pubkey,
) -> Result<Vec<(String, &'static str, &'static str)>, Cause> {
    let mut listed = db.prepare(
        "SELECT name, EXISTS (SELECT 1 FROM carbon_columns WHERE table_name = tables.name AND identity = 'via')
         FROM carbon_tables AS tables WHERE program = ?",
    )?;
    let table = |row: &Row| {
        let tail = if row.get(1)? { "via, duplicate, NULL" } else { "NULL, 0, raw_accounts" };
        Ok((row.get(0)?, "fit <> 'exact' AND ?3 NOT NULL", tail))
    };
    Ok(listed.query_map([program.to_string()], table)?.collect::<Result<_, _>>()?)
}

fn reread(row: &Row, program: Pubkey, decoder: &Decoder) -> Result<Stored, Cause> {
    fn parse<T: std::str::FromStr>(text: &str) -> Result<T, Cause> {
        text.parse().map_err(|_| Cause::Damaged(format!("a row holds {text:?} for a key or path")))
    }
    let text = |column| row.get::<_, String>(column);
    let transaction = TransactionMetadata {
        slot: row.get(1)?,
        signature: parse(&text(2)?)?,
        index: row.get(5)?,
        block_time: row.get(6)?,
        fee_payer: parse(&text(7)?)?,
        ..TransactionMetadata::default()
    };
    let path = text(3)?.split('.').map(parse).collect::<Result<_, _>>()?;
    let origin = match row.get::<_, Option<String>>(11)?.as_deref() {
        None => Origin::Call,
        Some("cpi") => Origin::Cpi,
        Some(_) => Origin::Log,
    };
    let accounts: Vec<String> = row
        .get::<_, Option<String>>(13)?
        .map_or(Ok(Vec::new()), |json| serde_json::from_str(&json))?;
    let accounts: Vec<_> = accounts.iter().map(|key| parse(key)).collect::<Result<_, _>>()?;
    let data: Vec<u8> = row.get(10)?;

    // One best reading is no reason to replace another.
    let was_undecoded = text(9)? == "undecoded";
    let is_better = |record: &Record| {
        was_undecoded || matches!(&record.content, Content::Decoded(new) if new.fit() == Fit::Exact)
    };
    let mut repaired = decoder
        .reread((program, transaction.slot), (path, row.get(4)?), origin, &data, &accounts)
        .filter(is_better);
    if let Some(record) = &mut repaired {
        record.is_duplicate = row.get(12)?;
    }
    Ok(Stored { id: row.get(0)?, transaction, failed: row.get(8)?, repaired })
}
