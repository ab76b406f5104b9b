//! One webhook's settings.

use base64_simd::forgiving_decode_to_vec;
use carbon_nats::Nats;
use carbon_store::{
    StoreError,
    feed::{History, Subscription},
};
use sha2::{Digest, Sha256};
use url::Url;

use crate::receiver::Address;

/// Where to send which tables' rows.
#[derive(Clone)]
pub struct Webhook {
    pub(crate) address: Address,
    pub(crate) subscription: Subscription,
    pub(crate) key: Option<Vec<u8>>,
}

/// Why webhooks cannot be sent. A receiver that fails is no such reason: it is tried again for ever.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WebhookError {
    /// A setting is wrong. The message does not quote it.
    #[error("{0}")]
    Settings(String),
    /// The store failed.
    #[error("{0}")]
    Store(String),
}

impl Webhook {
    /// Sends the rows of `tables` to an `http(s)://` URL, or to `nats://HOST/SUBJECT`.
    ///
    /// # Errors
    ///
    /// Fails on any other URL, and with no table.
    pub fn new(
        url: &str,
        tables: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, WebhookError> {
        let refuse = |cause: &str| WebhookError::Settings(cause.into());
        let form = || refuse("a webhook's url is http://, https:// or nats://HOST/SUBJECT");
        let mut parsed = Url::parse(url).map_err(|_| form())?;
        // Any other part may hold a key.
        let host = parsed.host_str().ok_or_else(form)?;
        let name = format!("{host}#{}", hex::encode(&Sha256::digest(url)[..4]));
        let address = match parsed.scheme() {
            "http" | "https" => Address::Http(parsed),
            _ if Nats::is_url(url) => {
                let subject = parsed.path().trim_matches('/').to_owned();
                if subject.split('.').any(|word| word.is_empty() || word.contains(['*', '>', '%']))
                {
                    return Err(form());
                }
                parsed.set_path("");
                let servers =
                    Nats::new(parsed.as_str()).map_err(|error| refuse(&error.cause_text()))?;
                Address::Nats { servers: servers.into(), subject }
            }
            _ => return Err(form()),
        };
        let tables = Vec::from_iter(tables.into_iter().map(Into::into));
        if tables.is_empty() {
            return Err(refuse("a webhook needs at least one table"));
        }
        Ok(Self {
            address,
            subscription: Subscription { name, tables, history: History::All },
            key: None,
        })
    }

    /// Signs each message with `secret`: base64, which may follow `whsec_`.
    ///
    /// # Errors
    ///
    /// Fails if it is not that.
    pub fn secret(self, secret: &str) -> Result<Self, WebhookError> {
        let encoded = secret.trim().trim_start_matches("whsec_");
        match forgiving_decode_to_vec(encoded.as_bytes()) {
            Ok(key) if !key.is_empty() => Ok(Self { key: Some(key), ..self }),
            _ => Err(WebhookError::Settings(
                "a webhook's secret is base64, as `openssl rand -base64 32` prints".into(),
            )),
        }
    }

    /// Keeps its position under this name, which lets its URL change. By default that is its host and a
    /// hash of its URL.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.subscription.name = name.into();
        self
    }

    /// Leaves out the slots up to `tip`, which is the chain's newest. Only the first run's counts.
    #[must_use]
    pub fn after_slot(mut self, tip: u64) -> Self {
        self.subscription.history = History::After(tip);
        self
    }

    /// Changes how a NATS server is reached, as by adding a login.
    ///
    /// # Errors
    ///
    /// As `change`.
    pub fn with_nats<E>(mut self, change: impl FnOnce(Nats) -> Result<Nats, E>) -> Result<Self, E> {
        if let Address::Nats { servers, .. } = &mut self.address {
            **servers = change(Nats::clone(servers))?;
        }
        Ok(self)
    }
}

impl From<StoreError> for WebhookError {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
}
