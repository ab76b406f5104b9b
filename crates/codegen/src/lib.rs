//! Generates a typed decoder crate from one or more versions of a program's IDL.
//!
//! The output is declarations under the attributes of `carbon_core::wire`, where the logic lives.
//!
//! ```
//! use carbon_codegen::{Generator, Idl};
//!
//! let idl = Idl::from_json("dex.json", carbon_test_utils::sample::idl().to_string())?;
//! let generated = Generator::new(idl).name("my-dex").generate()?;
//! assert!(generated.files()["src/lib.rs"].contains("pub struct MyDexDecoder;"));
//! # Ok::<(), carbon_codegen::CodegenError>(())
//! ```

mod accounts;
mod context;
mod definitions;
mod dispatch;
mod events;
mod instructions;
mod manifest;
mod modules;
mod names;
mod output;
mod project;
mod root;
mod rust_types;
mod text;

use std::{collections::BTreeMap, path::Path};

use carbon_idl::{
    Change, IdlError, Overrides,
    model::{Kind, Program},
};
use heck::ToKebabCase;
use sha2::{Digest, Sha256};
use solana_pubkey::Pubkey;

use self::context::Context;
pub use self::{
    manifest::{CarbonSource, Package},
    output::Generated,
    project::{Project, ProjectMetrics, ProjectSource},
};

/// Why a decoder could not be generated or written.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CodegenError(String);

impl From<IdlError> for CodegenError {
    fn from(error: IdlError) -> Self {
        Self(error.to_string())
    }
}

/// One version of a program's IDL.
#[derive(Debug, Clone)]
pub struct Idl {
    label: String,
    json: String,
    program: Program,
}

impl Idl {
    /// The IDL in `json`. Generated files name it by `label`.
    ///
    /// # Errors
    ///
    /// As [`Program::from_json`].
    pub fn from_json(label: impl Into<String>, json: String) -> Result<Self, IdlError> {
        Ok(Self { label: label.into(), program: Program::from_json(&json)?, json })
    }

    /// The IDL in `file`.
    ///
    /// # Errors
    ///
    /// As [`Program::from_file`].
    pub fn from_file(file: &Path) -> Result<Self, IdlError> {
        let label = file.file_name().unwrap_or_default().to_string_lossy();
        Self::from_json(label, carbon_idl::read_text(file)?).map_err(|error| error.in_file(file))
    }
}

/// Whether generated code carries the IDL's doc text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Docs {
    /// It does, as plain text.
    #[default]
    Keep,
    /// It does not.
    Omit,
}

/// The names by which a program uses a generated crate.
struct Exports {
    name: String,
    prefix: String,
    has_history: bool,
    has_accounts: bool,
}

/// The settings of one decoder crate.
#[derive(Debug, Clone)]
pub struct Generator {
    /// Oldest first, and never empty.
    idls: Vec<Idl>,
    name: Option<String>,
    program_id: Option<Pubkey>,
    corrections: Option<(String, Overrides)>,
    overrides: Option<(String, Overrides)>,
    event_hints: Vec<String>,
    docs: Docs,
    package: Package,
    command: Option<String>,
}

impl Generator {
    /// A generator for `idl`.
    pub fn new(idl: Idl) -> Self {
        Self {
            idls: vec![idl],
            name: None,
            program_id: None,
            corrections: None,
            overrides: None,
            event_hints: Vec::new(),
            docs: Docs::Keep,
            package: Package::default(),
            command: None,
        }
    }

    /// Adds a newer version. The crate's root reads the newest, and its `history` module all.
    #[must_use]
    pub fn then(mut self, newer: Idl) -> Self {
        self.idls.push(newer);
        self
    }

    /// Names the package and its types, in place of the IDL's name.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the program's address, in place of the IDL's.
    #[must_use]
    pub fn program_id(self, program_id: Pubkey) -> Self {
        Self { program_id: Some(program_id), ..self }
    }

    /// Applies the overrides in `file` to every version.
    ///
    /// # Errors
    ///
    /// As [`Overrides::from_file`].
    pub fn overrides(self, file: &Path) -> Result<Self, IdlError> {
        let overrides = (carbon_idl::read_text(file)?, Overrides::from_file(file)?);
        Ok(Self { overrides: Some(overrides), ..self })
    }

    /// Applies the text of an overrides file that comes with the IDLs, as a built-in program's does,
    /// before those of [`overrides`](Self::overrides).
    ///
    /// # Errors
    ///
    /// As [`Overrides::from_toml`].
    pub fn corrections(self, text: &str) -> Result<Self, IdlError> {
        Ok(Self { corrections: Some((text.into(), Overrides::from_toml(text)?)), ..self })
    }

    /// Makes events of these types, for an IDL that lists none.
    #[must_use]
    pub fn event_hints(self, event_hints: Vec<String>) -> Self {
        Self { event_hints, ..self }
    }

