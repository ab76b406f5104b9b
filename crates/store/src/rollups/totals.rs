//! The arithmetic of totals. It does no I/O.

use std::cmp::Ordering;

use carbon_table::{Cell, Slots};
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

/// The totals of some rows, of which there is at least one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) rows: u64,
    /// No row is outside these.
    pub(crate) slots: Slots,
    /// One for each of the rollup's columns.
    pub(crate) columns: Vec<Total>,
}

/// One aggregate of some rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Total {
    Count(u64),
    Sum {
        #[serde(with = "digits")]
        sum: BigInt,
        /// How many of the rows are not null.
        terms: u64,
    },
    /// Of `min` and `first`. `None` if every row is null.
    Lowest(Option<Ranked>),
    /// Of `max` and `last`.
    Highest(Option<Ranked>),
}

/// One row's value, and what it is compared by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ranked {
    /// The row's place in the chain. Empty, if the values themselves are compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) place: Vec<Cell>,
    pub(crate) value: Cell,
}

/// The row that held a `min`, `max`, `first` or `last` is gone, so the others must be read.
#[derive(Debug, PartialEq)]
pub(crate) struct NeedsRows;

impl Totals {
    /// Adds the totals of other rows to `held`.
    pub(crate) fn add(held: &mut Option<Self>, more: Option<Self>) {
        let Some(more) = more else { return };
        let Some(held) = held else {
            *held = Some(more);
            return;
        };
        held.rows += more.rows;
        held.slots = held.slots.hull(more.slots);
        held.columns.iter_mut().zip(more.columns).for_each(|(total, more)| total.add(more));
    }

    /// What `held` becomes when some of its rows, `old`, give way to `new`.
    pub(crate) fn replace(
        held: Option<Self>,
        old: Option<&Self>,
        new: Option<Self>,
    ) -> Result<Option<Self>, NeedsRows> {
        let mut rest = match (held, old) {
            (held, None) => held,
            (Some(held), Some(old)) if held.rows == old.rows => None,
            (Some(held), Some(old)) => Some(held.without(old, new.as_ref())?),
            (None, Some(_)) => return Err(NeedsRows),
        };
        Self::add(&mut rest, new);
        Ok(rest)
    }

    /// The result is right only once `new` has been added.
    fn without(mut self, old: &Self, new: Option<&Self>) -> Result<Self, NeedsRows> {
        self.rows = self.rows.checked_sub(old.rows).ok_or(NeedsRows)?;
        for (at, (total, old)) in self.columns.iter_mut().zip(&old.columns).enumerate() {
            total.take_out(old, new.and_then(|new| new.columns.get(at)))?;
        }
        Ok(self)
    }
}

impl Total {
    /// The sum of one cell.
    pub(crate) fn sum_of(cell: &Cell) -> Self {
        let term = integer(cell);
        Self::Sum { terms: term.is_some().into(), sum: term.unwrap_or_default() }
    }

    /// Adds the same aggregate of other rows.
    pub(crate) fn add(&mut self, more: Self) {
        match (self, more) {
            (Self::Count(rows), Self::Count(more)) => *rows += more,
            (Self::Sum { sum, terms }, Self::Sum { sum: more, terms: more_terms }) => {
                *sum += more;
                *terms += more_terms;
            }
            (held, more) if more.beats(held) => *held = more,
            _ => {}
        }
    }

    fn take_out(&mut self, old: &Self, new: Option<&Self>) -> Result<(), NeedsRows> {
        match (self, old) {
            (Self::Count(rows), Self::Count(fewer)) => *rows = rows.saturating_sub(*fewer),
            (Self::Sum { sum, terms }, Self::Sum { sum: less, terms: fewer_terms }) => {
                *sum -= less;
                *terms = terms.saturating_sub(*fewer_terms);
            }
            (_, Self::Lowest(None) | Self::Highest(None)) => {}
            (held, _) if held.beats(old) => {}
            // No row that stays beats the old winner, and so none beats the new.
            (held, _) => *held = new.filter(|new| !old.beats(new)).ok_or(NeedsRows)?.clone(),
        }
        Ok(())
    }

