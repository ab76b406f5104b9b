//! The gRPC services, on the node's one port.

pub(crate) mod encode;
mod filters;
mod geyser;
mod shreds;

use std::{pin::Pin, sync::Arc};

use axum::{Router, routing::post};
use futures::Stream;
use tokio::sync::{broadcast, mpsc};
use tonic::Status;
use yellowstone_grpc_proto::geyser::geyser_server::GeyserServer;

pub use self::filters::transactions as geyser_transactions;
use super::{Event, Fault, MockNode, Shared};

type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// What a Geyser server does when it is asked for past slots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplayWindow {
    /// It replays from any slot.
    #[default]
    Unlimited,
    /// It replays this many slots below the tip, and refuses more as out of range.
    Slots(u64),
    /// It replays this many, and starts there without a word when asked for more.
    SlotsSilently(u64),
    /// It refuses to replay.
    Off,
}

#[derive(Debug, Default)]
pub(super) struct Settings {
    window: ReplayWindow,
    lag_limit: Option<usize>,
    cut_offs: usize,
}

impl MockNode {
    /// Its Yellowstone gRPC and ShredStream URL. Yellowstone takes [`KEY`](Self::KEY) as its token.
    pub fn grpc_url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Sets how far Yellowstone replays.
    pub fn replay_window(&self, window: ReplayWindow) {
        self.shared.state().grpc.window = window;
    }

    /// Cuts off a gRPC reader that is more than this many blocks behind.
    pub fn lag_limit(&self, blocks: usize) {
        self.shared.state().grpc.lag_limit = Some(blocks);
    }

    /// How many readers have been cut off for lagging.
    pub fn cut_offs(&self) -> usize {
        self.shared.state().grpc.cut_offs
    }
}

pub(super) fn add_routes(routes: Router<Arc<Shared>>, shared: &Arc<Shared>) -> Router<Arc<Shared>> {
    routes
        .route_service(
            "/geyser.Geyser/{method}",
            GeyserServer::new(geyser::Service(Arc::clone(shared))),
        )
        .route("/shredstream.ShredstreamProxy/SubscribeEntries", post(shreds::subscribe))
}

/// One subscriber's stream.
struct Outlet<T> {
    shared: Arc<Shared>,
    events: broadcast::Receiver<Event>,
    sender: mpsc::Sender<Result<T, Status>>,
}

impl<T: Send + 'static> Outlet<T> {
    /// Streams what `serve` sends, and then its error if it has one.
    fn start<F>(shared: &Arc<Shared>, serve: impl FnOnce(Self) -> F) -> Replies<T>
    where
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        let serving = serve(Self {
            shared: Arc::clone(shared),
            events: shared.events.subscribe(),
            sender: sender.clone(),
        });
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = serving => outcome,
                () = sender.closed() => return,
            };
            if let Err(status) = outcome {
                // The reader may have gone.
                let _ = sender.send(Err(status)).await;
            }
        });
        Box::pin(futures::stream::poll_fn(move |context| receiver.poll_recv(context)))
    }

    async fn send(&self, message: T) -> Result<(), Status> {
        let fault = self.shared.state().faults.next("grpcMessage");
        match fault {
            Some(Fault::Stall) => std::future::pending().await,
            Some(_) => Err(Status::unavailable("a scripted fault")),
            None => self
                .sender
                .send(Ok(message))
                .await
                .map_err(|_| Status::cancelled("the reader left")),
        }
    }

    /// Safe to cancel.
    async fn next_event(&mut self) -> Result<Event, Status> {
        let event = self.events.recv().await;
        let settings = &mut self.shared.state().grpc;
        match event {
            Ok(Event::Disconnect) => Err(Status::unavailable("the server is restarting")),
            Ok(event) if settings.lag_limit.is_none_or(|limit| self.events.len() <= limit) => {
                Ok(event)
            }
            _ => {
                settings.cut_offs += 1;
                Err(Status::internal("lagged to send an update"))
            }
        }
    }
}
