//! A JSON value that knows its path, so that every complaint names the place.

use std::fmt::Display;

use serde_json::Value;
use solana_pubkey::Pubkey;

use super::{Fault, IdlError};
use crate::model::Name;

pub(super) type Result<T> = std::result::Result<T, IdlError>;

/// No account is larger, so no array or padding is.
const MAX_SIZE: u64 = 10 << 20;

#[derive(Debug, Clone)]
pub(super) struct Node<'a> {
    pub(super) value: &'a Value,
    path: String,
}

impl<'a> Node<'a> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self { value, path: "$".into() }
    }

    pub(super) fn error(&self, cause: impl Display) -> IdlError {
        IdlError::new(format_args!("at {}: {cause}", self.path))
    }

    pub(super) fn undefined(&self, name: &str) -> IdlError {
        let error = self.error(format_args!("the type {name:?} is not defined"));
        IdlError { fault: Fault::UndefinedType, ..error }
    }

    pub(super) fn over_limit(&self, cause: impl Display) -> IdlError {
        IdlError { fault: Fault::OverLimit, ..self.error(cause) }
    }

    /// The value of `key`, unless it is absent or null.
    pub(super) fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        Some(Self { value, path: format!("{}.{key}", self.path) })
    }

    pub(super) fn need(&self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format_args!("expected an object with `{key}`")))
    }

    pub(super) fn items(&self) -> Result<Vec<Self>> {
        let items = self.value.as_array().ok_or_else(|| self.error("expected an array"))?;
        let node = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        Ok(items.iter().enumerate().map(node).collect())
    }

    pub(super) fn pair(&self) -> Result<[Self; 2]> {
        self.items()?.try_into().map_err(|_| self.error("expected two items"))
    }

    /// The items of `key`, or none if it is absent.
    pub(super) fn list(&self, key: &str) -> Result<Vec<Self>> {
        self.get(key).map_or(Ok(Vec::new()), |list| list.items())
    }

    pub(super) fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.error("expected a string"))
    }

    pub(super) fn kind(&self) -> Result<&'a str> {
        self.need("kind")?.text()
    }

    pub(super) fn name(&self) -> Result<Name> {
        self.need("name")?.text().map(Name::from)
    }

    pub(super) fn docs(&self) -> Vec<String> {
        let lines = self.value.get("docs").and_then(Value::as_array).into_iter().flatten();
        lines.chain(self.value.get("desc")).filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub(super) fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |flag| {
            flag.value.as_bool().ok_or_else(|| flag.error("expected true or false"))
        })
    }

    pub(super) fn number(&self) -> Result<u64> {
        (self.value.as_u64())
            .or_else(|| self.value.as_str()?.parse().ok())
            .ok_or_else(|| self.error("expected a whole number"))
    }

    pub(super) fn size(&self) -> Result<usize> {
        match self.number()? {
            size @ 0..=MAX_SIZE => Ok(size as usize),
            size => Err(self.error(format_args!("{size} is over the limit of {MAX_SIZE}"))),
        }
    }

    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        let byte =
            |item: &Self| item.number()?.try_into().map_err(|_| item.error("expected a byte"));
        self.items()?.iter().map(byte).collect()
    }

    /// An address. Tools write an empty string for one that is not known.
    pub(super) fn address(&self) -> Result<Option<Pubkey>> {
        match self.text()? {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(|_| self.error("expected a base58 address")),
        }
    }
}
