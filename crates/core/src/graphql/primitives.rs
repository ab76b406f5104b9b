//! Scalars for what GraphQL lacks. Integers go in and out as strings, so that none loses a digit.

use std::{
    fmt::{self, Display},
    ops::Deref,
    str::FromStr,
};

use juniper::{GraphQLScalar, InputValue, ScalarValue, Value};
use serde::{Deserialize, Serialize};

/// Declares a scalar that is written and read as its field's text.
macro_rules! text_scalar {
    ($(#[$attribute:meta])* $name:ident($field:ty)) => {
        $(#[$attribute])*
        #[derive(GraphQLScalar, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[graphql(parse_token(String))]
        pub struct $name(pub $field);

        impl $name {
            fn to_output<S: ScalarValue>(&self) -> Value<S> {
                Value::scalar(self.0.to_string())
            }

            fn from_input<S: ScalarValue>(input: &InputValue<S>) -> Result<Self, String> {
                parse(input).map(Self)
            }
        }
    };
}

text_scalar! {
    /// An address, in base58.
    Pubkey(solana_pubkey::Pubkey)
}
text_scalar! {
    /// A signed 64-bit integer, as a string.
    I64(i64)
}
text_scalar! {
    /// A signed 128-bit integer, as a string.
    I128(i128)
}
text_scalar! {
    /// An unsigned 8-bit integer, as a string.
    U8(u8)
}
text_scalar! {
    /// An unsigned 32-bit integer, as a string.
    U32(u32)
}
text_scalar! {
    /// An unsigned 64-bit integer, as a string.
    U64(u64)
}
text_scalar! {
    /// An unsigned 128-bit integer, as a string.
    U128(u128)
}

impl Pubkey {
    /// Reads base58.
    ///
    /// # Errors
    ///
    /// Fails if `text` is no address.
    pub fn new(text: impl Into<String>) -> Result<Self, String> {
        parse_text(&text.into()).map(Self)
    }
}

impl Deref for Pubkey {
    type Target = solana_pubkey::Pubkey;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Display for Pubkey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Any JSON. It goes in as a string and out as a tree, with integers beyond 32 bits as strings.
#[derive(GraphQLScalar, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[graphql(parse_token(String))]
pub struct Json(pub serde_json::Value);

impl Json {
    fn to_output<S: ScalarValue>(&self) -> Value<S> {
        tree_of(&self.0)
    }

    fn from_input<S: ScalarValue>(input: &InputValue<S>) -> Result<Self, String> {
        parse(input).map(Self)
    }
}

fn tree_of<S: ScalarValue>(json: &serde_json::Value) -> Value<S> {
    use serde_json::Value::{Array, Bool, Null, Number, Object, String};
    match json {
        Null => Value::null(),
        Bool(flag) => Value::scalar(*flag),
        Number(number) => number_of(number),
        String(text) => Value::scalar(text.clone()),
        Array(items) => Value::list(items.iter().map(tree_of).collect()),
        Object(fields) => {
            Value::object(fields.iter().map(|(name, it)| (name.as_str(), tree_of(it))).collect())
        }
    }
}

fn number_of<S: ScalarValue>(number: &serde_json::Number) -> Value<S> {
    if let Some(small) = number.as_i64().and_then(|it| i32::try_from(it).ok()) {
        return Value::scalar(small);
    }
    match number.as_f64() {
        Some(float) if number.is_f64() => Value::scalar(float),
        _ => Value::scalar(number.to_string()),
    }
}

fn parse<T: FromStr<Err: Display>, S: ScalarValue>(input: &InputValue<S>) -> Result<T, String> {
    parse_text(input.as_string_value().ok_or_else(|| format!("{input} is not a string"))?)
}

fn parse_text<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("cannot read {text:?}: {error}"))
}
