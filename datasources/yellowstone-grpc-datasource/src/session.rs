//! One subscription, across as many connections as it takes.

use carbon_core::{
    error::{CarbonResult, Error},
    transformers::yellowstone::ConversionError,
};
use carbon_rpc::{Break, Lifeline};
use futures::{FutureExt, SinkExt, StreamExt};
use tonic::{Code, Status};
use yellowstone_grpc_client::{
    GeyserGrpcClient, GeyserGrpcClientError, GeyserStream, SubscribeRequestSink,
};
use yellowstone_grpc_proto::geyser::{
    SubscribeRequest, SubscribeRequestPing, subscribe_update::UpdateOneof,
};

use crate::Geyser;

/// The name of the filters that are added to the user's.
pub(crate) const OWN_FILTER: &str = "carbon";
/// A server also says that a replay failed when it only has nothing to replay yet.
const TRIES_FOR_A_REPLAY: u32 = 5;

pub(crate) struct Session<'a> {
    endpoint: &'a Geyser,
    request: SubscribeRequest,
    pub(crate) lifeline: Lifeline,
    connection: Option<Connection>,
    replay: Replay,
}

struct Connection {
    client: GeyserGrpcClient,
    requests: SubscribeRequestSink,
    updates: GeyserStream,
}

/// How much of the past the next connection asks for.
#[derive(Clone, Copy, PartialEq)]
enum Replay {
    /// All that is owed, which has failed so often.
    Whole(u32),
    /// What the server has.
    Oldest,
    Nothing,
}

pub(crate) enum Message {
    /// A new connection, and the slot from which it replays.
    Connected(Option<u64>),
    Update(Box<UpdateOneof>),
}

enum Interruption {
    Status(Status),
    Other(Break),
}

impl<'a> Session<'a> {
    pub(crate) fn new(endpoint: &'a Geyser, request: SubscribeRequest) -> CarbonResult<Self> {
        Ok(Self {
            endpoint,
            request,
            lifeline: endpoint.lifeline()?,
            connection: None,
            replay: Replay::Whole(0),
        })
    }

    /// The next message. A new connection asks for a replay from `owed_from`, or from as near to it
    /// as the server can. The caller sees what that leaves out by the blocks' parents.
    pub(crate) async fn next(&mut self, owed_from: Option<u64>) -> CarbonResult<Message> {
        loop {
            let read = match &mut self.connection {
                Some(connection) => self
                    .lifeline
                    .patiently(connection.next().map(Ok))
                    .await
                    .map(|it| it.map(Message::Update)),
                None => self.connect(owed_from).await,
            };
            let cause = match read.unwrap_or_else(|cause| Err(Interruption::Other(cause))) {
                Ok(message) => {
                    if matches!(message, Message::Update(_)) {
                        self.replay = Replay::Whole(0);
                    }
                    return Ok(message);
                }
                Err(Interruption::Status(status)) => self.judge(&status),
                Err(Interruption::Other(cause)) => cause,
            };
            self.connection = None;
            self.lifeline.broke(cause).await?;
        }
    }

    /// The server's finalized slot, if it will say.
    pub(crate) async fn finalized_slot(&mut self) -> Option<u64> {
        let answer = self
            .connection
            .as_mut()?
            .client
            .get_slot(Some(crate::CommitmentLevel::Finalized))
            .await;
        answer.ok().map(|it| it.slot)
    }

    pub(crate) fn malformed(&self, slot: u64, error: &ConversionError) -> Error {
        Error::FailedToConsumeDatasource(
            self.lifeline.describe(&format!("a malformed update of slot {slot}: {error}")),
        )
    }

    async fn connect(
        &mut self,
        owed_from: Option<u64>,
    ) -> Result<Result<Message, Interruption>, Break> {
        let mut client = self.lifeline.patiently(self.endpoint.connect()).await?;
        self.request.from_slot = match self.replay {
            Replay::Whole(_) => owed_from,
            Replay::Oldest => client
                .subscribe_replay_info()
                .await
                .ok()
                .and_then(|it| it.first_available)
                .filter(|&first| Some(first) > owed_from),
            Replay::Nothing => None,
        };
        Ok(match client.subscribe_with_request(Some(self.request.clone())).await {
            Ok((requests, updates)) => {
                self.lifeline.connected();
                self.connection = Some(Connection { client, requests, updates });
                Ok(Message::Connected(self.request.from_slot))
            }
            Err(GeyserGrpcClientError::TonicStatus(status)) => Err(Interruption::Status(status)),
            Err(other) => return Err(Break::Unreachable(carbon_rpc::innermost_cause(&other))),
        })
    }

    /// Also lowers what is asked for, if it was the replay that failed.
    fn judge(&mut self, status: &Status) -> Break {
        let (code, text) = (status.code(), status.message());
        let cause = format!("{text} ({code:?})");
        let is_replaying = self.request.from_slot.is_some();
        match (code, self.replay) {
            (Code::Unauthenticated | Code::PermissionDenied, _) => {
                return Break::Refused(format!("{cause}; check the token"));
            }
            (Code::OutOfRange, _) if text.contains("message length too large") => {
                return Break::Refused(format!("{cause}; raise `max_decoding_message_size`"));
            }
            (Code::OutOfRange, Replay::Whole(_)) if is_replaying => self.replay = Replay::Oldest,
            (Code::OutOfRange, _) => self.replay = Replay::Nothing,
            _ if is_replaying && text.contains("from_slot") => self.replay = Replay::Nothing,
            (Code::Internal, Replay::Whole(tries))
                if text.contains("replay") && tries < TRIES_FOR_A_REPLAY =>
            {
                self.replay = Replay::Whole(tries + 1);
            }
            (Code::Internal, _) if text.contains("replay") => self.replay = Replay::Nothing,
            (Code::InvalidArgument | Code::Unimplemented, _) => return Break::Refused(cause),
            (Code::Unavailable | Code::Unknown | Code::Cancelled, _) => {
                return Break::Unreachable(cause);
            }
            _ => {}
        }
        Break::Passing(cause)
    }
}

impl Connection {
    /// The next update that is not a ping or its answer.
    async fn next(&mut self) -> Result<Box<UpdateOneof>, Interruption> {
        loop {
            let closed =
                || Interruption::Other(Break::Passing("the server ended the stream".into()));
            match self
                .updates
                .next()
                .await
                .ok_or_else(closed)?
                .map_err(Interruption::Status)?
                .update_oneof
            {
                Some(UpdateOneof::Ping(_)) => {
                    // A request that has a ping leaves the filters as they are.
                    let answer = SubscribeRequest {
                        ping: Some(SubscribeRequestPing { id: 1 }),
                        ..Default::default()
                    };
                    // If this fails, the stream is about to say why.
                    let _ = self.requests.send(answer).await;
                }
                Some(UpdateOneof::Pong(_)) | None => {}
                Some(update) => return Ok(update.into()),
            }
        }
    }
}
