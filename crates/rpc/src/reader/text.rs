//! JSON strings that are decoded where they lie, with no `String` in between.

use std::{fmt, marker::PhantomData};

use carbon_core::base58;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Unexpected, Visitor},
};
use solana_hash::Hash;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

/// A value that JSON-RPC spells as text.
pub(crate) trait FromText: Sized {
    const EXPECTED: &'static str;
    /// What it means to find an object instead, if that is a known mistake.
    const IF_OBJECT: Option<&'static str> = None;

    fn from_text(text: &str) -> Option<Self>;
}

#[derive(Debug)]
pub(crate) struct Parsed<T>(pub(crate) T);

pub(super) fn unwrap_all<T>(values: Vec<Parsed<T>>) -> Vec<T> {
    values.into_iter().map(|value| value.0).collect()
}

impl FromText for Pubkey {
    const EXPECTED: &'static str = "a base58 address";
    const IF_OBJECT: Option<&'static str> = Some(
        "the jsonParsed encoding (like transactionDetails \"accounts\") lacks the raw instruction \
         bytes; fetch it again with encoding \"base64\"",
    );

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl FromText for Hash {
    const EXPECTED: &'static str = "a base58 hash";

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl FromText for Signature {
    const EXPECTED: &'static str = "a base58 signature";

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

pub(super) struct Base58(pub(super) Vec<u8>);

impl FromText for Base58 {
    const EXPECTED: &'static str = "base58 data of at most 65,536 digits";

    fn from_text(text: &str) -> Option<Self> {
        base58::decode(text).map(Self)
    }
}

pub(crate) struct Base64(pub(crate) Vec<u8>);

impl FromText for Base64 {
    const EXPECTED: &'static str = "base64 data";

    fn from_text(text: &str) -> Option<Self> {
        base64_simd::STANDARD.decode_to_vec(text).ok().map(Self)
    }
}

impl<'de, T: FromText> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(TextVisitor(PhantomData)).map(Self)
    }
}

struct TextVisitor<T>(PhantomData<T>);

impl<'de, T: FromText> Visitor<'de> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text).ok_or_else(|| {
            E::invalid_value(Unexpected::Str(&text[..text.floor_char_boundary(90)]), &self)
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<T, A::Error> {
        Err(T::IF_OBJECT.map_or_else(|| Error::invalid_type(Unexpected::Map, &self), Error::custom))
    }
}
