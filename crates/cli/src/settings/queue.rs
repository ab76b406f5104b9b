//! The settings that say how to reach NATS, and how to use it.

use std::{
    num::{NonZeroU8, NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use anyhow::{Context, bail};
use carbon_nats::Nats;

use crate::terminal::errors::plain;

use crate::settings::values;

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "NATS")]
pub(crate) struct Queue {
    /// The servers, as nats://[USER:PASSWORD@]HOST[:PORT][/NAME], joined by commas
    #[arg(long, value_name = "URL")]
    #[serde(deserialize_with = "values::joined")]
    pub(crate) queue: Option<String>,
    /// The slots in a shard [default: 10000]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) shard_slots: Option<NonZeroU64>,
    /// How long a worker may be silent before its shard goes to another [default: 30]
    #[arg(long, value_name = "SECONDS")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) shard_timeout: Option<NonZeroU32>,
    /// How long a new stream keeps blocks [default: 6]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) keep_hours: Option<NonZeroU32>,
    /// How many servers hold a new stream [default: 3 in a cluster, otherwise 1]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) replicas: Option<NonZeroU8>,
    /// A .creds file to log in with
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) nats_creds: Option<PathBuf>,
    /// The seed of an NKey to log in with
    #[arg(long, value_name = "SEED")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) nats_nkey: Option<String>,
    /// A PEM file of the authority that signed the servers' certificates
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) nats_ca: Option<PathBuf>,
    /// A PEM file of this client's certificate
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) nats_cert: Option<PathBuf>,
    /// A PEM file of that certificate's key
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) nats_key: Option<PathBuf>,
}

impl Queue {
    /// The servers of `--queue`.
    pub(crate) fn servers(&self) -> anyhow::Result<Nats> {
        self.at(self
            .queue
            .as_deref()
            .context("no queue was given; name one with --queue nats://HOST")?)
    }

    /// The servers at `urls`, with these credentials.
    pub(crate) fn at(&self, urls: &str) -> anyhow::Result<Nats> {
        self.logged_in(Nats::new(urls).map_err(plain)?)
    }

    pub(crate) fn logged_in(&self, mut nats: Nats) -> anyhow::Result<Nats> {
        if let Some(file) = &self.nats_creds {
            nats = nats.credentials(file);
        }
        if let Some(seed) = &self.nats_nkey {
            nats = nats.nkey(seed);
        }
        if let Some(file) = &self.nats_ca {
            nats = nats.authority(file);
        }
        if let Some(replicas) = self.replicas {
            nats = nats.replicas(replicas.get().into());
        }
        match (&self.nats_cert, &self.nats_key) {
            (Some(certificate), Some(key)) => Ok(nats.client_certificate(certificate, key)),
            (None, None) => Ok(nats),
            _ => bail!("--nats-cert and --nats-key go together"),
        }
    }
}
