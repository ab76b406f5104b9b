//! Tests of `carbon-rpc` through its public API.

mod reader;
mod real_data;

use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::Interest,
};
use carbon_rpc::reader::Reply;

fn read(json: impl AsRef<[u8]>, interest: &Interest) -> Result<Vec<Update>, String> {
    let updates = |reply: Reply| reply.updates(reply.slot().unwrap_or(7), interest);
    Reply::parse(json.as_ref()).and_then(updates).map_err(|error| error.to_string())
}

fn transactions(json: impl AsRef<[u8]>, interest: &Interest) -> Vec<TransactionUpdate> {
    let transaction =
        |update| if let Update::Transaction(update) = update { Some(*update) } else { None };
    read(json, interest).unwrap().into_iter().filter_map(transaction).collect()
}
