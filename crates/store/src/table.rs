//! Tables and rows, in no database's terms.

use carbon_core::call::CallId;
use serde::{Deserialize, Serialize};

/// A table that a processor wants. Its final names come from the [`catalog`](crate::catalog).
#[derive(Debug, Clone)]
pub(crate) struct Table {
    /// What it holds. This never changes, whatever it is named.
    pub(crate) identity: String,
    pub(crate) name: String,
    /// The address of the one program whose rows it holds, or `None` if each row names its own.
    pub(crate) program: Option<String>,
    pub(crate) columns: Vec<Column>,
    /// How many of the first columns are the key.
    pub(crate) key_length: usize,
    /// Whether a view leaves out the rows marked `duplicate`.
    pub(crate) has_view: bool,
    pub(crate) owner: Owner,
}

/// Whose rows a lost fork removes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// All of its slots' rows.
    Anyone,
    /// Those of this writer's programs.
    Program,
    /// Those of this writer's cursor.
    Cursor,
    /// None: it holds the latest state, which undo records restore.
    State,
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// What it holds, type included.
    pub(crate) identity: String,
    pub(crate) name: String,
    /// What is added to the name if that is taken. A built-in column has none, and goes first.
    pub(crate) suffix: Option<&'static str>,
    pub(crate) ty: ColumnType,
}

impl Column {
    pub(crate) fn built_in((name, ty): (&str, ColumnType)) -> Self {
        Self { identity: name.into(), name: name.into(), suffix: None, ty }
    }
}

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Part of a column's stored identity, so it must never change.
    pub(crate) fn label(self) -> String {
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

    pub(crate) fn from_label(label: &str) -> Option<Self> {
        let decimal =
            label.strip_prefix("decimal").and_then(|digits| digits.parse().ok()).map(Self::Decimal);
        decimal.or([Self::Bool, Self::Integer, Self::Float, Self::Text, Self::Bytes, Self::Json]
            .into_iter()
            .find(|it| it.label() == label))
    }
}

/// One value of a row or of a statement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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
    pub(crate) fn integer<N: Copy + ToString + TryInto<i64>>(number: N) -> Self {
        number.try_into().map_or_else(|_| Self::Decimal(number.to_string()), Self::Integer)
    }

    pub(crate) fn text(text: impl ToString) -> Self {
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

    /// The size of its value.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Integer(_) | Self::Float(_) => 8,
            Self::Text(text) | Self::Decimal(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    pub(crate) fn number(&self) -> Option<u64> {
        if let Self::Integer(number) = self { (*number).try_into().ok() } else { None }
    }

    /// Empty, unless it is text.
    pub(crate) fn as_str(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

#[derive(Debug)]
pub(crate) struct Row {
    /// The table's position among the writer's.
    pub(crate) table: usize,
    pub(crate) slot: u64,
    pub(crate) fit: &'static str,
    /// The processor's call that staged it.
    pub(crate) call: Option<CallId>,
    /// One for each of the table's columns.
    pub(crate) cells: Vec<Cell>,
}
