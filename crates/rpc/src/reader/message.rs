//! The signed half of a transaction, in any encoding.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use solana_hash::Hash;
use solana_message::{
    MessageHeader, VersionedMessage,
    compiled_instruction::CompiledInstruction,
    legacy,
    v0::{self, MessageAddressTableLookup},
    v1,
};
use solana_pubkey::Pubkey;
use solana_transaction::versioned::VersionedTransaction;

use super::{
    error::{Fault, parse},
    list::List,
    text::{Base58, Base64, FromText, Parsed, unwrap_all},
};

/// A transaction read far enough to know its keys.
pub(super) enum Outlined<'a> {
    Binary(VersionedTransaction),
    Json { signatures: &'a RawValue, keys: Vec<Pubkey>, message: MessageJson<'a> },
}

#[derive(Deserialize)]
struct Blob<'a>(#[serde(borrow)] Cow<'a, str>, Encoding);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Base58,
    Base64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a transaction")]
struct TransactionJson<'a> {
    #[serde(borrow)]
    signatures: &'a RawValue,
    message: MessageJson<'a>,
    /// Only transactionDetails "accounts" has these here, and reading them says so.
    #[serde(rename = "accountKeys")]
    _account_keys: Option<Vec<Parsed<Pubkey>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a message")]
pub(super) struct MessageJson<'a> {
    header: MessageHeader,
    account_keys: Vec<Parsed<Pubkey>>,
    recent_blockhash: Parsed<Hash>,
    #[serde(borrow)]
    instructions: &'a RawValue,
    address_table_lookups: Option<Vec<LookupJson>>,
    transaction_config: Option<ConfigJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LookupJson {
    account_key: Parsed<Pubkey>,
    writable_indexes: Vec<u8>,
    readonly_indexes: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConfigJson {
    priority_fee: Option<u64>,
    compute_unit_limit: Option<u32>,
    loaded_accounts_data_size_limit: Option<u32>,
    heap_size: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an instruction")]
pub(super) struct InstructionJson {
    program_id_index: u8,
    accounts: List<u8>,
    data: Parsed<Base58>,
    pub(super) stack_height: Option<u32>,
}

impl From<InstructionJson> for CompiledInstruction {
    fn from(json: InstructionJson) -> Self {
        Self {
            program_id_index: json.program_id_index,
            accounts: json.accounts.0,
            data: json.data.0.0,
        }
    }
}

impl<'a> Outlined<'a> {
    pub(super) fn read(json: &'a [u8]) -> Result<Self, Fault<'a>> {
        let bytes = match json.first() {
            _ if let Some(bytes) = as_nodes_write_it(json) => Some(bytes),
            Some(b'[') => match parse(json)? {
                Blob(text, Encoding::Base64) => Base64::from_text(&text).map(|bytes| bytes.0),
                Blob(text, Encoding::Base58) => Base58::from_text(&text).map(|bytes| bytes.0),
            },
            Some(b'"') => Some(parse::<Parsed<Base58>>(json)?.0.0),
            _ => {
                let TransactionJson { signatures, mut message, .. } = parse(json)?;
                let keys = unwrap_all(std::mem::take(&mut message.account_keys));
                return Ok(Self::Json { signatures, keys, message });
            }
        };
        let bytes =
            bytes.ok_or_else(|| Fault::new(json, "this is not in the encoding it names"))?;
        wincode::deserialize(&bytes).map(Self::Binary).map_err(|error| {
            Fault::new(json, format!("these bytes are not a transaction: {error}"))
        })
    }

    pub(super) fn static_keys(&self) -> &[Pubkey] {
        match self {
            Self::Binary(transaction) => transaction.message.static_account_keys(),
            Self::Json { keys, .. } => keys,
        }
    }

    /// How many keys it takes from lookup tables.
    pub(super) fn looked_up(&self) -> usize {
        match self {
            Self::Binary(transaction) => (transaction.message.address_table_lookups().into_iter())
                .flatten()
                .map(|table| table.writable_indexes.len() + table.readonly_indexes.len())
                .sum(),
            Self::Json { message, .. } => (message.address_table_lookups.iter().flatten())
                .map(|table| table.writable_indexes.len() + table.readonly_indexes.len())
                .sum(),
        }
    }

    pub(super) fn finish(self) -> Result<VersionedTransaction, Fault<'a>> {
        match self {
            Self::Binary(transaction) => Ok(transaction),
            Self::Json { signatures, keys, message } => Ok(VersionedTransaction {
                signatures: unwrap_all(parse(signatures.get().as_bytes())?),
                message: message.finish(keys)?,
            }),
        }
    }
}

/// The bytes of `["…","base64"]`, which needs no JSON parser unless it has spaces or escapes.
fn as_nodes_write_it(json: &[u8]) -> Option<Vec<u8>> {
    let text = json.strip_prefix(br#"[""#)?.strip_suffix(br#"","base64"]"#)?;
    base64_simd::STANDARD.decode_to_vec(text).ok()
}

impl<'a> MessageJson<'a> {
    fn finish(self, account_keys: Vec<Pubkey>) -> Result<VersionedMessage, Fault<'a>> {
        let (header, recent_blockhash) = (self.header, self.recent_blockhash.0);
        let instructions: Vec<InstructionJson> = parse(self.instructions.get().as_bytes())?;
        let instructions = instructions.into_iter().map(Into::into).collect();
        Ok(match (self.transaction_config, self.address_table_lookups) {
            (Some(config), _) => VersionedMessage::V1(v1::Message {
                header,
                config: v1::TransactionConfig {
                    priority_fee: config.priority_fee,
                    compute_unit_limit: config.compute_unit_limit,
                    loaded_accounts_data_size_limit: config.loaded_accounts_data_size_limit,
                    heap_size: config.heap_size,
                },
                lifetime_specifier: recent_blockhash,
                account_keys,
                instructions,
            }),
            (None, Some(lookups)) => VersionedMessage::V0(v0::Message {
                header,
                account_keys,
                recent_blockhash,
                instructions,
                address_table_lookups: lookups.into_iter().map(LookupJson::finish).collect(),
            }),
            (None, None) => VersionedMessage::Legacy(legacy::Message {
                header,
                account_keys,
                recent_blockhash,
                instructions,
            }),
        })
    }
}

impl LookupJson {
    fn finish(self) -> MessageAddressTableLookup {
        let Self { account_key: Parsed(account_key), writable_indexes, readonly_indexes } = self;
        MessageAddressTableLookup { account_key, writable_indexes, readonly_indexes }
    }
}
