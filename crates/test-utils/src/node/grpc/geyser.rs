//! A Yellowstone Geyser server. Blocks are sent as they are produced, at any commitment.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tonic::{Request, Response, Status, Streaming};
use yellowstone_grpc_proto::geyser::{geyser_server::Geyser, subscribe_update::UpdateOneof, *};

use super::{Event, Fault, MockNode, Outlet, ReplayWindow, Replies, Shared, filters};
use crate::node::{Quirk, State, ledger::Produced};

const PING_EVERY_WHEN_STALLED: Duration = Duration::from_millis(20);

type Answer<T> = Result<Response<T>, Status>;

pub(super) struct Service(pub(super) Arc<Shared>);

#[tonic::async_trait]
impl Geyser for Service {
    type SubscribeStream = Replies<SubscribeUpdate>;
    type SubscribeDeshredStream = Replies<SubscribeUpdateDeshred>;
    type SubscribeGossipStream = Replies<SubscribeUpdateGossip>;

    async fn subscribe(
        &self,
        request: Request<Streaming<SubscribeRequest>>,
    ) -> Answer<Self::SubscribeStream> {
        let token = request.metadata().get("x-token").and_then(|it| it.to_str().ok()).unwrap_or("");
        if token != MockNode::KEY {
            self.0.state().receive("geyserRefused", &Value::Null, Vec::new());
            return Err(Status::unauthenticated(format!("the token {token} is not valid")));
        }
        Ok(Response::new(Outlet::start(&self.0, |outlet| serve(outlet, request.into_inner()))))
    }

    async fn subscribe_replay_info(
        &self,
        _: Request<SubscribeReplayInfoRequest>,
    ) -> Answer<SubscribeReplayInfoResponse> {
        Ok(Response::new(SubscribeReplayInfoResponse { first_available: oldest(&self.0.state()) }))
    }

    async fn get_slot(&self, request: Request<GetSlotRequest>) -> Answer<GetSlotResponse> {
        let commitment = request.get_ref().commitment().as_str_name().to_lowercase();
        Ok(Response::new(GetSlotResponse { slot: self.0.state().ledger.tip(&commitment) }))
    }

    async fn subscribe_deshred(
        &self,
        _: Request<Streaming<SubscribeDeshredRequest>>,
    ) -> Answer<Self::SubscribeDeshredStream> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn subscribe_gossip(
        &self,
        _: Request<SubscribeGossipRequest>,
    ) -> Answer<Self::SubscribeGossipStream> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn ping(&self, _: Request<PingRequest>) -> Answer<PongResponse> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn get_latest_blockhash(
        &self,
        _: Request<GetLatestBlockhashRequest>,
    ) -> Answer<GetLatestBlockhashResponse> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn get_block_height(
        &self,
        _: Request<GetBlockHeightRequest>,
    ) -> Answer<GetBlockHeightResponse> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn is_blockhash_valid(
        &self,
        _: Request<IsBlockhashValidRequest>,
    ) -> Answer<IsBlockhashValidResponse> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }

    async fn get_version(&self, _: Request<GetVersionRequest>) -> Answer<GetVersionResponse> {
        Err(Status::unimplemented("the mock node does not serve this"))
    }
}

async fn serve(
    mut outlet: Outlet<SubscribeUpdate>,
    mut requests: Streaming<SubscribeRequest>,
) -> Result<(), Status> {
    let Some(mut request) = requests.message().await? else { return Ok(()) };
    // The live stream was joined before this, so a replay can overlap it.
    let (fault, replayed) = {
        let mut state = outlet.shared.state();
        (
            state.receive("geyserSubscribe", &describe(&request), Vec::new()),
            replay(&state, &request),
        )
    };
    let ping = || [UpdateOneof::Ping(SubscribeUpdatePing {})];
    match fault {
        Some(Fault::Stall) => loop {
            send_all(&outlet, ping()).await?;
            tokio::time::sleep(PING_EVERY_WHEN_STALLED).await;
        },
        Some(Fault::Error(code)) => {
            return Err(Status::new((code as i32).into(), "a scripted fault"));
        }
        Some(_) => return Ok(()),
        None => send_all(&outlet, ping()).await?,
    }
    for block in replayed? {
        send_all(&outlet, updates_of(&outlet, &request, &block)).await?;
    }
    let starts_late =
        request.from_slot.is_some() && outlet.shared.state().quirks.has(Quirk::UnservedReplay);
    let mut missed_updates = usize::from(starts_late);
    loop {
        tokio::select! {
            event = outlet.next_event() => match event? {
                Event::Block(block) => {
                    let updates = updates_of(&outlet, &request, &block).into_iter();
                    send_all(&outlet, updates.skip(std::mem::take(&mut missed_updates))).await?;
                }
                Event::Account(slot, address, account) => send_all(&outlet, filters::account(&request, slot, &address, &account)).await?,
                Event::Disconnect => {}
            },
            Ok(Some(newer)) = requests.message() => match newer.ping {
                Some(SubscribeRequestPing { id }) => {
                    outlet.shared.state().receive("geyserPing", &describe(&newer), Vec::new());
                    send_all(&outlet, [UpdateOneof::Pong(SubscribeUpdatePong { id })]).await?;
                }
                None => request = newer,
            },
        }
    }
}

