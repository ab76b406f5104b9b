//! How a user names an IDL: `[ADDRESS=]FILE[@FIRST_SLOT]`, where an address may stand for the file.

use std::path::{Path, PathBuf};

use solana_pubkey::Pubkey;

use crate::{IdlError, model::Program};

/// An IDL file, the program that it describes, and the slot from which it does.
///
/// ```
/// use carbon_idl::IdlSpec;
///
/// assert_eq!(IdlSpec::from("dex.json@501").first_slot, Some(501));
/// assert_eq!(IdlSpec::from("dex@2025-08-31.json").first_slot, None);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdlSpec {
    /// The program's address, in place of the IDL's own.
    pub address: Option<Pubkey>,
    /// The IDL file.
    pub file: PathBuf,
    /// The first slot that ran this version.
    pub first_slot: Option<u64>,
}

impl std::str::FromStr for IdlSpec {
    type Err = std::convert::Infallible;

    fn from_str(spec: &str) -> Result<Self, Self::Err> {
        Ok(spec.into())
    }
}

impl From<&str> for IdlSpec {
    fn from(spec: &str) -> Self {
        let named = spec.split_once('=').and_then(|(key, rest)| Some((key.parse().ok()?, rest)));
        let rest = named.map_or(spec, |(_, rest)| rest);
        let dated = rest.rsplit_once('@').and_then(|(file, slot)| Some((file, slot.parse().ok()?)));
        Self {
            address: named.map(|(address, _)| address),
            file: dated.map_or(rest, |(file, _)| file).into(),
            first_slot: dated.map(|(_, slot)| slot),
        }
    }
}

impl IdlSpec {
    /// For this file, whatever signs its name holds.
    pub fn of_file(file: impl Into<PathBuf>) -> Self {
        Self { address: None, file: file.into(), first_slot: None }
    }

    /// The same, with a relative file taken from `folder`.
    #[must_use]
    pub fn relative_to(self, folder: &Path) -> Self {
        if self.on_chain().is_some() {
            self
        } else {
            Self { file: folder.join(&self.file), ..self }
        }
    }

    /// The program whose IDL is to be fetched from the chain, if an address stands for the file.
    pub fn on_chain(&self) -> Option<Pubkey> {
        self.file.to_str()?.parse().ok()
    }

    /// Reads the IDL, and settles the program's address.
    ///
    /// # Errors
    ///
    /// As [`Program::from_file`], and if neither the spec nor the IDL has an address.
    pub fn load(&self) -> Result<(Pubkey, Program), IdlError> {
        let program = Program::from_file(&self.file)?;
        Ok((self.address_of(&program)?, program))
    }

    /// The spec's address, or else `program`'s own.
    ///
    /// # Errors
    ///
    /// Fails if neither has one.
    pub fn address_of(&self, program: &Program) -> Result<Pubkey, IdlError> {
        self.address.or(program.address).ok_or_else(|| {
            IdlError::new("the IDL names no program address; give it as ADDRESS=FILE")
                .in_file(&self.file)
        })
    }
}
