//! What an IDL cannot say, in a small TOML file. `docs/decoders.md` lists the keys.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use solana_pubkey::Pubkey;

use crate::{
    IdlError,
    model::{Kind, Layout, Presence, Program, spelling_free},
    older_shape,
};

/// Corrections to every version of one program's IDL.
///
/// ```
/// # let mut versions = [carbon_idl::model::Program::from_json(&carbon_test_utils::sample::idl().to_string())?];
/// let overrides = carbon_idl::Overrides::from_toml("[instructions.swap]\ndiscriminator = [9]")?;
/// overrides.apply(&mut versions)?;
/// assert_eq!(versions[0].layouts[1].discriminators, [[9]]);
/// # Ok::<(), carbon_idl::IdlError>(())
/// ```
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    #[serde(deserialize_with = "address")]
    program: Option<Pubkey>,
    instructions: BTreeMap<String, Fixes>,
    events: BTreeMap<String, Fixes>,
    accounts: BTreeMap<String, Fixes>,
    #[serde(skip)]
    file: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fixes {
    skip: bool,
    discriminator: Option<Vec<u8>>,
    size: Option<usize>,
    empty_data: bool,
    drop_accounts: Vec<String>,
    omitted_accounts: Vec<String>,
    fields_added_from: Option<String>,
    accounts_added_from: Option<String>,
    once_without: Option<String>,
}

fn address<'de, D: serde::Deserializer<'de>>(toml: D) -> Result<Option<Pubkey>, D::Error> {
    String::deserialize(toml)?.parse().map(Some).map_err(serde::de::Error::custom)
}

impl Overrides {
    /// Reads the text of an overrides file.
    ///
    /// # Errors
    ///
    /// Names the line of malformed TOML or of an unknown key.
    pub fn from_toml(text: &str) -> Result<Self, IdlError> {
        toml::from_str(text).map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            IdlError::new(format_args!("line {line}: {}", error.message()))
        })
    }

    /// Reads an overrides file, which every later error then names.
    ///
    /// # Errors
    ///
    /// As [`from_toml`](Self::from_toml).
    pub fn from_file(file: impl AsRef<Path>) -> Result<Self, IdlError> {
        let file = file.as_ref();
        let read =
            Self::from_toml(&crate::read_text(file)?).map_err(|error| error.in_file(file))?;
        Ok(Self { file: Some(file.to_owned()), ..read })
    }

    /// The address of the program that they are for, if they say.
    pub fn program(&self) -> Option<Pubkey> {
        self.program
    }

    /// Corrects each of one program's `versions`.
    ///
    /// # Errors
    ///
    /// Fails on a name that none of them has, since a misspelt fix would be a lost one.
    pub fn apply<'a>(
        &self,
        versions: impl IntoIterator<Item = &'a mut Program>,
    ) -> Result<(), IdlError> {
        let mut versions: Vec<_> = versions.into_iter().collect();
        let tables = [
            (Kind::Instruction, &self.instructions),
            (Kind::Event, &self.events),
            (Kind::Account, &self.accounts),
        ];
        for (kind, table) in tables {
            // `*` sorts first, so a named entry has the last word.
            for (name, fixes) in table {
                let is_meant = |layout: &Layout| {
                    layout.kind == kind && (name == "*" || same(name, &layout.name))
                };
                let was_left_out = fixes.pardon(&mut versions, kind, name);
                let layouts = versions.iter_mut().flat_map(|version| &mut version.layouts);
                let mut meant: Vec<_> = layouts.filter(|layout| is_meant(layout)).collect();
                let fault = |cause: String| {
                    let error = IdlError::new(format_args!("{} {name:?}: {cause}", kind.as_str()));
                    self.file.iter().fold(error, |error, file| error.in_file(file))
                };
                if was_left_out && meant.is_empty() {
                    continue;
                }
                fixes.check(&meant).map_err(fault)?;
                meant.iter_mut().for_each(|layout| fixes.apply(layout));
                if let Some(path) = &fixes.once_without {
                    let added = versions.iter_mut().filter_map(|version| {
                        let position = version.layouts.iter().position(is_meant)?;
                        older_shape::add(version, position, path)
                    });
                    if kind != Kind::Event || name == "*" || added.count() == 0 {
                        return Err(fault(format!(
                            "it is not one event that holds a {path:?}, as STRUCT.FIELD"
                        )));
                    }
                }
                for version in versions.iter_mut().filter(|_| fixes.skip) {
                    version.layouts.retain(|layout| !is_meant(layout));
                }
            }
        }
        Ok(())
    }
}

impl Fixes {
    /// Whether some version left this layout out as unreadable. If it is skipped, that is no loss
    /// to warn of.
    fn pardon(&self, versions: &mut [&mut Program], kind: Kind, name: &str) -> bool {
        let mut was_left_out = false;
        for Program { unreadable, left_out, .. } in versions.iter_mut().map(|it| &mut **it) {
            for layout in unreadable.iter().filter(|it| it.kind == kind && same(name, &it.name)) {
                left_out.retain(|warning| !self.skip || *warning != layout.warning);
                was_left_out = true;
            }
        }
        was_left_out
    }

    fn check(&self, layouts: &[&mut Layout]) -> Result<(), String> {
        if layouts.is_empty() {
            return Err("no IDL has this name".into());
        }
        if self.empty_data
            && layouts.iter().any(|l| l.kind != Kind::Instruction || !l.fields.is_empty())
        {
            return Err("only an instruction with no arguments can have empty data".into());
        }
        let accounts = self.drop_accounts.iter().chain(&self.omitted_accounts);
        for name in accounts.chain(&self.accounts_added_from) {
            if !layouts.iter().flat_map(|l| &l.accounts).any(|role| same(name, &role.name)) {
                return Err(format!("it has no account {name:?}"));
            }
        }
        match &self.fields_added_from {
            Some(name) if !layouts.iter().flat_map(|l| &l.fields).any(|f| same(name, &f.name)) => {
                Err(format!("it has no field {name:?}"))
            }
            _ => Ok(()),
        }
    }

    fn apply(&self, layout: &mut Layout) {
        let listed = |names: &[String], name: &str| names.iter().any(|listed| same(listed, name));
        if let Some(discriminator) = &self.discriminator {
            layout.discriminators = vec![discriminator.clone()];
        }
        layout.size = self.size.or(layout.size);
        layout.accepts_empty |= self.empty_data;
        layout.accounts.retain(|role| !listed(&self.drop_accounts, &role.name));
        for role in &mut layout.accounts {
            if listed(&self.omitted_accounts, &role.name) {
                role.presence = Presence::Omitted;
            }
        }
        if let Some(name) = &self.fields_added_from {
            layout.fields_added_from =
                layout.fields.iter().position(|field| same(name, &field.name));
        }
        if let Some(name) = &self.accounts_added_from {
            layout.accounts_added_from =
                layout.accounts.iter().position(|role| same(name, &role.name));
        }
    }
}

fn same(a: &str, b: &str) -> bool {
    spelling_free(a) == spelling_free(b)
}
