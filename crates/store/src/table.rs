//! Tables and rows, in no database's terms.

use carbon_core::call::CallId;

/// A table that a processor wants. Its final names come from the [`catalog`](crate::catalog).
#[derive(Debug, Clone)]
pub(crate) struct Table {
    /// What it holds. This never changes, whatever it is named.
    pub(crate) identity: String,
    pub(crate) name: String,
    /// The address of the one program whose rows it holds, or `None` if each row names its own.
    pub(crate) program: Option<String>,
    pub(crate) columns: Vec<Column>,
    /// How many of the first columns are the key. The very first is the slot.
    pub(crate) key_length: usize,
    /// Whether a view leaves out the rows marked `duplicate`.
    pub(crate) has_view: bool,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Bool,
    /// Whatever fits an `i64`.
    Integer,
    /// An integer of up to this many digits.
    Decimal(usize),
    Float,
    Text,
    Bytes,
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
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cell {
    Null,
    Integer(i64),
    /// An integer that does not fit an `i64`, in decimal.
    Decimal(String),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
}

impl Cell {
    pub(crate) fn integer<N: Copy + ToString + TryInto<i64>>(number: N) -> Self {
        number.try_into().map_or_else(|_| Self::Decimal(number.to_string()), Self::Integer)
    }

    pub(crate) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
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
