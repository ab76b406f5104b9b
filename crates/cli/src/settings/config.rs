//! `carbon.toml`: the settings of `carbon index`, in a file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::{
    settings::{
        connection::is_url,
        datasets::as_address,
        flags::Flags,
        idls::{Idls, NamedIdl, Origin},
        rollups,
        shared::Settings,
        webhooks::WebhookSettings,
    },
    terminal::errors::tell,
};

pub(crate) const DEFAULT_DB: &str = "carbon.db";
pub(crate) const DEFAULT_CONFIG: &str = "carbon.toml";
const WEBHOOK: &str = "webhook";
const ROLLUP: &str = "rollup";
const MAX_CONFIG_BYTES: u64 = 1 << 20;

type Keys<'a> = &'a dyn Fn(&str) -> bool;

impl Flags<Settings> {
    /// The config's settings, with the flags in place of any that both have.
    pub(crate) fn with_config(&self) -> anyhow::Result<Settings> {
        let Settings { config, selection, datasets, .. } = &self.given;
        // Such flags look like a whole command, and the file may be left from other work.
        if datasets.are_given() && config.is_none() && implied_config(&selection.idls).is_some() {
            tell(&format!("Using the settings in ./{DEFAULT_CONFIG} too"));
        }
        let config =
            Settings::of_config(config.as_deref(), &selection.idls, &|key| !self.has(key))?;
        Ok(self.over(config)?)
    }
}

fn implied_config(given: &Idls) -> Option<&'static Path> {
    Some(Path::new(DEFAULT_CONFIG)).filter(|file| !given.are_given() && file.exists())
}

impl Settings {
    /// The file that was named, or else `carbon.toml` if there is one and no program was named.
    ///
    /// Only the keys that `is_needed` are read, so the variables of the others need not be set.
    pub(crate) fn of_config(
        named: Option<&Path>,
        given: &Idls,
        is_needed: Keys,
    ) -> anyhow::Result<Self> {
        let file = named.or(implied_config(given));
        file.map_or_else(|| Ok(Self::default()), |file| Self::load(file, is_needed))
    }

    /// The database that was given, or else the config's, or else the default.
    pub(crate) fn database(
        given: Option<PathBuf>,
        config: Option<&Path>,
    ) -> anyhow::Result<PathBuf> {
        let db = match given {
            None => Self::of_config(config, &Idls::default(), &|key| key == "db")?.db,
            given => given,
        };
        Ok(db.unwrap_or_else(|| DEFAULT_DB.into()))
    }

    /// No message quotes a value or a line, since either may hold a key.
    fn load(file: &Path, is_needed: Keys) -> anyhow::Result<Self> {
        let config = read(file).and_then(|text| Self::parse(&text, is_needed));
        let config = config.with_context(|| file.display().to_string())?;
        Ok(config.relative_to(file.parent().unwrap_or(Path::new(""))))
    }

    fn parse(text: &str, is_needed: Keys) -> anyhow::Result<Self> {
        let line = |offset: usize| text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1;
        let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
            anyhow!("line {}: {}", line(error.span().unwrap_or_default().start), error.message())
        })?;
        let mut table = Table::new();
        let mut webhook = Vec::new();
        let mut rollup = Vec::new();
        for (key, value) in &entries {
            let place = || format!("line {}: {:?}", line(key.span().start), key.get_ref());
            match key.get_ref().as_str() {
                name @ (WEBHOOK | ROLLUP) if !is_needed(name) => {}
                WEBHOOK => webhook = WebhookSettings::all(value).with_context(place)?,
                ROLLUP => rollup = rollups::all(value)?,
                name => {
                    let entry = Self::entry(&name.replace('-', "_"), value, is_needed);
                    table.extend(entry.with_context(place)?);
                }
            }
        }
        Ok(Self { webhook, rollup, ..Self::deserialize(table)? })
    }

    /// One key with its texts. It is checked alone, so that a message can name its line.
    fn entry(key: &str, value: &Value, is_needed: Keys) -> anyhow::Result<Table> {
        let command = Self::augment_args(clap::Command::default());
        let flags = command.get_arguments().filter(|flag| !flag.is_positional());
        let keys = Vec::from_iter(flags.map(|flag| flag.get_id().as_str()));
        ensure!(
            keys.contains(&key),
            "unknown key; the keys are {}, {ROLLUP} and {WEBHOOK}",
            keys.join(", ")
        );
        if !is_needed(key) {
            return Ok(Table::new());
        }
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts = items.iter().map(text).collect::<anyhow::Result<Vec<_>>>()?;
        let entry = Table::from_iter([(key.to_owned(), texts.into())]);
        Self::deserialize(entry.clone()).map_err(|error| anyhow!("{}", error.message()))?;
        Ok(entry)
    }

    fn relative_to(mut self, folder: &Path) -> Self {
        let Self { selection, source, db, nats, datasets, archives, .. } = &mut self;
        let idls = &mut selection.idls;
        for spec in &mut idls.idl {
            let beside = spec.clone().relative_to(folder);
            let is_built_in =
                NamedIdl::of_spec(spec).is_ok_and(|it| matches!(it.origin, Origin::BuiltIn(_)));
            if beside.file.is_file() || !is_built_in {
                *spec = beside;
            }
        }
        if let Some(lake) = db.as_ref().and_then(|it| it.to_str()?.strip_prefix("parquet://")) {
            *db = Some(format!("parquet://{}", folder.join(lake).display()).into());
        }
        let lone =
            [db, &mut nats.nats_creds, &mut nats.nats_ca, &mut nats.nats_cert, &mut nats.nats_key];
        let archives = archives.archive.iter_mut().chain(&mut archives.snapshot);
        let listed = source.iter_mut().chain(&mut idls.overrides).chain(archives);
        for path in lone.into_iter().flatten().chain(listed) {
            if !is_url(path) {
                *path = folder.join(&*path);
            }
        }
        for value in datasets.wallet.iter_mut().chain(&mut datasets.mint) {
            if as_address(value).is_none() {
                *value = folder.join(&*value);
            }
        }
        self
    }
}

/// The text of a TOML file.
pub(crate) fn read(file: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_CONFIG_BYTES, "over the limit of 1 MiB for a config");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A value as its flag would spell it, with `${VAR}` read from the environment.
pub(super) fn text(value: &Value) -> anyhow::Result<String> {
    let text = match value {
        Value::String(text) => text,
        Value::Integer(_) | Value::Boolean(_) => return Ok(value.to_string()),
        _ => bail!("expected a string, a whole number, true or false"),
    };
    let expanded = shellexpand::env(text)
        .map_err(|error| anyhow!("the environment variable {} is not set", error.var_name))?;
    ensure!(!expanded.is_empty(), "the value is empty");
    Ok(expanded.into_owned())
}
