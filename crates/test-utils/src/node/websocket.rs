//! Subscriptions over WebSocket. Blocks are notified as they are produced, at any commitment.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::HeaderMap,
    response::Response,
};
use serde_json::{Value, json};
use solana_pubkey::Pubkey;
use solana_transaction_status::UiTransactionEncoding::Base64;

use super::{
    Event, Fault, Shared,
    answers::{self, parsed},
    handshake, helius,
    ledger::{Produced, mentions},
};
use crate::block_json;

const CLOCK: Pubkey = Pubkey::from_str_const("SysvarC1ock11111111111111111111111111111111");
const PING_EVERY: Duration = Duration::from_millis(20);

enum Subscription {
    Slots,
    Blocks(Option<Pubkey>),
    Program(Pubkey, Value),
    Account(Pubkey),
    Transactions(Value),
}

pub(super) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let fault = shared.state().receive("connect", &Value::Null, handshake::lines(&headers));
    fault.and_then(handshake::refusal).unwrap_or_else(|| {
        upgrade.on_upgrade(async move |socket| {
            converse(socket, &shared).await;
        })
    })
}

/// Returns when the connection is to end.
async fn converse(mut socket: WebSocket, shared: &Shared) -> Option<()> {
    let (mut events, mut subscriptions) = (shared.events.subscribe(), Vec::new());
    loop {
        tokio::select! {
            biased;
            event = events.recv() => {
                let event = event.ok().filter(|event| !matches!(event, Event::Disconnect))?;
                for (id, subscription) in subscriptions.iter().enumerate() {
                    for (method, result) in notifications(subscription, &event, shared) {
                        let params = json!({ "subscription": id, "result": result });
                        send(&mut socket, json!({ "jsonrpc": "2.0", "method": method, "params": params })).await?;
                    }
                }
            }
            message = socket.recv() => {
                if let Message::Text(text) = message?.ok()? {
                    subscribe(&mut socket, &serde_json::from_str(&text).ok()?, &mut subscriptions, shared).await?;
                }
            }
        }
    }
}

async fn subscribe(
    socket: &mut WebSocket,
    request: &Value,
    subscriptions: &mut Vec<Subscription>,
    shared: &Shared,
) -> Option<()> {
    let (method, params) = (request["method"].as_str()?, &request["params"]);
    let fault = shared.state().receive(method, params, Vec::new());
    let subscription = match (fault, method) {
        (Some(Fault::Error(code)), _) => Err(answers::scripted_error(code)),
        (_, "slotSubscribe") => Ok(Subscription::Slots),
        (_, "blockSubscribe") => {
            Ok(Subscription::Blocks(parsed(&params[0]["mentionsAccountOrProgram"]).ok()))
        }
        (_, "programSubscribe") => {
            parsed(&params[0]).map(|it| Subscription::Program(it, params[1].clone()))
        }
        (_, "accountSubscribe") => parsed(&params[0]).map(Subscription::Account),
        (_, "transactionSubscribe") => Ok(Subscription::Transactions(params[0].clone())),
        _ => Err((-32601, "no such method".into())),
    };
    let answer = subscription.map(|subscription| {
        subscriptions.push(subscription);
        (subscriptions.len() - 1).into()
    });
    send(socket, answers::envelope(&request["id"], answer)).await?;
    match fault {
        Some(Fault::Cut) => None,
        Some(Fault::Stall) => loop {
            socket.send(Message::Ping(Vec::new().into())).await.ok()?;
            tokio::time::sleep(PING_EVERY).await;
        },
        _ => Some(()),
    }
}

fn notifications(
    subscription: &Subscription,
    event: &Event,
    shared: &Shared,
) -> Vec<(&'static str, Value)> {
    let mut all = Vec::new();
    if let Event::Block(block) = event {
        let clock = (CLOCK, Arc::default());
        for (address, account) in block.writes.iter().chain([&clock]) {
            all.extend(notification(
                subscription,
                &Event::Account(block.id.slot, *address, Arc::clone(account)),
                shared,
            ));
        }
        if let Subscription::Transactions(filter) = subscription {
            let notified = block
                .transactions
                .iter()
                .filter_map(|it| helius::transaction_notification(it, filter));
            all.extend(notified.map(|result| ("transactionNotification", result)));
        }
    }
    all.extend(notification(subscription, event, shared));
    all
}

fn notification(
    subscription: &Subscription,
    event: &Event,
    shared: &Shared,
) -> Option<(&'static str, Value)> {
    let in_context =
        |slot: u64, value: Value| json!({ "context": { "slot": slot }, "value": value });
    match (subscription, event) {
        (Subscription::Slots, Event::Block(block)) => Some((
            "slotNotification",
            json!({ "slot": block.id.slot, "parent": block.parent.slot }),
        )),
        (Subscription::Blocks(address), Event::Block(block)) => {
            let (slot, json) = (block.id.slot, filtered(block, address.as_ref())?);
            let value = match shared.state().faults.next("blockNotification") {
                None => json!({ "slot": slot, "block": json, "err": null }),
                Some(Fault::Null) => {
                    json!({ "slot": slot, "block": null, "err": "BlockStoreError" })
                }
                Some(_) => return None,
            };
            Some(("blockNotification", in_context(slot, value)))
        }
        (Subscription::Program(program, options), Event::Account(slot, address, account)) => {
            // A real node has already given a closed account to the System program.
            let is_told = account.lamports > 0 && answers::selects(program, options, account);
            is_told.then(|| {
                ("programNotification", in_context(*slot, answers::keyed(address, account)))
            })
        }
        (Subscription::Account(wanted), Event::Account(slot, address, account))
            if wanted == address =>
        {
            Some(("accountNotification", in_context(*slot, answers::account_json(account))))
        }
        _ => None,
    }
}

fn filtered(block: &Produced, address: Option<&Pubkey>) -> Option<Value> {
    let mut kept = block.transactions.clone();
    kept.retain(|update| address.is_none_or(|address| mentions(update, address)));
    (address.is_none() || !kept.is_empty())
        .then(|| block_json(block.id, block.parent, &kept, Base64))
}

async fn send(socket: &mut WebSocket, message: Value) -> Option<()> {
    socket.send(Message::text(message.to_string())).await.ok()
}
