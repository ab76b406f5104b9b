//! A record as one line of `carbon decode`.

use carbon_core::transaction::TransactionMetadata;
use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{Content, Record};
use crate::{Value, model::Kind};

/// A record with its transaction, as a JSON object. `docs/cli.md` lists the keys.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    transaction: &'a TransactionMetadata,
    record: &'a Record,
}

impl Record {
    /// This record's line, or `None` if it is neither an instruction nor an event.
    ///
    /// Slot 0 holds no transactions, so it stands for an unknown slot and is written as null.
    pub fn line<'a>(&'a self, transaction: &'a TransactionMetadata) -> Option<Line<'a>> {
        (self.content != Content::LogsCutShort).then_some(Line { transaction, record: self })
    }
}

impl Serialize for Line<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { transaction, record } = self;
        let mut line = out.serialize_map(None)?;
        line.serialize_entry("slot", &Some(transaction.slot).filter(|&slot| slot > 0))?;
        line.serialize_entry("signature", &format_args!("{}", transaction.signature))?;
        line.serialize_entry("path", &*record.path)?;
        line.serialize_entry("program", &Value::Pubkey(record.program))?;
        match &record.content {
            Content::Decoded(decoded) => {
                line.serialize_entry("kind", decoded.layout.kind.as_str())?;
                line.serialize_entry("name", &*decoded.layout.name)?;
                line.serialize_entry("data", &decoded.data())?;
                if decoded.layout.kind == Kind::Instruction {
                    line.serialize_entry("accounts", &decoded.accounts_object())?;
                }
                if !decoded.remaining_accounts.is_empty() {
                    let keys = decoded.remaining_accounts.iter().copied().map(Value::Pubkey);
                    line.serialize_entry("remaining_accounts", &Value::List(keys.collect()))?;
                }
                if decoded.trailing > 0 {
                    line.serialize_entry("trailing", &decoded.trailing)?;
                }
                if decoded.missing().next().is_some() {
                    line.serialize_entry("missing", &decoded.missing().collect::<Vec<_>>())?;
                }
            }
            Content::Undecoded(undecoded) => {
                line.serialize_entry("kind", "undecoded")?;
                line.serialize_entry("name", &undecoded.name.as_deref())?;
                line.serialize_entry("reason", undecoded.reason.as_str())?;
            }
            Content::LogsCutShort => {}
        }
        if let Some(via) = record.origin.via() {
            line.serialize_entry("via", via)?;
        }
        if transaction.meta.status.is_err() {
            line.serialize_entry("failed", &true)?;
        }
        line.end()
    }
}
