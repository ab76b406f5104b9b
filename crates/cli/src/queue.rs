//! The settings that say how to reach NATS, and how to use it.

use std::{
    num::{NonZeroU8, NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use anyhow::{Context, bail};
use carbon_nats::Nats;

use crate::plain;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "NATS")]
pub(crate) struct Queue {
    /// The servers, as nats://[USER:PASSWORD@]HOST[:PORT][/NAME], joined by commas
    #[arg(long, value_name = "URL")]
    pub(crate) queue: Option<String>,
    /// The slots in a shard [default: 10000]
    #[arg(long, value_name = "N")]
    pub(crate) shard_slots: Option<NonZeroU64>,
    /// How long a worker may be silent before its shard goes to another [default: 30]
    #[arg(long, value_name = "SECONDS")]
    pub(crate) shard_timeout: Option<NonZeroU32>,
    /// How long a new stream keeps blocks [default: 6]
    #[arg(long, value_name = "N")]
    pub(crate) keep_hours: Option<NonZeroU32>,
    /// How many servers hold a new stream [default: 3 in a cluster, otherwise 1]
    #[arg(long, value_name = "N")]
    pub(crate) replicas: Option<NonZeroU8>,
    /// A .creds file to log in with
    #[arg(long, value_name = "FILE")]
    pub(crate) nats_creds: Option<PathBuf>,
    /// The seed of an NKey to log in with
    #[arg(long, value_name = "SEED")]
    pub(crate) nats_nkey: Option<String>,
    /// A PEM file of the authority that signed the servers' certificates
    #[arg(long, value_name = "FILE")]
    pub(crate) nats_ca: Option<PathBuf>,
    /// A PEM file of this client's certificate
    #[arg(long, value_name = "FILE")]
    pub(crate) nats_cert: Option<PathBuf>,
    /// A PEM file of that certificate's key
    #[arg(long, value_name = "FILE")]
    pub(crate) nats_key: Option<PathBuf>,
}

impl Queue {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            queue: self.queue.or(other.queue),
            shard_slots: self.shard_slots.or(other.shard_slots),
            shard_timeout: self.shard_timeout.or(other.shard_timeout),
            keep_hours: self.keep_hours.or(other.keep_hours),
            replicas: self.replicas.or(other.replicas),
            nats_creds: self.nats_creds.or(other.nats_creds),
            nats_nkey: self.nats_nkey.or(other.nats_nkey),
            nats_ca: self.nats_ca.or(other.nats_ca),
            nats_cert: self.nats_cert.or(other.nats_cert),
            nats_key: self.nats_key.or(other.nats_key),
        }
    }

    /// The servers of `--queue`.
    pub(crate) fn servers(&self) -> anyhow::Result<Nats> {
        self.at(self
            .queue
            .as_deref()
            .context("no queue was given; name one with --queue nats://HOST")?)
    }

    /// The servers at `urls`, with these credentials.
    pub(crate) fn at(&self, urls: &str) -> anyhow::Result<Nats> {
        let nats = Nats::new(urls).map_err(plain)?;
        let nats = self.nats_creds.iter().fold(nats, Nats::credentials);
        let nats = self.nats_nkey.iter().fold(nats, Nats::nkey);
        let nats = self.nats_ca.iter().fold(nats, Nats::authority);
        let nats = self.replicas.iter().map(|it| it.get().into()).fold(nats, Nats::replicas);
        match (&self.nats_cert, &self.nats_key) {
            (Some(certificate), Some(key)) => Ok(nats.client_certificate(certificate, key)),
            (None, None) => Ok(nats),
            _ => bail!("--nats-cert and --nats-key go together"),
        }
    }
}