    fn beats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Lowest(Some(ours)), Self::Lowest(Some(theirs))) => ours.compare(theirs).is_lt(),
            (Self::Highest(Some(ours)), Self::Highest(Some(theirs))) => {
                ours.compare(theirs).is_gt()
            }
            (Self::Lowest(Some(_)) | Self::Highest(Some(_)), _) => true,
            _ => false,
        }
    }

    /// Its value, as SQL would give it.
    pub(crate) fn cell(&self) -> Cell {
        match self {
            Self::Count(rows) => (*rows).into(),
            Self::Sum { terms: 0, .. } | Self::Lowest(None) | Self::Highest(None) => Cell::Null,
            Self::Sum { sum, .. } => Cell::parse_integer(&sum.to_string()).unwrap_or(Cell::Null),
            Self::Lowest(Some(ranked)) | Self::Highest(Some(ranked)) => ranked.value.clone(),
        }
    }
}

impl Ranked {
    /// `cell`, to be compared by its value. `None` for a null.
    pub(crate) fn by_value(cell: &Cell) -> Option<Self> {
        (*cell != Cell::Null).then(|| Self { place: Vec::new(), value: cell.clone() })
    }

    fn compare(&self, other: &Self) -> Ordering {
        if self.place.is_empty() {
            return compare(&self.value, &other.value);
        }
        let mut parts = self.place.iter().zip(&other.place).map(|(a, b)| compare(a, b));
        parts.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// Orders two cells of one column. A null is lowest.
fn compare(a: &Cell, b: &Cell) -> Ordering {
    match (a, b) {
        (Cell::Integer(a), Cell::Integer(b)) => a.cmp(b),
        (Cell::Float(a), Cell::Float(b)) => a.total_cmp(b),
        (Cell::Text(a), Cell::Text(b)) => a.cmp(b),
        (Cell::Bytes(a), Cell::Bytes(b)) => a.cmp(b),
        (Cell::Null, _) | (_, Cell::Null) => (*a != Cell::Null).cmp(&(*b != Cell::Null)),
        _ => integer(a).cmp(&integer(b)),
    }
}

fn integer(cell: &Cell) -> Option<BigInt> {
    match cell {
        Cell::Integer(number) => Some((*number).into()),
        Cell::Decimal(digits) => digits.parse().ok(),
        _ => None,
    }
}

mod digits {
    use num_bigint::BigInt;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(number: &BigInt, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<BigInt, D::Error> {
        String::deserialize(from)?.parse().map_err(Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[derive(Clone)]
    struct Row {
        slot: u64,
        value: Cell,
    }

    fn totals_of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Option<Totals> {
        let mut totals = None;
        for Row { slot, value } in rows {
            let placed = Some(Ranked { place: vec![(*slot).into()], value: value.clone() });
            let columns = vec![
                Total::Count(1),
                Total::sum_of(value),
                Total::Lowest(Ranked::by_value(value)),
                Total::Highest(Ranked::by_value(value)),
                Total::Lowest(placed.clone()),
                Total::Highest(placed),
            ];
            Totals::add(&mut totals, Some(Totals { rows: 1, slots: Slots::one(*slot), columns }));
        }
        totals
    }

    fn some_rows(rng: &mut Rng, slots: &[u64]) -> Vec<Row> {
        let values =
            [Cell::Null, 1.into(), (-2).into(), 3.into(), u64::MAX.into(), i128::MIN.into()];
        let mut rows = Vec::new();
        for &slot in slots {
            if rng.bool() {
                rows.push(Row { slot, value: values[rng.usize(..values.len())].clone() });
            }
        }
        rows
    }

    fn cells(totals: Option<Totals>) -> Vec<Cell> {
        totals.iter().flat_map(|totals| &totals.columns).map(Total::cell).collect()
    }

    #[test]
    fn replacing_rows_gives_their_fresh_totals_or_asks_for_the_rows() {
        let mut rng = Rng::with_seed(1);
        let mut answered = 0;
        for _ in 0..5_000 {
            let staying = some_rows(&mut rng, &[1, 3, 5, 7]);
            let old = some_rows(&mut rng, &[0, 2, 4, 8]);
            let new = some_rows(&mut rng, &[0, 2, 4, 8]);
            let held = totals_of(staying.iter().chain(&old));
            if let Ok(totals) = Totals::replace(held, totals_of(&old).as_ref(), totals_of(&new)) {
                assert_eq!(cells(totals), cells(totals_of(staying.iter().chain(&new))));
                answered += 1;
            }
        }
        assert!((1_000..5_000).contains(&answered), "{answered}");
    }

    #[test]
    fn a_sum_is_exact_beyond_any_machine_word() {
        let rows = [1, 2].map(|slot| Row { slot, value: u128::MAX.into() });
        let sum = Cell::Decimal("680564733841876926926749214863536422910".into());
        assert_eq!(cells(totals_of(&rows))[1], sum);
    }
}
