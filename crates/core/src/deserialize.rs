//! The traits and string types that decoders are made of.

use std::{
    fmt::{self, Debug},
    io::{self, Read},
    ops::Deref,
};

use borsh::BorshDeserialize;
use serde::{Deserialize, Serialize};
use solana_instruction::AccountMeta;

/// A Borsh type that starts with a discriminator.
pub trait CarbonDeserialize
where
    Self: Sized + BorshDeserialize,
{
    /// The bytes that every value starts with.
    const DISCRIMINATOR: &'static [u8];

    /// Reads `data`, discriminator included. `None` if it holds something else.
    fn deserialize(data: &[u8]) -> Option<Self>;
}

/// The first `length` bytes and the rest, or `None` if `data` is shorter.
pub fn extract_discriminator(length: usize, data: &[u8]) -> Option<(&[u8], &[u8])> {
    data.split_at_checked(length)
}

/// Gives an instruction's accounts their names.
pub trait ArrangeAccounts {
    /// The named accounts.
    type ArrangedAccounts: Clone + Send + Sync + Debug;

    /// The named accounts, or `None` if there are too few.
    fn arrange_accounts(accounts: &[AccountMeta]) -> Option<Self::ArrangedAccounts>;
}

/// UTF-8 text after a little-endian `u32` length.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrefixString(pub String);

/// UTF-8 text after a little-endian `u64` length.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct U64PrefixString(pub String);

macro_rules! prefixed_string {
    ($name:ident, $length:ty) => {
        impl BorshDeserialize for $name {
            fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
                let length = <$length>::deserialize_reader(reader)?;
                read_text(reader, length.into()).map(Self)
            }
        }

        impl Deref for $name {
            type Target = String;

            fn deref(&self) -> &String {
                &self.0
            }
        }

        impl From<$name> for String {
            fn from(text: $name) -> Self {
                text.0
            }
        }

        impl Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Debug::fmt(&self.0, f)
            }
        }
    };
}

prefixed_string!(PrefixString, u32);
prefixed_string!(U64PrefixString, u64);

/// Grows with the bytes that are really there, so a false length allocates nothing.
fn read_text(reader: impl Read, length: u64) -> io::Result<String> {
    let text = io::read_to_string(reader.take(length))?;
    if text.len() as u64 == length { Ok(text) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
