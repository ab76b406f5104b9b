//! One URL, and one attempt at a request to it.

use std::{
    io::{Read, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use reqwest::{
    Client, Response,
    header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER},
};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Address, Answer, Buffers, Class, Endpoints, Failure, RpcError,
    pacer::Pacer,
    packing::{self, Packing},
};

/// A reply that comes more slowly than this, over a whole timeout, counts as stalled.
const LEAST_BYTES_PER_SECOND: f64 = 16_384.0;
/// How much of an HTTP error's body is read for its explanation, and for how long.
const EXPLANATION_BYTES: usize = 2_048;
const EXPLANATION_TIME: Duration = Duration::from_secs(2);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 86_400);

#[derive(Debug)]
pub(super) struct Endpoint {
    pub(super) address: Address,
    client: Client,
    headers: HeaderMap,
    pacer: Pacer,
    has_answered: AtomicBool,
    timeout: Duration,
    max_reply_bytes: u64,
    buffers: Buffers,
    /// Apart from the others, which are ten times as large.
    packed_buffers: Buffers,
}

impl Endpoint {
    /// One for each URL. They share a client and its buffers.
    pub(super) fn all_of(config: &Endpoints) -> Result<Vec<Self>, RpcError> {
        let client = Client::builder()
            .connect_timeout(config.timeout.min(Duration::from_secs(10)))
            // A redirect would carry the headers to another host.
            .redirect(reqwest::redirect::Policy::none())
            // Another crate of the program may turn these on, and they work on the async threads.
            .no_gzip()
            .no_zstd()
            .build()
            .map_err(|error| RpcError::new(format!("cannot make an HTTP client: {error}")))?;
        let buffers = Buffers::default();
        let packed_buffers = Buffers::default();
        let mut endpoints = Vec::new();
        for (url, headers) in &config.urls {
            let header_values = headers.iter().map(|(_, value)| value.as_str());
            endpoints.push(Self {
                address: Address::parse(url, ["http", "https"], header_values)?,
                client: client.clone(),
                headers: header_map(headers)?,
                pacer: Pacer::new(config.spacing),
                has_answered: false.into(),
                timeout: config.timeout.min(LONGEST_TIMEOUT),
                max_reply_bytes: config.max_reply_bytes,
                buffers: buffers.clone(),
                packed_buffers: packed_buffers.clone(),
            });
        }
        Ok(endpoints)
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    /// Waits for its turn, sends `request` once, and reads the reply.
    pub(super) async fn attempt<A: Answer>(
        &self,
        request: String,
        answer: Arc<A>,
    ) -> Result<A::Value, Failure> {
        let epoch = self.pacer.turn().await;
        let outcome = self.fetch(request, answer).await;
        match &outcome {
            Err(Failure { class: Class::Throttled(wait), .. }) => {
                self.pacer.throttled(epoch, *wait)
            }
            _ => self.pacer.succeeded(),
        }
        outcome
    }

    async fn fetch<A: Answer>(&self, request: String, answer: Arc<A>) -> Result<A::Value, Failure> {
        let post = self.client.post(self.address.url().clone()).headers(self.headers.clone());
        let patience = self.timeout * A::PATIENCE;
        let response = timeout(patience, post.body(request).send())
            .await
            .map_err(|_| Failure::new(Class::Passing, format!("timed out after {patience:?}")))?
            .map_err(Failure::of_request)?;
        self.has_answered.store(true, Relaxed);
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let max_bytes = self.max_reply_bytes.saturating_mul(A::ROOM);
        let packing = Packing::of(response.headers());
        let mut body =
            answer.body(if packing.is_some() { &self.packed_buffers } else { &self.buffers });
        self.receive(response, &mut body, max_bytes).await?;
        let buffers = self.buffers.clone();
        let read = move || {
            let Some(packing) = packing else { return answer.read(body) };
            let mut plain = answer.body(&buffers);
            packing.inflate(body, &mut plain, max_bytes)?;
            answer.read(plain)
        };
        let read = tokio::task::spawn_blocking(read).await;
        read.map_err(|panic| Failure::new(Class::Refused, panic))?
    }

    /// The deadline moves on each time that enough has come, so a trickle cannot hold it open.
    async fn receive(
        &self,
        mut response: Response,
        body: &mut impl Write,
        max_bytes: u64,
    ) -> Result<(), Failure> {
        let enough = (LEAST_BYTES_PER_SECOND * self.timeout.as_secs_f64()) as u64;
        let mut deadline = Instant::now() + self.timeout;
        let mut received = 0;
        let mut next_mark = enough;
        loop {
            let Ok(chunk) = timeout_at(deadline, response.chunk()).await else {
                let cause = format!("timed out: under {enough} bytes came in {:?}", self.timeout);
                return Err(Failure::new(Class::Passing, cause));
            };
            let Some(chunk) = chunk.map_err(Failure::of_request)? else { return Ok(()) };
            received += chunk.len() as u64;
            if received > max_bytes {
                return Err(Failure::of_size(max_bytes));
            }
            body.write_all(&chunk)
                .map_err(|error| Failure::new(Class::Refused, RpcError::from(error)))?;
            if received >= next_mark {
                deadline = Instant::now() + self.timeout;
                next_mark = received + enough;
            }
        }
    }
}

fn header_map(given: &[(String, String)]) -> Result<HeaderMap, RpcError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT_ENCODING, packing::ACCEPTED);
    for (name, value) in given {
        let (Ok(name), Ok(mut value)) = (name.parse::<HeaderName>(), value.parse::<HeaderValue>())
        else {
            return Err(RpcError::new("a header is malformed"));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// Providers explain their plans' limits in the body of an HTTP error.
async fn refusal(mut response: Response) -> Failure {
    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let status = response.status().as_u16();
    let mut body = Vec::new();
    let read = async {
        while body.len() < EXPLANATION_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    // The status alone will do.
    let _ = timeout(EXPLANATION_TIME, read).await;
    if let Some(packing) = Packing::of(response.headers()) {
        let packed = std::mem::take(&mut body);
        let _ = (packing.inflater(packed.as_slice()))
            .and_then(|text| text.take(EXPLANATION_BYTES as u64).read_to_end(&mut body));
    }
    Failure::of_status(status, seconds.map(Duration::from_secs)).explained_by(&body)
}
