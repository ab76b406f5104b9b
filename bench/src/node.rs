//! A node that serves a [`Chain`] over JSON-RPC and Yellowstone gRPC, from a process of its own.

use std::{
    collections::HashMap,
    convert::Infallible,
    env,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{
        HeaderMap, Uri,
        header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use carbon_test_utils::{block_id, geyser_transactions};
use futures::{StreamExt, stream};
use prost::Message;
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::Instant};
use yellowstone_grpc_proto::geyser::{
    SubscribeRequest, SubscribeUpdate, SubscribeUpdateBlockMeta, subscribe_update::UpdateOneof,
};

use crate::{
    chain::{Chain, FIRST_SLOT},
    packing::Packing,
};

const TIP: u64 = FIRST_SLOT + 1_000_000;
/// A compression flag and a length.
const GRPC_PREFIX: usize = 5;
/// For a client whose URL has a query: each query is one client.
pub(crate) const LIMITED_BLOCKS_A_SECOND: u32 = 4;

/// The node's process, which ends when this is dropped.
pub(crate) struct Node {
    process: Child,
    pub(crate) url: String,
}

impl Node {
    pub(crate) fn start(blocks: &Path) -> anyhow::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        let mut process = command.arg(blocks).arg("--node").stdout(Stdio::piped()).spawn()?;
        let line = process.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        Ok(Self { url: line.context("the node did not start")??, process })
    }

    /// Where it compresses its blocks in this way.
    pub(crate) fn url_of(&self, packing: Packing) -> String {
        format!("{}/{}", self.url, packing.name())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // It may have failed already, and said why.
        let _ = (self.process.kill(), self.process.wait());
    }
}

struct Served {
    chain: Chain,
    /// When each limited client may have its next block.
    turns: Mutex<HashMap<String, Instant>>,
    /// By slot. Compressing takes longer than any client, with which the node shares its cores.
    packed: Mutex<HashMap<(Packing, u64), Bytes>>,
}

/// Prints its URL, and serves for ever.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve(chain: Chain) -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    let routes = Router::new()
        .route("/", post(call))
        .route("/{packing}", post(call))
        .route("/geyser.Geyser/Subscribe", post(subscribe))
        .with_state(Arc::new(Served { chain, turns: Mutex::default(), packed: Mutex::default() }));
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), routes).await?)
}

async fn call(
    State(served): State<Arc<Served>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let slot = |at: usize| request["params"][at].as_u64().unwrap_or(TIP);
    let result = match request["method"].as_str() {
        Some("getBlock") => {
            if let Some(client) = uri.query() {
                tokio::time::sleep_until(served.next_turn(client)).await;
            }
            return served.block(slot(0), packing(&uri, &headers));
        }
        Some("getBlocks") => (slot(0)..=slot(1)).collect(),
        Some("getSlot") => json!(TIP),
        _ => Value::Null,
    };
    json!({ "jsonrpc": "2.0", "result": result, "id": request["id"] }).to_string().into_response()
}

fn packing(uri: &Uri, headers: &HeaderMap) -> Packing {
    let offered = Packing::ALL.into_iter().find(|it| uri.path().ends_with(it.name()));
    let accepted = headers.get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok());
    offered.unwrap_or(Packing::None).for_client(accepted.unwrap_or_default())
}

impl Served {
    fn block(&self, slot: u64, packing: Packing) -> Response {
        if packing == Packing::None {
            return self.chain.reply(slot).into_response();
        }
        let pack = || packing.pack(self.chain.reply(slot)).expect("memory takes any write").into();
        let mut packed = self.packed.lock().expect("no holder panics");
        let reply = packed.entry((packing, slot)).or_insert_with(pack).clone();
        ([(CONTENT_ENCODING, packing.name())], reply).into_response()
    }

    fn next_turn(&self, client: &str) -> Instant {
        let mut turns = self.turns.lock().expect("no holder panics");
        let turn = turns.entry(client.into()).or_insert_with(Instant::now);
        *turn = Instant::now().max(*turn + Duration::from_secs(1) / LIMITED_BLOCKS_A_SECOND);
        *turn
    }
}

/// Streams from the first slot on, as fast as the client reads.
async fn subscribe(State(served): State<Arc<Served>>, body: Body) -> impl IntoResponse {
    let (mut requests, mut received) = (body.into_data_stream(), Vec::new());
    while received.len() <= GRPC_PREFIX {
        received.extend(requests.next().await.expect("a request").expect("it is whole"));
    }
    let request = SubscribeRequest::decode(&received[GRPC_PREFIX..]).expect("one request");
    let period = served.chain.period();
    let select = |at| {
        let updates = geyser_transactions(&request, served.chain.transactions(at));
        updates.map(|update| addressed(update, request.transactions.keys())).collect()
    };
    let mut selected: Vec<Vec<_>> = (0..period).map(select).collect();
    let blocks = stream::iter(FIRST_SLOT..).map(move |slot| {
        // Dropping it would reset the stream.
        let _open = &requests;
        let mut frames = Vec::new();
        for update in &mut selected[(slot % period) as usize] {
            stamp(update, slot);
            frame(update, &mut frames);
        }
        if !request.blocks_meta.is_empty() {
            frame(&addressed(header(slot), request.blocks_meta.keys()), &mut frames);
        }
        Ok::<_, Infallible>(frames)
    });
    ([(CONTENT_TYPE, "application/grpc")], Body::from_stream(blocks))
}

/// `update`, with the names of the filters that selected it.
fn addressed<'a>(
    update: UpdateOneof,
    filters: impl Iterator<Item = &'a String>,
) -> SubscribeUpdate {
    let filters = filters.cloned().collect();
    SubscribeUpdate { filters, update_oneof: Some(update), ..Default::default() }
}

fn stamp(update: &mut SubscribeUpdate, slot: u64) {
    let Some(UpdateOneof::Transaction(update)) = &mut update.update_oneof else { return };
    let Some(info) = &mut update.transaction else { return };
    update.slot = slot;
    let listed = info.transaction.iter_mut().flat_map(|it| it.signatures.first_mut());
    for signature in listed.chain([&mut info.signature]) {
        signature[..8].copy_from_slice(&slot.to_le_bytes());
    }
}

fn header(slot: u64) -> UpdateOneof {
    UpdateOneof::BlockMeta(SubscribeUpdateBlockMeta {
        slot,
        blockhash: block_id(slot, 0).hash.to_string(),
        parent_slot: slot - 1,
        parent_blockhash: block_id(slot - 1, 0).hash.to_string(),
        ..Default::default()
    })
}

fn frame(update: &SubscribeUpdate, frames: &mut Vec<u8>) {
    frames.push(0);
    frames.extend((update.encoded_len() as u32).to_be_bytes());
    update.encode(frames).expect("a vector grows");
}
