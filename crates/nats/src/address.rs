//! Where the servers are, and how to log in.

use std::{fmt, path::PathBuf, time::Duration};

use async_nats::{Client, ConnectOptions, ServerAddr};
use carbon_core::error::{CarbonResult, Error};
use percent_encoding::percent_decode_str;
use url::Url;

const DEFAULT_NAME: &str = "carbon";
const DEFAULT_PORT: u16 = 4222;
/// A server that has missed three of these is left for another.
const PING_EVERY: Duration = Duration::from_secs(5);

/// A server or cluster, and the name of one queue on it. It never shows a secret.
#[derive(Clone)]
pub struct Nats {
    servers: Vec<ServerAddr>,
    pub(crate) name: String,
    user: Option<String>,
    password: Option<String>,
    credentials: Option<PathBuf>,
    nkey: Option<String>,
    authority: Option<PathBuf>,
    certificate: Option<(PathBuf, PathBuf)>,
    pub(crate) replicas: Option<usize>,
}

impl Nats {
    /// From URLs joined by commas, each `nats://[USER:PASSWORD@ or TOKEN@]HOST[:PORT][/NAME]`.
    /// `tls://` insists on TLS. The name is `carbon` by default.
    ///
    /// ```
    /// let nats = carbon_nats::Nats::new("nats://me:secret@one,nats://two:4223/pump")?;
    /// assert_eq!(nats.to_string(), "NATS at one:4222, two:4223");
    /// # Ok::<(), carbon_core::error::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL, which it does not quote.
    pub fn new(urls: &str) -> CarbonResult<Self> {
        let form = "a NATS URL is nats://[USER:PASSWORD@]HOST[:PORT][/NAME], with special characters percent-encoded";
        let parsed: Option<Vec<_>> = urls.split(',').map(parse).collect();
        let (urls, servers): (Vec<_>, _) =
            parsed.ok_or_else(|| Error::Custom(form.into()))?.into_iter().unzip();
        let first = |part: fn(&Url) -> &str| {
            let given = urls.iter().map(part).find(|text| !text.is_empty());
            given.map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned())
        };
        let name = first(|url| url.path().trim_matches('/')).unwrap_or(DEFAULT_NAME.into());
        if name.len() > 64
            || !name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
        {
            return Err(Error::Custom(
                "a queue's name is up to 64 letters, digits, - and _".into(),
            ));
        }
        Ok(Self {
            servers,
            name,
            user: first(Url::username),
            password: first(|url| url.password().unwrap_or_default()),
            credentials: None,
            nkey: None,
            authority: None,
            certificate: None,
            replicas: None,
        })
    }

    /// Whether `text` is meant as a NATS URL.
    pub fn is_url(text: &str) -> bool {
        ["nats://", "tls://"].iter().any(|scheme| text.trim_start().starts_with(scheme))
    }

    /// Logs in with a `.creds` file.
    #[must_use]
    pub fn credentials(self, file: impl Into<PathBuf>) -> Self {
        Self { credentials: Some(file.into()), ..self }
    }

    /// Logs in with the seed of an NKey.
    #[must_use]
    pub fn nkey(self, seed: impl Into<String>) -> Self {
        Self { nkey: Some(seed.into()), ..self }
    }

    /// Insists on TLS, and trusts the authority in this PEM file.
    #[must_use]
    pub fn authority(self, file: impl Into<PathBuf>) -> Self {
        Self { authority: Some(file.into()), ..self }
    }

    /// Insists on TLS, and presents the certificate and key in these PEM files.
    #[must_use]
    pub fn client_certificate(
        self,
        certificate: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
    ) -> Self {
        Self { certificate: Some((certificate.into(), key.into())), ..self }
    }

    /// Sets how many servers hold a stream that is made: by default 3 in a cluster, and otherwise 1.
    #[must_use]
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas: Some(replicas), ..self }
    }

    /// A plain connection, which needs no JetStream.
    ///
    /// # Errors
    ///
    /// Fails at once if no server answers or the login is refused.
    pub async fn client(&self) -> CarbonResult<Client> {
        let mut options = ConnectOptions::new().name("carbon").ping_interval(PING_EVERY);
        options = match (self.user.clone(), self.password.clone()) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        };
        if let Some(file) = &self.credentials {
            let unread = |error| Error::Custom(format!("{}: {error}", file.display()));
            options = options.credentials_file(file).await.map_err(unread)?;
        }
        if let Some(seed) = &self.nkey {
            options = options.nkey(seed.trim().into());
        }
        if let Some(file) = self.authority.clone() {
            options = options.add_root_certificates(file).require_tls(true);
        }
        if let Some((certificate, key)) = self.certificate.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        let connected = options.connect(self.servers.as_slice()).await;
        connected.map_err(|error| Error::Custom(format!("cannot connect to {self}: {error}")))
    }
}

/// The URL, and its server alone.
fn parse(text: &str) -> Option<(Url, ServerAddr)> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| Nats::is_url(text) && url.query().or(url.fragment()).is_none())?;
    let server =
        format!("{}://{}:{}", url.scheme(), url.host()?, url.port().unwrap_or(DEFAULT_PORT));
    Some((url, server.parse().ok()?))
}

impl fmt::Display for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.servers.iter().map(|it| format!("{}:{}", it.host(), it.port()));
        write!(f, "NATS at {}", Vec::from_iter(places).join(", "))
    }
}

impl fmt::Debug for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
