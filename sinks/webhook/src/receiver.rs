//! One try at handing a message over. No failure's text holds the URL.

use std::{
    error::Error,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, UNIX_EPOCH},
};

use async_nats::{Client, HeaderMap, RequestErrorKind, header::NATS_MESSAGE_ID, jetstream};
use carbon_nats::Nats;
use url::Url;

use crate::message::Message;

const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) enum Address {
    Http(Url),
    Nats { servers: Box<Nats>, subject: String },
}

/// It connects at its first message, and anew after any failure.
pub(crate) struct Receiver<'a> {
    address: &'a Address,
    key: Option<&'a [u8]>,
    http: Option<reqwest::Client>,
    nats: Option<Subject>,
}

struct Subject {
    client: Client,
    /// Whether a JetStream stream keeps it.
    is_kept: bool,
}

type Failure = Box<dyn Error + Send + Sync>;

impl<'a> Receiver<'a> {
    pub(crate) fn new(address: &'a Address, key: Option<&'a [u8]>) -> Self {
        Self { address, key, http: None, nats: None }
    }

    pub(crate) async fn send(&mut self, message: &Message) -> Result<(), String> {
        let headers = message.headers(self.key, UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        let sent = async {
            match self.address {
                Address::Http(url) => self.post(url, message, headers).await,
                Address::Nats { servers, subject } => {
                    self.publish(servers, subject, message, headers).await
                }
            }
        };
        match tokio::time::timeout(TIMEOUT, sent).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) => {
                let causes = std::iter::successors(Some(&*error as &dyn Error), |&it| it.source());
                Err(causes.last().map(ToString::to_string).unwrap_or_default())
            }
            Err(_) => Err(format!("no answer within {TIMEOUT:?}")),
        }
    }

    async fn post(
        &mut self,
        url: &Url,
        message: &Message,
        headers: Vec<(&str, String)>,
    ) -> Result<(), Failure> {
        let client = match &self.http {
            Some(client) => client,
            // A redirect would turn the POST into a GET, which a receiver may well accept.
            None => self.http.insert(
                reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?,
            ),
        };
        let mut request = client.post(url.clone()).body(message.body.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        match request.send().await.map_err(reqwest::Error::without_url)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answers {status}").into()),
        }
    }

    async fn publish(
        &mut self,
        servers: &Nats,
        subject: &str,
        message: &Message,
        headers: Vec<(&'static str, String)>,
    ) -> Result<(), Failure> {
        let open = match self.nats.take() {
            Some(open) => open,
            None => Subject::connect(servers, subject).await?,
        };
        let mut map = HeaderMap::new();
        map.insert(NATS_MESSAGE_ID, message.id.as_str());
        headers.into_iter().for_each(|(name, value)| map.insert(name, value));
        open.publish(subject.into(), map, message.body.clone()).await?;
        self.nats = Some(open);
        Ok(())
    }
}

impl Subject {
    async fn connect(servers: &Nats, subject: &str) -> Result<Self, Failure> {
        let client = servers.client().await.map_err(|error| error.cause_text())?;
        let is_kept = jetstream::new(client.clone()).stream_by_subject(subject).await.is_ok();
        if !is_kept {
            log::warn!(
                "no JetStream stream keeps {subject}, so only present subscribers get its messages"
            );
        }
        Ok(Self { client, is_kept })
    }

    async fn publish(
        &self,
        subject: String,
        headers: HeaderMap,
        body: String,
    ) -> Result<(), Failure> {
        let client = &self.client;
        let limit = client.server_info().max_payload;
        if body.len() > limit {
            return Err(format!(
                "a message of {} bytes is over the server's max_payload, {limit}",
                body.len()
            )
            .into());
        }
        if self.is_kept {
            jetstream::new(client.clone())
                .publish_with_headers(subject, headers, body.into())
                .await?
                .await?;
            return Ok(());
        }
        let connections = || client.statistics().connects.load(Relaxed);
        let before = connections();
        client.publish_with_headers(subject, headers, body.into()).await?;
        // The server answers in order, so its "nobody is there" shows that it has the message.
        match client.request("carbon.webhook.ping", "".into()).await {
            Err(error) if error.kind() != RequestErrorKind::NoResponders => Err(error.into()),
            _ if connections() != before => Err("the connection was lost".into()),
            _ => Ok(()),
        }
    }
}
