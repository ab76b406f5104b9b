//! The parts that the node's answers are made of, whatever their method.

use serde_json::{Value, json};
use solana_account::Account;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::filter::RpcFilterType;

/// A result, or an error's code and message.
pub(super) type Answer = Result<Value, (i64, String)>;

pub(super) fn envelope(id: &Value, answer: Answer) -> Value {
    match answer {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err((code, message)) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
        }
    }
}

/// Whether `program` owns `account`, and it passes the `filters` of `options`.
pub(super) fn selects(program: &Pubkey, options: &Value, account: &Account) -> bool {
    let filters: Vec<RpcFilterType> =
        serde_json::from_value(options["filters"].clone()).unwrap_or_default();
    account.owner == *program
        && filters.iter().all(|filter| match filter {
            RpcFilterType::DataSize(size) => account.data.len() as u64 == *size,
            RpcFilterType::Memcmp(compare) => compare.bytes_match(&account.data),
            RpcFilterType::TokenAccountState => account.data.len() == 165,
        })
}

pub(super) fn keyed(address: &Pubkey, account: &Account) -> Value {
    json!({ "pubkey": address.to_string(), "account": account_json(account) })
}

pub(super) fn account_json(account: &Account) -> Value {
    json!({
        "lamports": account.lamports,
        "data": [base64_simd::STANDARD.encode_to_string(&account.data), "base64"],
        "owner": account.owner.to_string(),
        "executable": account.executable,
        "rentEpoch": account.rent_epoch,
        "space": account.data.len(),
    })
}

pub(super) fn parsed<T: std::str::FromStr>(text: &Value) -> Result<T, (i64, String)> {
    text.as_str().and_then(|text| text.parse().ok()).ok_or_else(invalid)
}

pub(super) fn invalid() -> (i64, String) {
    (-32602, "invalid parameters".into())
}

pub(super) fn scripted_error(code: i64) -> (i64, String) {
    (code, format!("a scripted fault, for the key {}", super::MockNode::KEY))
}
