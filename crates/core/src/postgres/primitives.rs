//! Addresses and unsigned integers as PostgreSQL's types.
//!
//! Reading a column that does not fit its type is an error. A `From` cannot fail, so it logs a
//! warning and gives zero.

use std::{fmt::Display, ops::Deref};

use bigdecimal::{BigDecimal, ToPrimitive};
use serde::{Deserialize, Serialize};
use sqlx::{
    Decode, Encode, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef},
    types::Decimal,
};

use crate::error::Error;

/// Makes `$name`, a wrapper of `$field`, a column of the SQL type that `$stored` has.
macro_rules! column {
    ($name:ident($field:ty) as $stored:ty) => {
        impl Deref for $name {
            type Target = $field;

            fn deref(&self) -> &$field {
                &self.0
            }
        }

        impl From<$field> for $name {
            fn from(value: $field) -> Self {
                Self(value)
            }
        }

        impl Type<Postgres> for $name {
            fn type_info() -> PgTypeInfo {
                <$stored as Type<Postgres>>::type_info()
            }
        }

        impl PgHasArrayType for $name {
            fn array_type_info() -> PgTypeInfo {
                <$stored as PgHasArrayType>::array_type_info()
            }
        }
    };
}

/// An address, as `BYTEA`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pubkey(pub solana_pubkey::Pubkey);

column!(Pubkey(solana_pubkey::Pubkey) as Vec<u8>);

impl From<&[u8]> for Pubkey {
    fn from(bytes: &[u8]) -> Self {
        let address = solana_pubkey::Pubkey::try_from(bytes).ok();
        Self(or_zero(address, format_args!("a value of {} bytes", bytes.len()), "an address"))
    }
}

impl From<Vec<u8>> for Pubkey {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

impl Encode<'_, Postgres> for Pubkey {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        <[u8; 32] as Encode<Postgres>>::encode(self.0.to_bytes(), buffer)
    }
}

impl Decode<'_, Postgres> for Pubkey {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(<[u8; 32] as Decode<Postgres>>::decode(value)?.into()))
    }
}

/// Declares an unsigned integer that is stored as the next wider signed one.
macro_rules! widened {
    ($(#[$doc:meta])* $name:ident($signed:ty) of $unsigned:ty) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $signed);

        column!($name($signed) as $signed);

        impl From<$unsigned> for $name {
            fn from(value: $unsigned) -> Self {
                Self(value.into())
            }
        }

        impl From<&$signed> for $name {
            fn from(value: &$signed) -> Self {
                Self(*value)
            }
        }

        impl TryFrom<$name> for $unsigned {
            type Error = Error;

            fn try_from($name(value): $name) -> Result<Self, Error> {
                let misfit = |_| Error::Custom(does_not_fit(value, stringify!($unsigned)));
                value.try_into().map_err(misfit)
            }
        }

        impl Encode<'_, Postgres> for $name {
            fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
                <$signed as Encode<Postgres>>::encode(self.0, buffer)
            }
        }

        impl Decode<'_, Postgres> for $name {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                <$signed as Decode<Postgres>>::decode(value).map(Self)
            }
        }
    };
}

widened! {
    /// A `u8`, as `INT2`.
    U8(i16) of u8
}
widened! {
    /// A `u16`, as `INT4`.
    U16(i32) of u16
}
widened! {
    /// A `u32`, as `INT8`.
    U32(i64) of u32
}

/// Declares an integer that is stored as `NUMERIC`, with every digit.
macro_rules! numeric {
    ($(#[$doc:meta])* $name:ident($integer:ty), read by $to_integer:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $integer);

        column!($name($integer) as BigDecimal);

        impl Encode<'_, Postgres> for $name {
            fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
                <BigDecimal as Encode<Postgres>>::encode(self.0.into(), buffer)
            }
        }

        impl Decode<'_, Postgres> for $name {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                let number = <BigDecimal as Decode<Postgres>>::decode(value)?;
                match number.$to_integer().filter(|_| number.is_integer()) {
                    Some(integer) => Ok(Self(integer)),
                    None => Err(does_not_fit(number, stringify!($integer)).into()),
                }
            }
        }
    };
}

numeric! {
    /// A `u64`, as `NUMERIC`.
    U64(u64), read by to_u64
}
numeric! {
    /// A `u128`, as `NUMERIC`.
    U128(u128), read by to_u128
}
numeric! {
    /// An `i128`, as `NUMERIC`.
    I128(i128), read by to_i128
}

/// Converts an unsigned `NUMERIC` to its integer, and to and from a [`Decimal`].
macro_rules! conversions {
    ($name:ident($integer:ty), read by $to_integer:ident) => {
        impl From<&Decimal> for $name {
            fn from(number: &Decimal) -> Self {
                Self(or_zero(number.$to_integer(), number, stringify!($integer)))
            }
        }

        impl From<Decimal> for $name {
            fn from(number: Decimal) -> Self {
                Self::from(&number)
            }
        }

        impl From<$name> for Decimal {
            fn from($name(integer): $name) -> Self {
                or_zero(decimal_of(integer.into()), integer, "a Decimal")
            }
        }

        /// It never fails.
        impl TryFrom<$name> for $integer {
            type Error = Error;

            fn try_from($name(integer): $name) -> Result<Self, Error> {
                Ok(integer)
            }
        }
    };
}

conversions!(U64(u64), read by to_u64);
conversions!(U128(u128), read by to_u128);

/// A `Decimal` has 96 bits.
fn decimal_of(integer: u128) -> Option<Decimal> {
    Decimal::try_from_i128_with_scale(integer.try_into().ok()?, 0).ok()
}

fn does_not_fit(value: impl Display, type_name: &str) -> String {
    format!("{value} does not fit {type_name}")
}

fn or_zero<T: Default>(converted: Option<T>, value: impl Display, type_name: &str) -> T {
    converted.unwrap_or_else(|| {
        log::warn!("{}, and is taken as zero", does_not_fit(value, type_name));
        T::default()
    })
}
