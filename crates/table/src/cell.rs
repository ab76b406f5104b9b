//! The values of rows, and their types.

use serde::{Deserialize, Serialize};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    /// True or false.
    Bool,
    /// Whatever fits an `i64`.
    Integer,
    /// An integer of up to this many digits: 20 for a `u64`.
    Decimal(usize),
    /// An `f64`.
    Float,
    /// Text.
    Text,
    /// Bytes.
    Bytes,
    /// JSON, given as text.
    Json,
}

impl ColumnType {
    /// Its name in a catalog of columns. Databases hold these, so they never change.
    pub fn label(self) -> String {
        match self {
            Self::Bool => "bool",
            Self::Integer => "integer",
            Self::Decimal(digits) => return format!("decimal{digits}"),
            Self::Float => "float",
            Self::Text => "text",
            Self::Bytes => "bytes",
            Self::Json => "json",
        }
        .into()
    }

    /// The type that has this [`label`](Self::label).
    pub fn from_label(label: &str) -> Option<Self> {
        if let Some(digits) = label.strip_prefix("decimal") {
            return digits.parse().ok().map(Self::Decimal);
        }
        let others = [Self::Bool, Self::Integer, Self::Float, Self::Text, Self::Bytes, Self::Json];
        others.into_iter().find(|it| it.label() == label)
    }

    /// Whether a column of this type can hold `cell`.
    pub fn accepts(self, cell: &Cell) -> bool {
        match cell {
            Cell::Null => true,
            Cell::Integer(_) => matches!(self, Self::Bool | Self::Integer | Self::Decimal(_)),
            Cell::Decimal(_) => matches!(self, Self::Decimal(_)),
            Cell::Float(_) => self == Self::Float,
            Cell::Text(_) => matches!(self, Self::Text | Self::Json),
            Cell::Bytes(_) => self == Self::Bytes,
        }
    }
}

/// One value of a row or of a statement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    /// No value.
    Null,
    /// An integer, or a boolean as 0 or 1.
    Integer(i64),
    /// An integer that does not fit an `i64`, in decimal.
    Decimal(String),
    /// A float.
    Float(#[serde(with = "as_text")] f64),
    /// Text, or JSON.
    Text(String),
    /// Bytes.
    Bytes(#[serde(with = "hex")] Vec<u8>),
}

/// JSON has no NaN.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(number: &f64, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
        String::deserialize(from)?.parse().map_err(Error::custom)
    }
}

macro_rules! cells_from {
    ($($make:expr => $($type:ty),*;)*) => {$($(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*)*};
}

cells_from! {
    Cell::integer => bool, u8, u16, u32, u64, u128, i8, i16, i32, i64, i128;
    Cell::text => &str, &String, String, solana_pubkey::Pubkey;
    Cell::Float => f64;
    Cell::Bytes => Vec<u8>;
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Cell {
    /// An integer of any width.
    pub fn integer<N: Copy + ToString + TryInto<i64>>(number: N) -> Self {
        number.try_into().map_or_else(|_| Self::Decimal(number.to_string()), Self::Integer)
    }

    /// Anything that can be written as text, such as a signature.
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    /// The integer that `text` spells, of any size.
    pub fn parse_integer(text: &str) -> Option<Self> {
        let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
        let is_number = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
        is_number.then(|| {
            text.parse().map_or_else(
                |_| Self::Decimal(format!("{sign}{}", digits.trim_start_matches('0'))),
                Self::Integer,
            )
        })
    }

    /// Its value as the API and webhooks give it, in a column of type `ty`. Integers are decimal
    /// strings, and bytes base64. `NaN` and the infinities are null, which is all that JSON has.
    pub fn to_json(&self, ty: ColumnType) -> serde_json::Value {
        match (self, ty) {
            (Self::Null, _) | (Self::Text(_), ColumnType::Float) => serde_json::Value::Null,
            (Self::Integer(flag), ColumnType::Bool) => (*flag != 0).into(),
            (Self::Integer(number), _) => number.to_string().into(),
            (Self::Float(number), _) => (*number).into(),
            (Self::Text(json), ColumnType::Json) => {
                serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into())
            }
            (Self::Text(text) | Self::Decimal(text), _) => text.as_str().into(),
            (Self::Bytes(bytes), _) => base64_simd::STANDARD.encode_to_string(bytes).into(),
        }
    }

    /// Its value, if it is an integer that fits a `u64`.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Decimal(digits) = self { digits.parse().ok() } else { self.number() }
    }

    /// The size of its value.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Integer(_) | Self::Float(_) => 8,
            Self::Text(text) | Self::Decimal(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// Its value, if it is an integer from 0 to `i64::MAX`.
    pub fn number(&self) -> Option<u64> {
        if let Self::Integer(number) = self { (*number).try_into().ok() } else { None }
    }

    /// Its text. Empty, if it is anything else.
    pub fn as_str(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}
