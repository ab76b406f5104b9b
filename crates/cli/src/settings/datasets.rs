//! The settings of the datasets that need no IDL.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, ensure};
use carbon_datasets::{Balances, Blocks, Swaps, Transactions, Transfers, read_addresses};
use carbon_idl::Decoder;
use carbon_indexer::Indexer;
use carbon_table::Selection;
use solana_pubkey::Pubkey;

use crate::settings::{idls::Idls, values};

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "With no IDL")]
pub(crate) struct Datasets {
    /// A table that needs no IDL. May be repeated [default with --wallet or --mint: all but blocks]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[serde(deserialize_with = "values::list")]
    pub(crate) dataset: Vec<Name>,
    /// Fill those tables from every transaction, and not only from those that call the named programs
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) all_transactions: Option<bool>,
    /// Keep only this wallet's rows, or those of the wallets in a list or CSV. May be repeated
    #[arg(long, value_name = "ADDRESS|FILE")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) wallet: Vec<PathBuf>,
    /// Keep only this mint's rows, or those of the mints in a list or CSV. May be repeated
    #[arg(long, value_name = "ADDRESS|FILE")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) mint: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Name {
    Blocks,
    Transactions,
    Balances,
    Transfers,
    Swaps,
}

/// The datasets that the settings name, with their lists read.
pub(crate) struct Chosen {
    names: BTreeSet<Name>,
    selection: Selection,
}

impl Datasets {
    /// Whether they ask for any table.
    pub(crate) fn are_given(&self) -> bool {
        !(self.dataset.is_empty() && self.wallet.is_empty() && self.mint.is_empty())
    }

    /// Whether only the transactions that call the programs of `idls` are wanted.
    pub(crate) fn follow_programs(&self, idls: &Idls) -> bool {
        idls.are_given() && !idls.are_all() && self.all_transactions != Some(true)
    }

    /// `decoder` has the programs that `idls` name.
    pub(crate) fn choose(&self, idls: &Idls, decoder: &Decoder) -> anyhow::Result<Chosen> {
        let has_programs = decoder.programs().next().is_some();
        let mut names = BTreeSet::from_iter(self.dataset.iter().copied());
        if names.is_empty() && !has_programs {
            names.extend([Name::Transactions, Name::Balances, Name::Transfers, Name::Swaps]);
        }
        ensure!(
            can_be_narrowed(&names) || (self.wallet.is_empty() && self.mint.is_empty()),
            "--wallet and --mint narrow only transactions, balances, transfers and swaps; name one with --dataset"
        );

        let mut selection = Selection::default();
        if self.follow_programs(idls) {
            selection = selection.with_programs(decoder.programs().copied());
        }
        if !self.wallet.is_empty() {
            selection = selection.with_wallets(addresses("--wallet", &self.wallet)?);
        }
        if !self.mint.is_empty() {
            selection = selection.with_mints(addresses("--mint", &self.mint)?);
        }
        Ok(Chosen { names, selection })
    }
}

impl Chosen {
    pub(crate) fn add_to(&self, mut indexer: Indexer) -> Indexer {
        for name in &self.names {
            let selection = self.selection.clone();
            indexer = match name {
                Name::Blocks => indexer.dataset(Blocks::all()),
                Name::Transactions => indexer.dataset(Transactions::selected(selection)),
                Name::Balances => indexer.dataset(Balances::selected(selection)),
                Name::Transfers => indexer.dataset(Transfers::selected(selection)),
                Name::Swaps => indexer.dataset(Swaps::selected(selection)),
            };
        }
        indexer
    }

    /// Whether programs, wallets or mints would narrow any of them.
    pub(crate) fn can_be_narrowed(&self) -> bool {
        can_be_narrowed(&self.names)
    }

    /// What of them decides the rows, if there are any.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        let Self { names, selection } = self;
        (!names.is_empty()).then(|| format!("datasets {names:?} of {}", selection.id().as_str()))
    }
}

fn can_be_narrowed(names: &BTreeSet<Name>) -> bool {
    names.iter().any(|&name| name != Name::Blocks)
}

/// The address that a value of `--wallet` or `--mint` is, unless it names a file.
pub(crate) fn as_address(value: &Path) -> Option<Pubkey> {
    value.to_str()?.trim().parse().ok()
}

fn addresses(flag: &str, values: &[PathBuf]) -> anyhow::Result<Vec<Pubkey>> {
    let mut all = Vec::new();
    for (value, number) in values.iter().zip(1..) {
        if let Some(address) = as_address(value) {
            all.push(address);
            continue;
        }
        // It is not quoted, since it may be a secret key.
        ensure!(
            value.exists(),
            "{flag}: value {number} is neither an address nor a file that exists"
        );
        all.extend(read_addresses(value).with_context(|| value.display().to_string())?);
    }
    Ok(all)
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(text, true)
    }
}

impl values::Value for Name {
    const EXPECTED: &str = "blocks, transactions, balances, transfers or swaps";
}
