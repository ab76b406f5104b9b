//! What the chain holds about a program: its IDL, and when its code changed.

use std::io::Read;

use carbon_core::{
    datasource::Update,
    interest::{Interest, Wanted},
    trace,
    transaction::TransactionMetadata,
};
use serde_json::json;
use solana_account::Account;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

use crate::{
    Rpc, RpcError, Signatures, Transactions,
    accounts::{AccountJson, WithContext},
};

const METADATA_PROGRAM: Pubkey =
    Pubkey::from_str_const("ProgM6JCCvbYkfKqJYHePx4xxSUSqJp7rh8Lyv7nk7S");
/// The first byte of a Program Metadata account. During an upload it is still a buffer's.
const FINISHED_METADATA: u8 = 2;
const LOADER: Pubkey = Pubkey::from_str_const("BPFLoaderUpgradeab1e11111111111111111111111");
const MAX_IDL_BYTES: u64 = 32 << 20;

/// The text of `program`'s IDL: from Program Metadata, or else from Anchor's own account.
///
/// It is uploaded apart from the code, so it may be stale, and only the newest is kept.
///
/// # Errors
///
/// Fails if neither holds one, or if it is malformed or only a link to a web page.
pub async fn on_chain_idl(rpc: &Rpc, program: &Pubkey) -> Result<String, RpcError> {
    let metadata = Pubkey::find_program_address(
        &[program.as_ref(), b"idl\0\0\0\0\0\0\0\0\0\0\0\0\0"],
        &METADATA_PROGRAM,
    )
    .0;
    let anchor = Pubkey::create_with_seed(
        &Pubkey::find_program_address(&[], program).0,
        "anchor:idl",
        program,
    );
    let malformed = |what: &str| RpcError::new(format!("the IDL of {program} on chain {what}"));
    let cut = || malformed("is cut short");

    let uploaded = account(rpc, &metadata, &METADATA_PROGRAM).await?;
    let (compression, bytes) =
        if let Some(entry) = uploaded.filter(|it| it.data.first() == Some(&FINISHED_METADATA)) {
            let [_encoding, compression, _format, source] =
                *entry.data.get(83..).and_then(<[u8]>::first_chunk).ok_or_else(cut)?;
            let content = sized(&entry.data, 87, 96).ok_or_else(cut)?;
            match source {
                0 => (compression, content.to_vec()),
                2 => (compression, external(rpc, content).await?.ok_or_else(cut)?),
                _ => return Err(malformed("is only a link; download it, and give the file")),
            }
        } else if let Ok(anchor) = anchor
            && let Some(entry) = account(rpc, &anchor, program).await?
        {
            (2, sized(&entry.data, 40, 44).ok_or_else(cut)?.to_vec())
        } else {
            return Err(RpcError::new(format!("{program} has no IDL on chain; give a file")));
        };
    let reader: Box<dyn Read> = match compression {
        0 => Box::new(bytes.as_slice()),
        1 => Box::new(flate2::read::GzDecoder::new(bytes.as_slice())),
        _ => Box::new(flate2::read::ZlibDecoder::new(bytes.as_slice())),
    };
    match std::io::read_to_string(reader.take(MAX_IDL_BYTES + 1)) {
        Ok(text) if text.len() as u64 > MAX_IDL_BYTES => {
            Err(malformed("is over the limit of 32 MiB"))
        }
        text => text.map_err(|error| malformed(&format!("is unreadable: {error}"))),
    }
}

/// The account at `address`, if `owner` owns it. Anyone can send lamports to an unused address.
async fn account(rpc: &Rpc, address: &Pubkey, owner: &Pubkey) -> Result<Option<Account>, RpcError> {
    Ok(rpc
        .account(address, CommitmentConfig::confirmed())
        .await?
        .filter(|account| account.owner == *owner))
}

impl Rpc {
    /// The account at `address`, if there is one.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    pub async fn account(
        &self,
        address: &Pubkey,
        commitment: CommitmentConfig,
    ) -> Result<Option<Account>, RpcError> {
        let params = json!([address.to_string(), { "encoding": "base64", "commitment": commitment.commitment }]);
        let found: WithContext<Option<AccountJson>> = self.call("getAccountInfo", params).await?;
        Ok(found.value.map(Into::into))
    }
}

/// The bytes that a pointer of address, offset and length names. A length of 0 is all the rest.
async fn external(rpc: &Rpc, pointer: &[u8]) -> Result<Option<Vec<u8>>, RpcError> {
    let Some((&address, (offset, length))) =
        pointer.first_chunk::<32>().zip(word(pointer, 32).zip(word(pointer, 36)))
    else {
        return Ok(None);
    };
    let data =
        rpc.account(&address.into(), CommitmentConfig::confirmed()).await?.unwrap_or_default().data;
    Ok(data
        .get(offset..)
        .and_then(|rest| if length == 0 { Some(rest) } else { rest.get(..length) })
        .map(<[u8]>::to_vec))
}

fn word(data: &[u8], at: usize) -> Option<usize> {
    u32::from_le_bytes(*data.get(at..)?.first_chunk()?).try_into().ok()
}

fn sized(data: &[u8], length_at: usize, start: usize) -> Option<&[u8]> {
    data.get(start..)?.get(..word(data, length_at)?)
}

/// One change of a program's code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployment {
    /// The first slot that ran the new code: the one after the transaction's.
    pub first_slot: u64,
    /// The transaction.
    pub signature: Signature,
    /// Whether it created the program, rather than upgrading it.
    pub is_first: bool,
}

/// The deployments of `program` that the node's history holds, oldest first. If the first is an
/// upgrade, that history is incomplete.
///
/// # Errors
///
/// Fails if `program` is not an upgradeable program, or as [`Rpc::call`].
pub async fn deployments(rpc: &Rpc, program: &Pubkey) -> Result<Vec<Deployment>, RpcError> {
    let header = account(rpc, program, &LOADER).await?.unwrap_or_default().data;
    let code =
        header.strip_prefix(&2_u32.to_le_bytes()).and_then(|rest| Pubkey::try_from(rest).ok());
    let code =
        code.ok_or_else(|| RpcError::new(format!("{program} is not an upgradeable program")))?;

    let commitment = CommitmentConfig::confirmed();
    let transactions = Transactions::new(
        rpc.clone(),
        commitment,
        Interest::program(LOADER).with_failed(Wanted::No),
    );
    let mut backlog = Signatures::new(rpc.clone(), code, commitment).backlog(0..=u64::MAX).await?;
    let mut found = Vec::new();
    while let Some(listed) = backlog.pop_if(|_| true)? {
        let Some(Update::Transaction(update)) = transactions.start(listed).await? else { continue };
        let transaction = TransactionMetadata::try_from(*update)
            .map_err(|error| RpcError::new(error.cause_text()))?;
        // Multisigs upgrade through inner instructions.
        for call in trace::calls(&transaction) {
            let call = call.instruction;
            let (is_first, code_position) = match word(&call.data, 0) {
                Some(2) => (true, 1),
                Some(3) => (false, 0),
                _ => continue,
            };
            let key = |index: Option<&u8>| transaction.account_key(*index?).copied();
            if [key(Some(&call.program_id_index)), key(call.accounts.get(code_position))]
                == [Some(LOADER), Some(code)]
            {
                found.push(Deployment {
                    first_slot: listed.slot.saturating_add(1),
                    signature: listed.signature,
                    is_first,
                });
            }
        }
    }
    Ok(found)
}
