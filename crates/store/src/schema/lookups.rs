//! The columns by which a transaction or an address is searched for, and their indexes.

use crate::schema::{catalog::TableInfo, indexes::Index};

const OF_TRANSFERS: [&str; 5] =
    ["source_owner", "destination_owner", "source", "destination", "mint"];
const OF_SWAPS: [&str; 5] = ["trader", "fee_payer", "pool", "input_mint", "output_mint"];

impl TableInfo {
    /// Whether each row is of a transaction.
    pub fn is_by_transaction(&self) -> bool {
        self.is_by_slot() && self.has_built_in("signature")
    }

    /// The columns in which an address is looked for. Only the tables of transfers and swaps have any.
    pub fn address_columns(&self) -> &'static [&'static str] {
        let columns: &[&str] = match self.name.as_str() {
            "solana_transfers" => &OF_TRANSFERS,
            "solana_swaps" => &OF_SWAPS,
            _ => &[],
        };
        if columns.iter().all(|column| self.has_built_in(column)) { columns } else { &[] }
    }

    /// The indexes that keep a search of it quick.
    pub(crate) fn lookups(&self) -> Vec<Index> {
        let by_address = self.address_columns().iter();
        let mut indexes =
            Vec::from_iter(by_address.map(|it| Index::new(&self.name, &[it, "slot"])));
        if self.is_by_transaction() {
            indexes.push(Index::new(&self.name, &["signature", "slot"]));
        }
        indexes
    }
}
