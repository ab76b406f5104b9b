//! One connection to a server: its stream of updates, and the questions asked beside it.

use std::time::Duration;

use carbon_core::{
    datasource::TransactionUpdate,
    transformers::yellowstone::bytes::{ReadError, UnreadTransaction},
};
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tonic::{
    Request, Status, Streaming,
    client::Grpc,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder},
    codegen::http::uri::PathAndQuery,
    service::interceptor::InterceptedService,
    transport::{self, Channel},
};
use tonic_prost::{ProstCodec, ProstEncoder};
use yellowstone_grpc_client::{GeyserGrpcBuilder, InterceptorXToken};
use yellowstone_grpc_proto::{
    geyser::{
        CommitmentLevel, GetSlotRequest, SubscribeReplayInfoRequest, SubscribeRequest,
        SubscribeRequestPing, SubscribeUpdate, geyser_client::GeyserClient,
        subscribe_update::UpdateOneof,
    },
    prost::{Message, bytes::Buf},
};

const SUBSCRIBE: PathAndQuery = PathAndQuery::from_static("/geyser.Geyser/Subscribe");
/// For the calls beside the stream, which it can do without.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(5);
const UNSENT_PONGS: usize = 1_000;

type Service = InterceptedService<Channel, InterceptorXToken>;

pub(crate) struct Client {
    questions: GeyserClient<Service>,
    subscriptions: Grpc<Service>,
}

pub(crate) struct Subscription {
    requests: mpsc::Sender<SubscribeRequest>,
    updates: Streaming<Frame>,
}

/// One message of a stream.
enum Frame {
    Update(Received),
    Ping,
    /// A pong, or a kind that is newer than our protocol files.
    Ignored,
}

/// An update from the server.
pub(crate) enum Received {
    Transaction(Box<TransactionUpdate>),
    /// A transaction that no other connection would bring in a better state.
    Malformed {
        slot: u64,
        error: ReadError,
    },
    Other(Box<UpdateOneof>),
}

impl Client {
    pub(crate) async fn connect(settings: GeyserGrpcBuilder) -> Result<Self, transport::Error> {
        let token = InterceptorXToken { x_token: settings.x_token, x_request_snapshot: false };
        let service = InterceptedService::new(settings.endpoint.connect().await?, token);
        let mut questions = GeyserClient::new(service.clone());
        let mut subscriptions = Grpc::new(service);
        if let Some(encoding) = settings.accept_compressed {
            questions = questions.send_compressed(encoding).accept_compressed(encoding);
            subscriptions = subscriptions.send_compressed(encoding).accept_compressed(encoding);
        }
        if let Some(limit) = settings.max_decoding_message_size {
            subscriptions = subscriptions.max_decoding_message_size(limit);
        }
        Ok(Self { questions, subscriptions })
    }

    /// The server's newest slot at `commitment`, if it will say.
    pub(crate) async fn slot_at(&mut self, commitment: CommitmentLevel) -> Option<u64> {
        let request = GetSlotRequest { commitment: Some(commitment.into()) };
        Some(answer(self.questions.get_slot(request)).await?.slot)
    }

    /// The oldest slot that the server can replay, if it will say.
    pub(crate) async fn oldest_slot(&mut self) -> Option<u64> {
        let question = self.questions.subscribe_replay_info(SubscribeReplayInfoRequest {});
        answer(question).await?.first_available
    }

    pub(crate) async fn subscribe(
        &mut self,
        request: SubscribeRequest,
    ) -> Result<Subscription, Status> {
        let (requests, mut later) = mpsc::channel(UNSENT_PONGS);
        let all = stream::iter([request]).chain(stream::poll_fn(move |task| later.poll_recv(task)));
        let is_ready = self.subscriptions.ready().await;
        is_ready.map_err(|error| Status::from_error(error.into()))?;
        let response = self.subscriptions.streaming(Request::new(all), SUBSCRIBE, Wire).await?;
        Ok(Subscription { requests, updates: response.into_inner() })
    }
}

async fn answer<T>(
    question: impl Future<Output = Result<tonic::Response<T>, Status>>,
) -> Option<T> {
    let response = tokio::time::timeout(QUESTION_TIMEOUT, question).await.ok()?.ok()?;
    Some(response.into_inner())
}

impl Subscription {
    /// The next update. `None` if the server ended the stream.
    pub(crate) async fn next(&mut self) -> Result<Option<Received>, Status> {
        loop {
            match self.updates.message().await? {
                Some(Frame::Update(received)) => return Ok(Some(received)),
                Some(Frame::Ping) => self.answer_a_ping().await,
                Some(Frame::Ignored) => {}
                None => return Ok(None),
            }
        }
    }

    async fn answer_a_ping(&mut self) {
        // A request that has a ping leaves the filters as they are.
        let ping = Some(SubscribeRequestPing { id: 1 });
        // If this fails, the stream is about to say why.
        let _ = self.requests.send(SubscribeRequest { ping, ..Default::default() }).await;
    }
}

/// Reads transactions with our own reader, and all else with the generated one.
struct Wire;

impl Codec for Wire {
    type Encode = SubscribeRequest;
    type Decode = Frame;
    type Encoder = ProstEncoder<SubscribeRequest>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstCodec::<SubscribeRequest, SubscribeUpdate>::raw_encoder(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Decoder for Wire {
    type Item = Frame;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Frame>, Status> {
        let message = buffer.copy_to_bytes(buffer.remaining());
        Frame::read(&message).map(Some)
    }
}

impl Frame {
    fn read(message: &[u8]) -> Result<Self, Status> {
        let Some(transaction) = UnreadTransaction::in_update(message).map_err(damaged)? else {
            return Ok(match SubscribeUpdate::decode(message).map_err(damaged)?.update_oneof {
                Some(UpdateOneof::Ping(_)) => Self::Ping,
                Some(UpdateOneof::Pong(_)) | None => Self::Ignored,
                Some(update) => Self::Update(Received::Other(update.into())),
            });
        };
        Ok(Self::Update(match transaction.read() {
            Ok(update) => Received::Transaction(update.into()),
            Err(error @ ReadError::NotProtobuf(_)) => return Err(damaged(error)),
            Err(error) => Received::Malformed { slot: transaction.slot, error },
        }))
    }
}

fn damaged(cause: impl ToString) -> Status {
    Status::internal(cause.to_string())
}
