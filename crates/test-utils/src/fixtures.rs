//! Instructions, accounts and transaction metas from JSON files.

use std::{fs, path::Path};

use anyhow::Context;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use solana_account::Account;
use solana_instruction::{AccountMeta, Instruction};
use solana_pubkey::Pubkey;
use solana_transaction_status::UiTransactionStatusMeta;

/// An instruction as a fixture file spells it.
#[derive(Debug, Deserialize)]
pub struct TestInstruction {
    /// The program, in base58.
    #[serde(deserialize_with = "address")]
    pub program_id: Pubkey,
    /// Its accounts.
    pub accounts: Vec<TestAccountMeta>,
    /// Its data, in hex.
    #[serde(deserialize_with = "hex::deserialize")]
    pub data: Vec<u8>,
}

/// One account of a [`TestInstruction`].
#[derive(Debug, Deserialize)]
pub struct TestAccountMeta {
    /// Its address, in base58.
    #[serde(deserialize_with = "address")]
    pub pubkey: Pubkey,
    /// Whether it signed.
    pub is_signer: bool,
    /// Whether it may be written.
    pub is_writable: bool,
}

/// An account as a fixture file spells it.
#[derive(Debug, Deserialize)]
pub struct TestAccount {
    /// Its data, in base64.
    #[serde(deserialize_with = "base64")]
    pub data: Vec<u8>,
    /// Whether it holds a program.
    pub executable: bool,
    /// Its balance.
    pub lamports: u64,
    /// Its owner, in base58.
    #[serde(deserialize_with = "address")]
    pub owner: Pubkey,
    /// The epoch at which it next owes rent.
    pub rent_epoch: u64,
}

/// Reads a [`TestInstruction`].
pub fn read_instruction<P: AsRef<Path>>(path: P) -> anyhow::Result<Instruction> {
    read::<TestInstruction>(path.as_ref()).map(Into::into)
}

/// Reads a [`TestAccount`].
pub fn read_account<P: AsRef<Path>>(path: P) -> anyhow::Result<Account> {
    read::<TestAccount>(path.as_ref()).map(Into::into)
}

/// Reads the `meta` object of an RPC transaction.
pub fn read_transaction_meta<P: AsRef<Path>>(path: P) -> anyhow::Result<UiTransactionStatusMeta> {
    read(path.as_ref())
}

/// Base58 literals in tests.
pub mod base58_deserialize {
    /// The bytes of an instruction's base58 data.
    ///
    /// # Panics
    ///
    /// If `text` is not base58.
    pub fn ix_data(text: &str) -> Vec<u8> {
        carbon_core::base58::decode(text).expect("the test's literal is base58")
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| path.display().to_string())
}

fn address<'de, D: Deserializer<'de>>(json: D) -> Result<Pubkey, D::Error> {
    String::deserialize(json)?.parse().map_err(Error::custom)
}

fn base64<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    base64_simd::STANDARD.decode_to_vec(String::deserialize(json)?).map_err(Error::custom)
}

impl From<TestInstruction> for Instruction {
    fn from(TestInstruction { program_id, accounts, data }: TestInstruction) -> Self {
        Self { program_id, accounts: accounts.into_iter().map(Into::into).collect(), data }
    }
}

impl From<TestAccountMeta> for AccountMeta {
    fn from(TestAccountMeta { pubkey, is_signer, is_writable }: TestAccountMeta) -> Self {
        Self { pubkey, is_signer, is_writable }
    }
}

impl From<TestAccount> for Account {
    fn from(TestAccount { data, executable, lamports, owner, rent_epoch }: TestAccount) -> Self {
        Self { lamports, data, owner, executable, rent_epoch }
    }
}
