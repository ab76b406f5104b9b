//! The tables of accounts, and the row of each state.

use carbon_idl::{Decoder, model::Kind};
use carbon_table::{
    Column,
    ColumnType::{self, Bytes, Decimal, Integer, Text},
    Row, TableKind, TableSchema,
};
use solana_account::Account;
use solana_pubkey::Pubkey;

use super::layouts::{Family, Tables};

const UNDECODED_ACCOUNTS: &str = "carbon_undecoded_accounts";
const UNDECODED_POSITION: usize = 0;

/// Every table starts with these, and the first is its key.
const HEAD: [(&str, ColumnType); 5] = [
    ("pubkey", Text),
    ("slot", Integer),
    ("lamports", Decimal(20)),
    ("fit", Text),
    ("raw_data", Bytes),
];

/// The tables for the accounts that a [`Decoder`]'s programs own. They hold the latest state, so
/// they are no dataset.
#[derive(Debug)]
pub struct AccountTables {
    decoder: Decoder,
    tables: Tables,
}

impl AccountTables {
    /// One table for what no IDL reads, and one for each type of account.
    pub fn new(decoder: Decoder) -> Self {
        let mut tables = Tables::default();
        let columns = [&HEAD[..], &[("program", Text), ("reason", Text)]].concat();
        let columns = Column::all_built_in(&columns);
        let name = UNDECODED_ACCOUNTS;
        tables.schemas.push(TableSchema::of_columns(name, name, columns, 1));
        for family in Family::all(&decoder, |kind| kind == Kind::Account) {
            tables.add(family, &HEAD, 1);
        }
        tables.schemas.iter_mut().for_each(|schema| schema.kind = TableKind::State);
        Self { decoder, tables }
    }

    /// The decoder.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// The tables.
    pub fn schemas(&self) -> &[TableSchema] {
        &self.tables.schemas
    }

    /// The row of `account`, after the position of its table. `None` if it is another program's.
    pub fn row(&self, pubkey: Pubkey, slot: u64, account: &Account) -> Option<(usize, Row)> {
        let reading = self.decoder.account(&account.owner, slot, &account.data)?;
        let fit = reading.as_ref().map_or(Row::UNDECODED, |decoded| decoded.fit().as_str());
        let raw = (fit != Row::EXACT).then(|| account.data.clone());
        let mut cells =
            vec![pubkey.into(), slot.into(), account.lamports.into(), fit.into(), raw.into()];
        let table = match reading {
            Ok(decoded) => {
                let placement = self.tables.placements.get(&decoded.layout.id)?;
                placement.fill(&decoded, &mut cells);
                placement.table
            }
            Err(undecoded) => {
                carbon_core::call::count_undecoded(&account.owner, undecoded.reason.as_str());
                cells.extend([account.owner.into(), undecoded.reason.as_str().into()]);
                UNDECODED_POSITION
            }
        };
        Some((table, Row::new(slot, fit, cells)))
    }
}