    /// Sets whether the IDL's doc text is kept.
    #[must_use]
    pub fn docs(self, docs: Docs) -> Self {
        Self { docs, ..self }
    }

    /// Sets what goes into `Cargo.toml`.
    #[must_use]
    pub fn package(self, package: Package) -> Self {
        Self { package, ..self }
    }

    /// Sets the command that the crate's header says it was made with.
    #[must_use]
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    /// The crate's files. The same settings always give the same ones.
    ///
    /// # Errors
    ///
    /// Fails if the program's address is unknown or not the same in all IDLs, if an override or
    /// event hint names nothing, or if a type has no form in Rust.
    pub fn generate(&self) -> Result<Generated, CodegenError> {
        Ok(self.generate_with_exports()?.0)
    }

    fn generate_with_exports(&self) -> Result<(Generated, Exports), CodegenError> {
        let address = self.address()?;
        let mut older = self.versions()?;
        let newest = older.pop().expect("a generator has an IDL");
        let name = names::plain(self.name.as_deref().unwrap_or(&newest.name)).to_kebab_case();
        let marked =
            newest.layouts.iter().any(|l| l.fields_added_from.or(l.accounts_added_from).is_some());
        let history = (marked || !older.is_empty()).then(|| carbon_idl::merge(&older, &newest));

        let mut warnings = newest.left_out.clone();
        let conflict = |(version, change): &(usize, Change)| {
            format!("{}: {change}", self.idls[*version].label)
        };
        let conflicts: Vec<_> = history.iter().flat_map(|h| &h.conflicts).map(conflict).collect();
        warnings.extend(conflicts.iter().map(|conflict| format!("cannot be merged: {conflict}")));
        if !conflicts.is_empty() {
            warnings.push(
                "`history` reads those with the newest layout. To read their old bytes, generate \
                 one decoder per version with --version-name, and give each its slot range with a \
                 SlotRangeFilter"
                    .into(),
            );
        }

        let root = Context::root(&newest, &name, self.docs)?;
        let mut sources = modules::files(&root, "src");
        if let Some(history) = &history {
            let context = root.history(&history.program)?;
            sources.extend(modules::files(&context, "src/history"));
            sources.push(("src/history/mod.rs".into(), root::history(&context, &conflicts)));
        }
        if self.package.store_glue {
            sources.push(("src/postgres.rs".into(), root::store_glue(self)?));
        }
        sources.push((
            "src/lib.rs".into(),
            root::library(&root, address, history.is_some(), &self.package),
        ));

        let mut files = BTreeMap::new();
        for (path, tokens) in sources {
            let provenance = if path == "src/lib.rs" { self.provenance() } else { Vec::new() };
            files.insert(path, output::header("//", &provenance) + text::format(tokens)?.as_str());
        }
        files.insert(
            "Cargo.toml".into(),
            output::header("#", &[]) + self.package.manifest(&name).as_str(),
        );
        let (prefix, has_history) = (root.prefix.to_string(), history.is_some());
        let exports = Exports { name, prefix, has_history, has_accounts: root.has(Kind::Account) };
        files.insert(output::README.into(), output::readme(&self.package, &exports, address));
        Ok((Generated::new(files, warnings), exports))
    }

    fn address(&self) -> Result<Pubkey, CodegenError> {
        let mut named = self.idls.iter().filter_map(|idl| idl.program.address);
        let address = self.program_id.or_else(|| named.next()).ok_or_else(|| {
            CodegenError(format!(
                "{} names no program address; give one with --program-id",
                self.idls[0].label
            ))
        })?;
        let overridden = self.overrides.as_ref().and_then(|(_, overrides)| overrides.program());
        match named
            .filter(|_| self.program_id.is_none())
            .chain(overridden)
            .find(|other| *other != address)
        {
            Some(other) => Err(CodegenError(format!(
                "the IDLs and overrides name two programs, {address} and {other}"
            ))),
            None => Ok(address),
        }
    }

    fn versions(&self) -> Result<Vec<Program>, IdlError> {
        let mut versions: Vec<_> = self.idls.iter().map(|idl| idl.program.clone()).collect();
        if let Some(newest) = versions.last_mut() {
            self.event_hints.iter().try_for_each(|name| newest.add_event(name))?;
        }
        for (_, overrides) in self.corrections.iter().chain(&self.overrides) {
            overrides.apply(&mut versions)?;
        }
        Ok(versions)
    }

    fn provenance(&self) -> Vec<String> {
        let line = |idl: &Idl| {
            format!("IDL: {}, SHA-256 {}", idl.label, hex::encode(Sha256::digest(&idl.json)))
        };
        self.idls
            .iter()
            .map(line)
            .chain(self.command.iter().map(|command| format!("Command: {command}")))
            .collect()
    }
}
