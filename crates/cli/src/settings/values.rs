//! Reading a config's values. Each is a list of texts by now, whatever its type was in the file.
//!
//! No message quotes a value, since it may hold a key.

use std::{
    net::SocketAddr,
    num::{NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64},
    path::PathBuf,
    str::FromStr,
};

use carbon_idl::IdlSpec;
use carbon_store::Index;
use serde::{Deserialize, Deserializer, de::Error};

/// The type of a setting.
pub(crate) trait Value: FromStr {
    /// What one is, for the message about a text that is none.
    const EXPECTED: &str;
}

macro_rules! values {
    ($($type:ty => $expected:literal,)*) => {$(
        impl Value for $type {
            const EXPECTED: &str = $expected;
        }
    )*};
}

values! {
    bool => "true or false",
    u32 => "a whole number",
    u64 => "a slot number",
    NonZeroU8 => "1 to 255",
    NonZeroU16 => "1 to 65535",
    NonZeroU32 => "a whole number above 0",
    NonZeroU64 => "a whole number above 0",
    String => "a string",
    PathBuf => "a path or a URL",
    IdlSpec => "[ADDRESS=]FILE[@FIRST_SLOT]",
    SocketAddr => "an address like 127.0.0.1:9464",
    Index => "TABLE(COLUMN, ...)",
}

pub(crate) fn list<'de, D: Deserializer<'de>, T: Value>(from: D) -> Result<Vec<T>, D::Error> {
    let parse = |text: String| text.parse().map_err(|_| expected::<T, _>());
    Vec::deserialize(from)?.into_iter().map(parse).collect()
}

pub(crate) fn one<'de, D: Deserializer<'de>, T: Value>(from: D) -> Result<Option<T>, D::Error> {
    let [value] = list(from)?.try_into().map_err(|_| expected::<T, D::Error>())?;
    Ok(Some(value))
}

/// A list that its flag spells with commas.
pub(crate) fn joined<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(list::<D, String>(from)?.join(",")))
}

fn expected<T: Value, E: Error>() -> E {
    E::custom(format_args!("expected {}", T::EXPECTED))
}
