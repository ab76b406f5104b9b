//! An endpoint's URL, which may hold a key anywhere but in its host.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::SourceError;

/// Shorter parts of a URL are words like `v1`, not keys.
const MIN_SECRET_LENGTH: usize = 6;

/// An endpoint's URL, which shows as its scheme, host and port alone.
#[derive(Clone)]
pub struct Address {
    url: Url,
    secrets: Vec<String>,
}

impl Address {
    /// Reads `url`, which must have one of `schemes`. `headers` are values that may hold keys too.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL, without quoting it.
    pub fn parse<'a>(
        url: &str,
        schemes: [&str; 2],
        headers: impl Iterator<Item = &'a str>,
    ) -> Result<Self, SourceError> {
        let url = Url::parse(url.trim()).ok().filter(|url| schemes.contains(&url.scheme()));
        let [plain, secure] = schemes;
        let url = url.ok_or_else(|| {
            SourceError::new(format!("an endpoint must be a {plain}:// or {secure}:// URL"))
        })?;
        let in_query = url
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'))
            .map(|pair| pair.split_once('=').map_or(pair, |it| it.1));
        let parts = url
            .path()
            .split('/')
            .chain(in_query)
            .chain([url.username()])
            .chain(url.password())
            .map(str::to_owned);
        let parts = parts.chain(url.query_pairs().map(|pair| pair.1.into_owned()));
        let parts = parts.chain(headers.flat_map(str::split_whitespace).map(str::to_owned));
        let parts = parts.chain(login_secrets(&url));
        let secrets = parts.filter(|part| part.len() >= MIN_SECRET_LENGTH).collect();
        Ok(Self { url, secrets })
    }

    /// The whole URL, keys included.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// A server's text, made fit for a log: servers echo keys, and say anything at any length.
    pub fn scrub(&self, text: &str) -> String {
        let text =
            self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(400).collect()
    }
}

/// A URL's login as a server sees it: decoded, and in the header of HTTP's basic authentication.
fn login_secrets(url: &Url) -> Vec<String> {
    if url.username().is_empty() && url.password().is_none() {
        return Vec::new();
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user = decode(url.username());
    let password = decode(url.password().unwrap_or_default());
    let header = base64_simd::STANDARD.encode_to_string(format!("{user}:{password}"));
    vec![header, user, password]
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
