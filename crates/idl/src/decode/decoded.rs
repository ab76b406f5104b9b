//! The result of decoding, good or bad.

use std::{fmt, ops::Deref, sync::Arc};

use serde::{Serialize, Serializer};
use solana_pubkey::Pubkey;

use super::accounts::Landmark;
use crate::{
    Value,
    model::{Layout, Name},
};

/// A layout as one [`Decoder`](crate::Decoder) knows it.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct KnownLayout {
    /// Numbers the decoder's layouts from 0.
    pub id: usize,
    /// The program's address.
    pub program: Pubkey,
    /// The program's name, in this version.
    pub program_name: Name,
    /// The same for all layouts of one version of the program, and for no others.
    pub version: usize,
    /// The layout itself.
    pub layout: Layout,
    pub(super) landmarks: Vec<Landmark>,
}

impl Deref for KnownLayout {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

/// An instruction, event or account, read with a layout.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Decoded {
    /// The layout that read it.
    pub layout: Arc<KnownLayout>,
    /// One value for each of the layout's fields.
    pub fields: Vec<Value>,
    /// One address, or `None` if absent, for each of the layout's accounts.
    pub accounts: Vec<Option<Pubkey>>,
    /// The accounts past the layout's, and those whose roles are in doubt.
    pub remaining_accounts: Vec<Pubkey>,
    /// How many bytes were left over.
    pub trailing: usize,
    /// How many of the last fields the data lacks.
    pub missing_fields: usize,
    /// How many of the last accounts the call lacks, or leaves in doubt.
    pub missing_accounts: usize,
}

/// How well bytes fit their layout. Only an exact fit is more than a best reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fit {
    /// Nothing is missing and nothing is left.
    Exact,
    /// Bytes are left over.
    Long,
    /// The data ends between two top-level fields, or the last accounts are absent.
    Short,
}

impl Fit {
    /// The fit in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Long => "long",
            Self::Short => "short",
        }
    }
}

impl Decoded {
    /// How well it fits. One that lacks accounts and has bytes left over is short.
    pub fn fit(&self) -> Fit {
        match (self.missing_fields + self.missing_accounts, self.trailing) {
            (0, 0) => Fit::Exact,
            (0, _) => Fit::Long,
            _ => Fit::Short,
        }
    }

    /// The names of the missing fields, then of the missing accounts.
    pub fn missing(&self) -> impl Iterator<Item = &str> {
        let fields = self.layout.fields.iter().map(|field| &*field.name);
        let accounts = self.layout.accounts.iter().map(|role| &*role.name);
        (fields.skip(self.fields.len() - self.missing_fields))
            .chain(accounts.skip(self.accounts.len() - self.missing_accounts))
    }

    /// The value of the top-level field `name`.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.get(self.layout.fields.iter().position(|field| *field.name == *name)?)
    }

    /// The address of the account `name`, if it is present.
    pub fn account(&self, name: &str) -> Option<Pubkey> {
        *self.accounts.get(self.layout.accounts.iter().position(|role| *role.name == *name)?)?
    }

    /// The fields as one object, for serializing.
    pub fn data(&self) -> impl Serialize {
        Object(self.layout.fields.iter().map(|field| &*field.name).zip(&self.fields))
    }

    pub(super) fn accounts_object(&self) -> impl Serialize {
        let values = self.accounts.iter().map(|key| key.map_or(Value::Null, Value::Pubkey));
        Object(self.layout.accounts.iter().map(|role| &*role.name).zip(values))
    }

    pub(super) fn landmarks_agree(&self) -> bool {
        !self.layout.landmarks.iter().any(|landmark| landmark.is_contradicted_by(&self.accounts))
    }

    pub(super) fn refuse_short(self) -> Result<Self, Undecoded> {
        match (self.missing_fields, self.missing_accounts) {
            (0, 0) => Ok(self),
            (0, _) => Err(Undecoded::of(&self.layout, Reason::FewAccounts)),
            _ => Err(Undecoded::of(&self.layout, Reason::ShortData)),
        }
    }
}

struct Object<I>(I);

impl<'a, V: Serialize, I: Iterator<Item = (&'a str, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.clone())
    }
}

/// Bytes of a known program that no layout reads.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Undecoded {
    /// The layout that the discriminator names, if it names one.
    pub name: Option<Name>,
    /// Why it does not read them.
    pub reason: Reason,
}

impl Undecoded {
    pub(super) const UNKNOWN: Self = Self { name: None, reason: Reason::UnknownDiscriminator };

    pub(super) fn of(layout: &Layout, reason: Reason) -> Self {
        Self { name: Some(Name::clone(&layout.name)), reason }
    }
}

impl fmt::Display for Undecoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.as_str())?;
        self.name.as_ref().map_or(Ok(()), |name| write!(f, " for {name:?}"))
    }
}

impl std::error::Error for Undecoded {}

/// Why bytes are undecoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// No layout starts like them.
    UnknownDiscriminator,
    /// They end within a field or, when strict, between two.
    ShortData,
    /// When strict: the last accounts are absent.
    FewAccounts,
    /// They hold what the type rules out, or name an account that the transaction lacks.
    BadData,
}

impl Reason {
    /// The reason in snake case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnknownDiscriminator => "unknown_discriminator",
            Self::ShortData => "short_data",
            Self::FewAccounts => "few_accounts",
            Self::BadData => "bad_data",
        }
    }
}
