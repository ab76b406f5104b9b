//! A value decoded at run time, and its JSON form.

use base64_simd::STANDARD as BASE64;
use ethnum::{I256, U256};
use serde::{Serialize, Serializer};
use solana_pubkey::Pubkey;

use crate::model::Name;

/// A value of any [`Type`](crate::model::Type).
///
/// It serializes so that no JSON reader loses anything: integers of 64 bits and more as decimal
/// strings, addresses in base58, bytes in base64, `NaN` and infinities as strings, and an enum as
/// `{"Variant": fields}`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An absent option, or a field that short data lacks.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of up to 32 bits.
    Int(i64),
    /// A `u64` or `u128`.
    Unsigned(u128),
    /// An `i64` or `i128`.
    Signed(i128),
    /// A `u256`.
    U256(Box<U256>),
    /// An `i256`.
    I256(Box<I256>),
    /// An `f32` or `f64`.
    Float(f64),
    /// An address.
    Pubkey(Pubkey),
    /// Text, which may hold any character.
    Text(String),
    /// Opaque bytes.
    Bytes(Vec<u8>),
    /// A list or tuple.
    List(Vec<Value>),
    /// Named fields, in order.
    Struct(Vec<(Name, Value)>),
    /// An enum's variant and its fields.
    Variant(Name, Box<Value>),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_none(),
            Self::Bool(flag) => flag.serialize(out),
            Self::Int(number) => number.serialize(out),
            Self::Unsigned(number) => out.collect_str(number),
            Self::Signed(number) => out.collect_str(number),
            Self::U256(number) => out.collect_str(number),
            Self::I256(number) => out.collect_str(number),
            Self::Float(number) if number.is_finite() => number.serialize(out),
            Self::Float(number) => out.collect_str(number),
            Self::Pubkey(key) => out.collect_str(key),
            Self::Text(text) => text.serialize(out),
            Self::Bytes(bytes) => BASE64.encode_to_string(bytes).serialize(out),
            Self::List(items) => items.serialize(out),
            Self::Struct(fields) => out.collect_map(fields.iter().map(|(name, v)| (&**name, v))),
            Self::Variant(name, fields) => out.collect_map([(&**name, fields)]),
        }
    }
}
