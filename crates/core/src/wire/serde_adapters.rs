//! How a decoder's `serde` and `base58` features write long arrays and addresses.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use serde_with::{As, Same};
use serde_with::{DeserializeAs, DisplayFromStr, SerializeAs};
use solana_instruction::AccountMeta;
use solana_pubkey::Pubkey;

/// An address as base58 text.
pub type Base58 = DisplayFromStr;

/// An `AccountMeta` with its address as base58 text.
#[derive(Serialize, Deserialize)]
#[serde(remote = "AccountMeta")]
pub struct Base58Meta {
    #[serde(with = "As::<Base58>")]
    pubkey: Pubkey,
    is_signer: bool,
    is_writable: bool,
}

impl SerializeAs<AccountMeta> for Base58Meta {
    fn serialize_as<S: Serializer>(meta: &AccountMeta, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(meta, out)
    }
}

impl<'de> DeserializeAs<'de, AccountMeta> for Base58Meta {
    fn deserialize_as<D: Deserializer<'de>>(from: D) -> Result<AccountMeta, D::Error> {
        Self::deserialize(from)
    }
}
