//! Reading a `postgres://` URL.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;

use super::tls;
use crate::error::Cause;

/// What a URL says.
pub(super) struct Settings {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// It is set in each transaction, since a pooler refuses it as an option of the connection.
    pub(super) search_path: Option<String>,
}

pub(super) fn parse(url: &str) -> Result<Settings, Cause> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut for_the_client = Vec::new();
    let mut roots = None;
    let mut verifies = false;
    let mut search_path = None;
    for pair in query.split('&') {
        let Some((key, value)) = form_urlencoded::parse(pair.as_bytes()).next() else { continue };
        // The client knows neither `verify-full` nor `sslrootcert`.
        match (&*key, lone_search_path(&value)) {
            ("sslrootcert", _) => roots = Some(value.to_string()),
            ("sslmode", _) if value.starts_with("verify-") => verifies = true,
            ("options", Some(path)) => search_path = Some(path.to_owned()),
            _ => for_the_client.push(pair),
        }
    }
    verifies |= roots.is_some();
    for_the_client.extend(verifies.then_some("sslmode=require"));
    let malformed = |_| Cause::Refused("the URL is malformed, or has an unknown option".into());
    let mut config: Config =
        format!("{base}?{}", for_the_client.join("&")).parse().map_err(malformed)?;
    // A server that vanishes must not hold a commit for the hours that TCP would wait.
    config
        .keepalives_idle(Duration::from_secs(30))
        .keepalives_interval(Duration::from_secs(10))
        .keepalives_retries(3)
        .tcp_user_timeout(Duration::from_secs(60));
    let tls = MakeRustlsConnect::new(tls::config(verifies, roots.filter(|it| it != "system"))?);
    Ok(Settings { config, tls, search_path })
}

/// The path in `-c search_path=PATH`, if the options say no more than that.
fn lone_search_path(options: &str) -> Option<&str> {
    let setting = options.strip_prefix("-c").or(options.strip_prefix("--"))?;
    let path = setting.trim_start().strip_prefix("search_path=")?;
    (!path.contains([' ', '\\', '\''])).then_some(path)
}