fn updates_of(
    outlet: &Outlet<SubscribeUpdate>,
    request: &SubscribeRequest,
    block: &Produced,
) -> Vec<UpdateOneof> {
    let state = outlet.shared.state();
    let finalized = state.ledger.tip("finalized").min(block.id.slot);
    filters::block(request, block, finalized, &state.quirks)
}

async fn send_all(
    outlet: &Outlet<SubscribeUpdate>,
    updates: impl IntoIterator<Item = UpdateOneof>,
) -> Result<(), Status> {
    for update in updates {
        outlet.send(SubscribeUpdate { update_oneof: Some(update), ..Default::default() }).await?;
    }
    Ok(())
}

fn oldest(state: &State) -> Option<u64> {
    match state.grpc.window {
        ReplayWindow::Unlimited => Some(0),
        ReplayWindow::Slots(slots) | ReplayWindow::SlotsSilently(slots) => {
            Some(state.ledger.tip("processed").saturating_sub(slots))
        }
        ReplayWindow::Off => None,
    }
}

/// The blocks to send before the live ones, or why the request is refused.
fn replay(state: &State, request: &SubscribeRequest) -> Result<Vec<Arc<Produced>>, Status> {
    let has = |quirk| state.quirks.has(quirk);
    if has(Quirk::NoBlocksFilter) && !request.blocks.is_empty() {
        return Err(Status::invalid_argument("too many filters"));
    }
    let Some(from_slot) = request.from_slot.filter(|_| !has(Quirk::UnservedReplay)) else {
        return Ok(Vec::new());
    };
    let oldest = oldest(state).ok_or_else(|| Status::internal("from_slot is not supported"))?;
    if has(Quirk::ExactReplay) && !request.blocks.is_empty() {
        return Err(Status::invalid_argument("blocks are not possible to replay"));
    }
    if has(Quirk::ExactReplay)
        && (from_slot < oldest || !state.ledger.blocks.contains_key(&from_slot))
    {
        return Err(Status::invalid_argument(format!(
            "failed to get replay position for slot {from_slot}"
        )));
    }
    if from_slot < oldest && matches!(state.grpc.window, ReplayWindow::Slots(_)) {
        return Err(if has(Quirk::InternalReplayError) {
            Status::internal(format!(
                "broadcast from {from_slot} is not available, last available: {oldest}"
            ))
        } else {
            Status::out_of_range(format!("slot {from_slot} is gone; the oldest is {oldest}"))
        });
    }
    Ok(state.ledger.blocks.range(from_slot.max(oldest)..).map(|it| Arc::clone(it.1)).collect())
}

/// The main parts of a request, for a test to look at.
fn describe(request: &SubscribeRequest) -> Value {
    let transactions = request.transactions.iter().map(|(name, it)| {
        (
            name.clone(),
            json!({ "account_include": it.account_include, "failed": it.failed, "vote": it.vote }),
        )
    });
    let accounts =
        request.accounts.iter().map(|(name, it)| (name.clone(), json!({ "owner": it.owner })));
    json!({
        "from_slot": request.from_slot,
        "commitment": request.commitment().as_str_name(),
        "ping": request.ping.is_some(),
        "transactions": transactions.collect::<Value>(),
        "accounts": accounts.collect::<Value>(),
    })
}
