//! A JSON array as a vector that is allocated once.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};
use smallvec::SmallVec;

/// JSON gives no length, and growing a vector costs more than reading its items.
pub(super) struct List<T>(pub(super) Vec<T>);

/// Where items wait until their number is known.
pub(super) type Gathered<T> = SmallVec<[T; 64]>;

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut json: A) -> Result<Vec<T>, A::Error> {
        let mut items = Gathered::new();
        while let Some(item) = json.next_element()? {
            items.push(item);
        }
        Ok(exact(items))
    }
}

pub(super) fn exact<T>(mut items: Gathered<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(items.len());
    exact.extend(items.drain(..));
    exact
}
