//! Which web pages may use the API.

use std::{str::FromStr, time::Duration};

use axum::http::{
    HeaderMap, HeaderValue, Method,
    header::{HOST, ORIGIN},
};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::Url;

/// How long a browser may remember that it is allowed.
const REMEMBERED: Duration = Duration::from_secs(600);

/// Where a web page comes from, such as `http://localhost:5173`, or `*` for anywhere.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin(Option<String>);

/// Some text is no [`Origin`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "an origin is a scheme and a host with no path, such as http://localhost:5173, or * for any"
)]
#[non_exhaustive]
pub struct OriginError;

#[derive(Debug, Clone, Default)]
pub(crate) struct Origins(pub(crate) Vec<Origin>);

impl FromStr for Origin {
    type Err = OriginError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "*" {
            return Ok(Self(None));
        }
        let url = Url::parse(text).map_err(|_| OriginError)?;
        let origin = url.origin().ascii_serialization();
        let is_only_an_origin = url.as_str() == format!("{origin}/") && !origin.contains('*');
        if is_only_an_origin { Ok(Self(Some(origin))) } else { Err(OriginError) }
    }
}

impl Origins {
    /// Tells browsers who may read the replies.
    pub(crate) fn cors(&self) -> CorsLayer {
        let origins = self.clone();
        CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(move |origin, _| origins.has(origin)))
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .max_age(REMEMBERED)
    }

    /// A browser lets any page open a socket, and only says whose it is. Other clients say nothing.
    pub(crate) fn may_open_a_socket(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(ORIGIN) else { return true };
        let host_of_the_page = origin.to_str().ok().and_then(|it| Some(it.split_once("://")?.1));
        let is_our_own =
            headers.get(HOST).zip(host_of_the_page).is_some_and(|(ours, its)| ours == its);
        is_our_own || self.has(origin)
    }

    fn has(&self, origin: &HeaderValue) -> bool {
        self.0.iter().any(|Origin(allowed)| allowed.as_ref().is_none_or(|it| origin == it))
    }
}
