//! `carbon.toml`: the settings of `carbon index`, in a file.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, anyhow, bail, ensure};
use carbon_idl::IdlSpec;
use clap::ValueEnum;
use toml::de::{DeTable, DeValue};

use crate::{connection::is_url, crawl::Commitment, selection::Idls, settings::Settings};

pub(crate) const DEFAULT_DB: &str = "carbon.db";
pub(crate) const DEFAULT_CONFIG: &str = "carbon.toml";
const MAX_CONFIG_BYTES: u64 = 1 << 20;
const KEYS: &str = "idl, overrides, source, db, from_slot, to_slot, include_failed, strict, \
    by_address, trust_node, commitment, concurrency, cursor, url, header, requests_per_second, retries, metrics, \
    live, live_token, accounts, snapshot_every, index, queue, shard_slots, shard_timeout, \
    keep_hours, replicas, nats_creds, nats_nkey, nats_ca, nats_cert, nats_key";

type Keys<'a> = &'a dyn Fn(&str) -> bool;

/// Relative paths are taken from the file's folder.
impl Settings {
    /// The file that was named, or else `carbon.toml` if there is one and no IDL was given.
    ///
    /// Only the keys that `is_needed` are read, so the variables of the others need not be set.
    pub(crate) fn of_config(
        named: Option<&Path>,
        given: &Idls,
        is_needed: Keys,
    ) -> anyhow::Result<Self> {
        let implied =
            Some(Path::new(DEFAULT_CONFIG)).filter(|file| given.idl.is_empty() && file.exists());
        named.or(implied).map_or_else(|| Ok(Self::default()), |file| Self::load(file, is_needed))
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
        let read = || {
            let mut bytes = Vec::new();
            File::open(file)?.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_CONFIG_BYTES, "over the limit of 1 MiB for a config");
            Self::parse(
                &encoding_rs::UTF_8.decode(&bytes).0,
                file.parent().unwrap_or(Path::new("")),
                is_needed,
            )
        };
        read().with_context(|| file.display().to_string())
    }

    fn parse(text: &str, folder: &Path, is_needed: Keys) -> anyhow::Result<Self> {
        let line = |offset: usize| text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1;
        let table = DeTable::parse(text).map_err(|error| {
            anyhow!("line {}: {}", line(error.span().unwrap_or_default().start), error.message())
        })?;
        let mut config = Self::default();
        for (key, value) in table.get_ref() {
            let name = key.get_ref().replace('-', "_");
            if KEYS.split(", ").any(|known| known == name) && !is_needed(&name) {
                continue;
            }
            let set = config.set(&name, value.get_ref(), folder);
            set.with_context(|| format!("line {}: {:?}", line(key.span().start), key.get_ref()))?;
        }
        Ok(config)
    }

    fn set(&mut self, key: &str, value: &DeValue, folder: &Path) -> anyhow::Result<()> {
        let locate = |text: String| match PathBuf::from(text) {
            url if is_url(&url) => url,
            path => folder.join(path),
        };
        let spec = |text: &String| IdlSpec::from(text.as_str()).relative_to(folder);
        match key {
            "idl" => self.selection.idls.idl = texts(value)?.iter().map(spec).collect(),
            "overrides" => {
                self.selection.idls.overrides = texts(value)?.into_iter().map(locate).collect()
            }
            "source" => self.source = texts(value)?.into_iter().map(locate).collect(),
            "db" => self.db = Some(locate(text(value)?)),
            "from_slot" => self.selection.from_slot = Some(number(value, "a slot number")?),
            "to_slot" => self.selection.to_slot = Some(number(value, "a slot number")?),
            "include_failed" => self.selection.include_failed = Some(flag(value)?),
            "strict" => self.selection.strict = Some(flag(value)?),
            "metrics" => {
                let address = text(value)?.parse().ok();
                self.metrics = Some(address.context("expected an address like 127.0.0.1:9464")?);
            }
            "index" => {
                self.index = texts(value)?
                    .iter()
                    .map(|it| it.parse())
                    .collect::<Result<_, &str>>()
                    .map_err(|cause| anyhow!(cause))?
            }
            "live" => self.crawl.live = Some(text(value)?),
            "live_token" => self.crawl.live_token = Some(text(value)?),
            "accounts" => self.crawl.accounts = Some(flag(value)?),
            "snapshot_every" => {
                self.crawl.snapshot_every = Some(number(value, "seconds, above 0")?)
            }
            "by_address" => self.crawl.by_address = Some(flag(value)?),
            "trust_node" => self.crawl.trust_node = Some(flag(value)?),
            "commitment" => {
                let level = Commitment::from_str(&text(value)?, true).ok();
                self.crawl.commitment = Some(level.context("expected confirmed or finalized")?);
            }
            "concurrency" => self.crawl.concurrency = Some(number(value, "1 to 65535")?),
            "cursor" => self.crawl.cursor = Some(text(value)?),
            "url" => self.connection.url = Some(text(value)?),
            "header" => self.connection.header = texts(value)?,
            "requests_per_second" => {
                self.connection.requests_per_second =
                    Some(number(value, "a whole number above 0")?);
            }
            "retries" => self.connection.retries = Some(number(value, "a whole number")?),
            "queue" => self.nats.queue = Some(texts(value)?.join(",")),
            "shard_slots" => self.nats.shard_slots = Some(number(value, "a whole number above 0")?),
            "shard_timeout" => self.nats.shard_timeout = Some(number(value, "seconds, above 0")?),
            "keep_hours" => self.nats.keep_hours = Some(number(value, "hours, above 0")?),
            "replicas" => self.nats.replicas = Some(number(value, "1 to 5")?),
            "nats_creds" => self.nats.nats_creds = Some(locate(text(value)?)),
            "nats_nkey" => self.nats.nats_nkey = Some(text(value)?),
            "nats_ca" => self.nats.nats_ca = Some(locate(text(value)?)),
            "nats_cert" => self.nats.nats_cert = Some(locate(text(value)?)),
            "nats_key" => self.nats.nats_key = Some(locate(text(value)?)),
            _ => bail!("unknown key; the keys are {KEYS}"),
        }
        Ok(())
    }
}

/// A string, with `${VAR}` read from the environment.
fn text(value: &DeValue) -> anyhow::Result<String> {
    let expanded = shellexpand::env(value.as_str().context("expected a string")?)
        .map_err(|error| anyhow!("the environment variable {} is not set", error.var_name))?;
    ensure!(!expanded.is_empty(), "the value is empty");
    Ok(expanded.into_owned())
}

fn texts(value: &DeValue) -> anyhow::Result<Vec<String>> {
    match value.as_array() {
        Some(items) => items.iter().map(|item| text(item.get_ref())).collect(),
        None => Ok(vec![text(value)?]),
    }
}

fn number<T: FromStr>(value: &DeValue, expected: &str) -> anyhow::Result<T> {
    let digits = match value {
        DeValue::Integer(number) => {
            u64::from_str_radix(number.as_str(), number.radix()).ok().map(|it| it.to_string())
        }
        DeValue::String(_) => Some(text(value)?),
        _ => None,
    };
    digits.and_then(|it| it.parse().ok()).with_context(|| format!("expected {expected}"))
}

fn flag(value: &DeValue) -> anyhow::Result<bool> {
    let flag = if value.is_str() { text(value)?.parse().ok() } else { value.as_bool() };
    flag.context("expected true or false")
}
