//! `/metrics`, `/health` and `/ready` over HTTP.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, PoisonError, Weak},
    task::Poll,
    time::Duration,
};

use carbon_core::{
    error::{CarbonResult, Error},
    monitor,
};
use hyper::{
    Request, Response, StatusCode,
    header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    task::{AbortHandle, JoinSet},
};

use crate::PrometheusMetrics;

const MAX_CONNECTIONS: usize = 64;

pub(crate) type Served = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Where and how to serve.
#[derive(Debug, Clone)]
pub struct PrometheusServerConfig {
    /// The address; `0.0.0.0:9464` by default.
    pub listen_addr: SocketAddr,
    /// Whether any web page may read the answers; so by default.
    pub enable_cors: bool,
    /// How long one request may take; 30 by default.
    pub request_timeout_secs: u64,
}

impl Default for PrometheusServerConfig {
    fn default() -> Self {
        Self {
            listen_addr: (Ipv4Addr::UNSPECIFIED, 9464).into(),
            enable_cors: true,
            request_timeout_secs: 30,
        }
    }
}

impl PrometheusServerConfig {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the address.
    #[must_use]
    pub fn listen_addr(self, listen_addr: SocketAddr) -> Self {
        Self { listen_addr, ..self }
    }

    /// Sets whether any web page may read the answers.
    #[must_use]
    pub fn enable_cors(self, enable_cors: bool) -> Self {
        Self { enable_cors, ..self }
    }

    /// Sets how long one request may take.
    #[must_use]
    pub fn request_timeout_secs(self, request_timeout_secs: u64) -> Self {
        Self { request_timeout_secs, ..self }
    }
}

/// [`run_metrics_server_with_config`], with the defaults.
pub async fn run_default_metrics_server() -> Served {
    run_metrics_server_with_config(PrometheusServerConfig::new()).await
}

/// [`run_metrics_server_with_config`], at `address`.
pub async fn run_metrics_server(address: SocketAddr) -> Served {
    run_metrics_server_with_config(PrometheusServerConfig::new().listen_addr(address)).await
}

/// Serves until the future is dropped.
///
/// # Errors
///
/// Fails if the address cannot be bound.
pub async fn run_metrics_server_with_config(config: PrometheusServerConfig) -> Served {
    let _serving = Shared::at(config)?;
    std::future::pending().await
}

/// A server, which stops when its last user drops it.
#[derive(Debug)]
pub(crate) struct Shared {
    address: SocketAddr,
    /// The task only borrows it, so that the port is free as soon as this is dropped.
    _listener: Arc<TcpListener>,
    task: AbortHandle,
}

impl Shared {
    pub(crate) fn at(config: PrometheusServerConfig) -> CarbonResult<Arc<Self>> {
        static SERVERS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());
        let (mut servers, address) =
            (SERVERS.lock().unwrap_or_else(PoisonError::into_inner), config.listen_addr);
        servers.retain(|server| server.strong_count() > 0);
        if let Some(running) =
            servers.iter().filter_map(Weak::upgrade).find(|it| it.address == address)
        {
            return Ok(running);
        }
        let cannot = |error| Error::Custom(format!("cannot serve metrics at {address}: {error}"));
        let listener = Arc::new(bind(address).map_err(cannot)?);
        log::info!("serving metrics at http://{}/metrics", listener.local_addr().map_err(cannot)?);
        let task = tokio::spawn(serve(Arc::downgrade(&listener), config)).abort_handle();
        let server = Arc::new(Self { address, _listener: listener, task });
        servers.push(Arc::downgrade(&server));
        Ok(server)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

async fn serve(listener: Weak<TcpListener>, config: PrometheusServerConfig) {
    let (mut connections, timeout) =
        (JoinSet::new(), Duration::from_secs(config.request_timeout_secs.max(1)));
    loop {
        if connections.len() == MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let accept = std::future::poll_fn(|context| {
            listener.upgrade().map_or(Poll::Pending, |it| it.poll_accept(context))
        });
        let stream = match accept.await {
            Ok((stream, _)) => stream,
            Err(error) => {
                log::warn!("the metrics server cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(answer(&request, config.enable_cors)))
        });
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        connections.spawn(tokio::time::timeout(timeout, connection));
    }
}

fn answer<B>(request: &Request<B>, enable_cors: bool) -> Response<String> {
    let (status, text) = match request.uri().path() {
        "/metrics" => (StatusCode::OK, PrometheusMetrics::prometheus_text()),
        "/health" => (StatusCode::OK, "ok\n".into()),
        "/ready" => match monitor::problems().join("\n") {
            none if none.is_empty() => (StatusCode::OK, "ready\n".into()),
            problems => (StatusCode::SERVICE_UNAVAILABLE, problems + "\n"),
        },
        _ => (StatusCode::NOT_FOUND, "the paths are /metrics, /health and /ready\n".into()),
    };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    if enable_cors {
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    }
    response
}
