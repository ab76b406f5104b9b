//! What a user says a rollup is.

use std::{num::NonZeroU16, str::FromStr};

use serde::{Deserialize, Serialize};

/// Totals of one table's rows, by group. [`SqlStore::define_rollup`](crate::SqlStore::define_rollup)
/// makes its table.
///
/// ```
/// use carbon_store::{Aggregate, Rollup};
///
/// let candles = Rollup::new("candles", "solana_swaps")
///     .by("pool".parse()?)
///     .by("minute(block_time)".parse()?)
///     .column("volume", "sum(input_amount)".parse()?)
///     .column("trades", Aggregate::Count);
/// assert_eq!(candles.time_column(), Some("minute"));
/// # Ok::<(), carbon_store::RollupSyntaxError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollup {
    pub(crate) name: String,
    pub(crate) from: String,
    pub(crate) by: Vec<GroupBy>,
    pub(crate) columns: Vec<RollupColumn>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RollupColumn {
    pub(crate) name: String,
    pub(crate) aggregate: Aggregate,
}

/// What the rows of a group agree in. It is written `pool`, `hour(block_time)` or
/// `minute(block_time, 5)`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GroupBy {
    /// This column's value.
    Column(String),
    /// The period that a Unix time is in. The rollup has its start, in a column named for the unit.
    Period {
        /// The column that holds the time.
        column: String,
        /// What the period is measured in.
        unit: TimeUnit,
        /// How many of those it lasts.
        length: NonZeroU16,
    },
}

/// What a period is measured in. Days start at midnight UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the unit of its name")]
pub enum TimeUnit {
    Second,
    Minute,
    Hour,
    Day,
}

/// One total of a group, written as in SQL: `count()` or `sum(amount)`. Each but `Count` names a column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Aggregate {
    /// How many rows there are.
    Count,
    /// The exact sum of the integers that are not null.
    Sum(String),
    /// The least value that is not null.
    Min(String),
    /// The greatest value that is not null.
    Max(String),
    /// The value of the row that ran first.
    First(String),
    /// The value of the row that ran last.
    Last(String),
}

/// Some text is no [`GroupBy`], or no [`Aggregate`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct RollupSyntaxError {
    text: String,
    expected: &'static str,
}

/// `function(argument, argument)`.
struct Call<'a> {
    function: String,
    arguments: Vec<&'a str>,
}

impl Rollup {
    /// The table `name`, with totals of the table `from`. Without [`by`](Self::by) it has one row.
    pub fn new(name: impl Into<String>, from: impl Into<String>) -> Self {
        Self { name: name.into(), from: from.into(), by: Vec::new(), columns: Vec::new() }
    }

    /// Splits its groups by one more thing.
    #[must_use]
    pub fn by(mut self, by: GroupBy) -> Self {
        self.by.push(by);
        self
    }

    /// Adds a column of totals.
    #[must_use]
    pub fn column(mut self, name: impl Into<String>, aggregate: Aggregate) -> Self {
        self.columns.push(RollupColumn { name: name.into(), aggregate });
        self
    }

    /// The name of its table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the table that it reads.
    pub fn source(&self) -> &str {
        &self.from
    }

    /// The names of the columns that say which group a row is of.
    pub fn group_columns(&self) -> impl Iterator<Item = &str> {
        self.by.iter().map(GroupBy::name)
    }

    /// The names of the columns of totals.
    pub fn total_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// What the column of this name totals.
    pub fn aggregate(&self, column: &str) -> Option<&Aggregate> {
        self.columns.iter().find(|it| it.name == column).map(|it| &it.aggregate)
    }

    /// The name of the first column that holds the start of a period.
    pub fn time_column(&self) -> Option<&str> {
        self.by.iter().find(|by| matches!(by, GroupBy::Period { .. })).map(GroupBy::name)
    }

    /// How long that period is.
    pub fn period_seconds(&self) -> Option<u64> {
        self.by.iter().find_map(GroupBy::seconds).map(i64::unsigned_abs)
    }
}

impl GroupBy {
    /// How long it lasts, if it is a period.
    pub(crate) fn seconds(&self) -> Option<i64> {
        let Self::Period { unit, length, .. } = self else { return None };
        Some(unit.seconds() * i64::from(length.get()))
    }

    /// The name of its column in the rollup.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Column(name) => name,
            Self::Period { unit, .. } => unit.name(),
        }
    }

    /// The column that it reads.
    pub(crate) fn source(&self) -> &str {
        match self {
            Self::Column(column) | Self::Period { column, .. } => column,
        }
    }
}

impl TimeUnit {
    const ALL: [Self; 4] = [Self::Second, Self::Minute, Self::Hour, Self::Day];

    fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day",
        }
    }

    fn seconds(self) -> i64 {
        match self {
            Self::Second => 1,
            Self::Minute => 60,
            Self::Hour => 3_600,
            Self::Day => 86_400,
        }
    }
}

impl Aggregate {
    /// The column that it reads.
    pub(crate) fn source(&self) -> Option<&str> {
        match self {
            Self::Count => None,
            Self::Sum(column)
            | Self::Min(column)
            | Self::Max(column)
            | Self::First(column)
            | Self::Last(column) => Some(column),
        }
    }
}

impl FromStr for GroupBy {
    type Err = RollupSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.contains('(') {
            return Ok(Self::Column(text.trim().into()));
        }
        let period = |call: Call| {
            let unit = TimeUnit::ALL.into_iter().find(|unit| unit.name() == call.function)?;
            let (column, length) = match call.arguments[..] {
                [column] => (column, NonZeroU16::MIN),
                [column, length] => (column, length.parse().ok()?),
                _ => return None,
            };
            Some(Self::Period { column: column.into(), unit, length })
        };
        Call::parse(text).and_then(period).ok_or_else(|| RollupSyntaxError {
            text: text.into(),
            expected: "a column, or second, minute, hour or day of one, as in minute(block_time) or minute(block_time, 5)",
        })
    }
}

impl FromStr for Aggregate {
    type Err = RollupSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let aggregate = |call: Call| match (call.function.as_str(), &call.arguments[..]) {
            ("count", [] | ["*"]) => Some(Self::Count),
            ("sum", &[column]) => Some(Self::Sum(column.into())),
            ("min", &[column]) => Some(Self::Min(column.into())),
            ("max", &[column]) => Some(Self::Max(column.into())),
            ("first", &[column]) => Some(Self::First(column.into())),
            ("last", &[column]) => Some(Self::Last(column.into())),
            _ => None,
        };
        Call::parse(text).and_then(aggregate).ok_or_else(|| RollupSyntaxError {
            text: text.into(),
            expected: "count(), or sum, min, max, first or last of one column",
        })
    }
}

impl<'a> Call<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (function, arguments) = text.trim().strip_suffix(')')?.split_once('(')?;
        Some(Self {
            function: function.trim().to_lowercase(),
            arguments: arguments.trim().split_terminator(',').map(str::trim).collect(),
        })
    }
}
