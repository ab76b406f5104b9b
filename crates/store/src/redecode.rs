//! Reading stored bytes again, with better IDLs.

use carbon_core::transaction::TransactionMetadata;
use carbon_idl::{Content, Decoder, Fit, Origin, Record};
use solana_pubkey::Pubkey;

use crate::{
    Cell, RecordWriter, Writer,
    db::{self, Db, quoted},
    error::Cause,
    record_tables::UNDECODED,
    rows,
    session::Session,
};

/// Each batch is one transaction, so a repair can be stopped at any point.
const BATCH_ROWS: usize = 5_000;
const KEY: &str = "slot, signature, path, ordinal";

/// Repairs what it can, and returns how many rows of the decoder's programs it read again.
pub(crate) fn run(
    session: &mut Session,
    decoder: &Decoder,
    records: &RecordWriter,
    writer: &Writer,
) -> Result<u64, Cause> {
    let mut examined = 0;
    for &program in decoder.programs() {
        // The undecoded come last, so that no row is read twice.
        let mut tables = db::read(&mut *session.db, |db| tables_of(db, program))?;
        tables.push((
            UNDECODED.into(),
            "program = $5 AND (via IS NOT NULL OR raw_accounts IS NOT NULL)",
            "via, duplicate, raw_accounts",
        ));
        for (table, condition, tail) in tables {
            let select = format!(
                "SELECT {KEY}, tx_index, block_time, fee_payer, failed, fit, raw_data, {tail} FROM {}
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
                    for row in &batch {
                        let Some((transaction, record)) = reread(row, program, decoder)? else {
                            continue;
                        };
                        db.execute(&delete, &row[..4])?;
                        let staged =
                            records.stage_as(&transaction, row[7] == true.into(), [&record]);
                        staged.map_err(|error| Cause::Damaged(error.cause_text()))?;
                    }
                    let staged = std::mem::take(&mut writer.staging().rows);
                    Ok((batch, rows::write(db, &session.tables, &staged)?))
                })?;
                writer.staging().tally.absorb(tally);
                let Some(last) = batch.last() else { break };
                after[..4].clone_from_slice(&last[..4]);
                examined += batch.len() as u64;
            }
        }
    }
    Ok(examined)
}

/// Each table's name, the condition on its inexact rows, and its last three columns to select.
fn tables_of(
    db: &mut dyn Db,
    program: Pubkey,
) -> Result<Vec<(String, &'static str, &'static str)>, Cause> {
    let listed = "SELECT name, EXISTS (SELECT 1 FROM carbon_columns WHERE table_name = ours.name AND identity = 'via')
        FROM carbon_tables AS ours WHERE program = $1 AND key_length = 4";
    let table = |row: &Vec<Cell>| {
        let tail =
            if row[1] == true.into() { "via, duplicate, NULL" } else { "NULL, 0, raw_accounts" };
        (row[0].as_str().to_owned(), "fit <> 'exact'", tail)
    };
    Ok(db.query(listed, &[program.into()])?.iter().map(table).collect())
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
    let (Some(slot), Some(ordinal), Cell::Bytes(data)) =
        (row[0].number(), row[3].number().and_then(|it| it.try_into().ok()), &row[9])
    else {
        return Err(Cause::Damaged(format!(
            "a row of {} lacks its slot, ordinal or bytes",
            row[1].as_str()
        )));
    };
    let transaction = TransactionMetadata {
        slot,
        signature: parse(row[1].as_str())?,
        index: row[4].number(),
        block_time: if let Cell::Integer(time) = row[5] { Some(time) } else { None },
        fee_payer: parse(row[6].as_str())?,
        ..TransactionMetadata::default()
    };
    let path = row[2].as_str().split('.').map(parse).collect::<Result<_, _>>()?;
    let origin = match row[10].as_str() {
        "" => Origin::Call,
        "cpi" => Origin::Cpi,
        _ => Origin::Log,
    };
    let accounts: Vec<&str> =
        if row[12] == Cell::Null { Vec::new() } else { serde_json::from_str(row[12].as_str())? };
    let accounts: Vec<_> = accounts.into_iter().map(parse).collect::<Result<_, _>>()?;

    // One best reading is no reason to replace another.
    let is_better = |record: &Record| {
        row[8].as_str() == "undecoded"
            || matches!(&record.content, Content::Decoded(new) if new.fit() == Fit::Exact)
    };
    let repaired =
        decoder.reread((program, slot), (path, ordinal), origin, data, &accounts).filter(is_better);
    Ok(repaired.map(|mut record| {
        record.is_duplicate = row[11] == true.into();
        (transaction, record)
    }))
}
