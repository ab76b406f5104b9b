//! A file behind HTTP. No failure's text holds its URL.

use std::{ops::Range, time::Duration};

use reqwest::{
    Client, Response, StatusCode,
    header::{CONTENT_RANGE, ETAG, HeaderValue, LAST_MODIFIED, RANGE},
};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::Failure;
use crate::innermost_cause;

pub(super) struct RemoteFile {
    client: Client,
    url: Url,
    timeout: Duration,
    pub(super) size: u64,
    pub(super) serves_ranges: bool,
    /// Its ETag, or else its time.
    version: Option<HeaderValue>,
}

/// One reply's body.
pub(super) struct Download {
    response: Response,
    timeout: Duration,
    /// What comes before the range, from a server that always sends the whole file.
    to_skip: u64,
    /// What is still to come of the range.
    to_take: u64,
}

/// What a reply's headers say of its body.
struct Extent {
    start: u64,
    file_size: u64,
}

impl RemoteFile {
    pub(super) async fn open(url: &Url, timeout: Duration) -> Result<Option<Self>, Failure> {
        let client = Client::builder().no_gzip().build()?;
        let Some(response) = get(&client, url, 0..1, timeout).await? else { return Ok(None) };
        // A node redirects to its newest snapshot, which may be another by the next request.
        let mut url = url.clone();
        if response.url().origin() == url.origin() {
            url.set_path(response.url().path());
        }
        Ok(Some(Self {
            client,
            url,
            timeout,
            size: Extent::of(&response)?.file_size,
            serves_ranges: response.status() == StatusCode::PARTIAL_CONTENT,
            version: version_of(&response),
        }))
    }

    pub(super) fn name(&self) -> String {
        self.url.path().rsplit('/').next().unwrap_or_default().into()
    }

    pub(super) async fn download(&self, range: Range<u64>) -> Result<Download, Failure> {
        let response = get(&self.client, &self.url, range.clone(), self.timeout).await?;
        let response = response.ok_or_else(Failure::changed)?;
        let Extent { start, file_size } = Extent::of(&response)?;
        if file_size != self.size || version_of(&response) != self.version {
            return Err(Failure::changed());
        }
        if start != if self.serves_ranges { range.start } else { 0 } {
            return Err(Failure::Passing(
                "the server sends other bytes than were asked for".into(),
            ));
        }
        Ok(Download {
            response,
            timeout: self.timeout,
            to_skip: range.start - start,
            to_take: range.end - range.start,
        })
    }
}

impl Download {
    /// Adds at least `length` bytes, but none from beyond the range.
    pub(super) async fn append_to(
        &mut self,
        out: &mut Vec<u8>,
        length: u64,
    ) -> Result<(), Failure> {
        let mut deadline = Instant::now() + self.timeout;
        let mut added = 0;
        while added < length {
            let chunk = timeout_at(deadline, self.response.chunk()).await;
            let chunk = chunk.map_err(|_| too_slow(self.timeout))??;
            let chunk = chunk.ok_or_else(|| Failure::Passing("the reply ends early".into()))?;
            let skipped = self.to_skip.min(chunk.len() as u64);
            let taken = self.to_take.min(chunk.len() as u64 - skipped);
            out.extend_from_slice(&chunk[skipped as usize..][..taken as usize]);
            self.to_skip -= skipped;
            self.to_take -= taken;
            added += taken;
            if skipped > 0 {
                deadline = Instant::now() + self.timeout;
            }
        }
        Ok(())
    }
}

impl Extent {
    fn of(response: &Response) -> Result<Self, Failure> {
        let of_a_part = || {
            let header = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
            let (range, size) = header.strip_prefix("bytes ")?.split_once('/')?;
            Some(Self {
                start: range.split_once('-')?.0.parse().ok()?,
                file_size: size.parse().ok()?,
            })
        };
        let extent = match response.status() {
            StatusCode::PARTIAL_CONTENT => of_a_part(),
            _ => response.content_length().map(|file_size| Self { start: 0, file_size }),
        };
        extent.ok_or_else(|| Failure::Lasting("the server does not give the file's size".into()))
    }
}

/// `None` if there is no such file.
async fn get(
    client: &Client,
    url: &Url,
    range: Range<u64>,
    patience: Duration,
) -> Result<Option<Response>, Failure> {
    let range = format!("bytes={}-{}", range.start, range.end - 1);
    let request = client.get(url.clone()).header(RANGE, range).send();
    let response = timeout(patience, request).await.map_err(|_| too_slow(patience))??;
    let status = response.status();
    let cause = format!("the server answers {status}");
    match status {
        StatusCode::OK | StatusCode::PARTIAL_CONTENT => Ok(Some(response)),
        StatusCode::NOT_FOUND => Ok(None),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Err(Failure::Passing(cause)),
        _ if status.is_server_error() => Err(Failure::Passing(cause)),
        _ => Err(Failure::Lasting(cause)),
    }
}

fn version_of(response: &Response) -> Option<HeaderValue> {
    let headers = response.headers();
    headers.get(ETAG).or(headers.get(LAST_MODIFIED)).cloned()
}

fn too_slow(patience: Duration) -> Failure {
    Failure::Passing(format!("the server sends too little within {patience:?}"))
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(innermost_cause(&error.without_url()))
    }
}
