//! One subscription, across as many connections as it takes.

use std::{fmt::Display, time::Duration};

use carbon_core::{
    datasource::TransactionUpdate,
    error::{CarbonResult, Error},
};
use carbon_source::{Break, Reconnector};
use futures::FutureExt;
use tonic::{Code, Status};
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SubscribeRequest, subscribe_update::UpdateOneof,
};

use crate::{
    Geyser,
    connection::{Client, Received, Subscription},
    demands::{Demands, Replay, Stage},
};

/// The name of the filters that are added to the user's.
pub(crate) const OWN_FILTER: &str = "carbon";

pub(crate) struct Session<'a> {
    endpoint: &'a Geyser,
    request: SubscribeRequest,
    pub(crate) reconnector: Reconnector,
    connection: Option<Connection>,
    demands: Demands,
    stage: Stage,
    /// Whether the last error was the server's refusal of the request, rather than of the client.
    pub(crate) request_was_refused: bool,
}

struct Connection {
    client: Client,
    subscription: Subscription,
}

pub(crate) enum Message {
    Connected(Start),
    Transaction(Box<TransactionUpdate>),
    /// Of any other kind.
    Update(Box<UpdateOneof>),
    /// Nothing came for as long as the caller said.
    Paused,
}

/// Where a new connection starts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Tip,
    /// A replay was asked for. A server may accept that and start at its tip all the same, so a first
    /// slot is known to be whole only if it had ended before the subscription began.
    Replay {
        whole_up_to: u64,
    },
}

impl Start {
    /// Whether `slot` is whole, if it is the connection's first.
    pub(crate) fn covers(self, slot: u64) -> bool {
        matches!(self, Self::Replay { whole_up_to } if slot <= whole_up_to)
    }
}

enum Interruption {
    Status(Status),
    Other(Break),
    /// A new connection would not help.
    Fatal(Error),
}

impl From<Break> for Interruption {
    fn from(cause: Break) -> Self {
        Self::Other(cause)
    }
}

impl<'a> Session<'a> {
    /// A `blocks` filter of our own asks for seals, and is dropped if the server refuses it.
    pub(crate) fn new(endpoint: &'a Geyser, request: SubscribeRequest) -> CarbonResult<Self> {
        let has_seals =
            request.blocks.get(OWN_FILTER).is_some_and(|it| it.include_transactions == Some(false));
        Ok(Self {
            endpoint,
            request,
            reconnector: endpoint.reconnector()?,
            connection: None,
            demands: Demands::new(has_seals),
            stage: Stage::AskedForTheTip,
            request_was_refused: false,
        })
    }

    /// The next message, or `Paused` if none comes within `pause`.
    ///
    /// A new connection asks for a replay from `owed_from`, or from as near to it as the server can.
    /// The caller sees what that leaves out by the blocks' parents.
    pub(crate) async fn next(
        &mut self,
        owed_from: Option<u64>,
        pause: Option<Duration>,
    ) -> CarbonResult<Message> {
        loop {
            let read = match self.connection {
                Some(_) => self.read(pause).await,
                None => self.connect(owed_from).await,
            };
            let cause = match read {
                Ok(message) => return Ok(message),
                Err(Interruption::Status(status)) => self.judge(&status),
                Err(Interruption::Other(cause)) => cause,
                Err(Interruption::Fatal(error)) => return Err(error),
            };
            self.connection = None;
            self.reconnector.broke(cause).await?;
        }
    }

    /// The server's finalized slot, if it will say.
    pub(crate) async fn finalized_slot(&mut self) -> Option<u64> {
        self.connection.as_mut()?.client.slot_at(CommitmentLevel::Finalized).await
    }

    pub(crate) fn malformed(&self, slot: u64, error: &impl Display) -> Error {
        self.failure(&format!("a malformed update of slot {slot}: {error}"))
    }

    pub(crate) fn failure(&self, cause: &str) -> Error {
        Error::FailedToConsumeDatasource(self.reconnector.describe(cause))
    }

    async fn read(&mut self, pause: Option<Duration>) -> Result<Message, Interruption> {
        let Some(connection) = &mut self.connection else { return Ok(Message::Paused) };
        let next = self.reconnector.patiently(connection.subscription.next().map(Ok));
        let update = match pause {
            Some(pause) => tokio::time::timeout(pause, next).await.ok(),
            None => Some(next.await),
        };
        let Some(update) = update else { return Ok(Message::Paused) };
        let closed = || Break::Passing("the server ended the stream".into());
        let received = update?.map_err(Interruption::Status)?.ok_or_else(closed)?;
        self.stage = Stage::Flowing;
        self.demands.were_met();
        match received {
            Received::Transaction(update) => Ok(Message::Transaction(update)),
            Received::Other(update) => Ok(Message::Update(update)),
            Received::Malformed { slot, error } => {
                Err(Interruption::Fatal(self.malformed(slot, &error)))
            }
        }
    }

    async fn connect(&mut self, owed_from: Option<u64>) -> Result<Message, Interruption> {
        let mut client = self.reconnector.patiently(self.endpoint.connect()).await?;
        self.request.from_slot = match self.demands.replay {
            Replay::Whole => owed_from,
            Replay::Oldest => client.oldest_slot().await,
            Replay::Nothing => None,
        };
        let mut start = Start::Tip;
        self.stage = Stage::AskedForTheTip;
        if let Some(from_slot) = self.request.from_slot {
            let tip = client.slot_at(self.request.commitment()).await;
            start = Start::Replay { whole_up_to: tip.unwrap_or(from_slot) };
            self.stage = Stage::AskedForAReplay;
        }
        let subscribe = client.subscribe(self.request.clone()).map(Ok);
        let subscribed = self.reconnector.patiently(subscribe).await?;
        let subscription = subscribed.map_err(Interruption::Status)?;
        self.reconnector.connected();
        self.connection = Some(Connection { client, subscription });
        Ok(Message::Connected(start))
    }

    fn judge(&mut self, status: &Status) -> Break {
        let had_seals = self.demands.seals;
        let cause = self.demands.judge(status, self.stage);
        if had_seals && !self.demands.seals {
            self.request.blocks.remove(OWN_FILTER);
        }
        self.request_was_refused = status.code() == Code::InvalidArgument;
        cause
    }
}
