//! The proxy's one call, and the entries that it streams.

use carbon_rpc::{Break, innermost_cause};
use solana_transaction::versioned::VersionedTransaction;
use tonic::{
    Code, Request, Status, Streaming, client::Grpc, codegen::http::uri::PathAndQuery,
    transport::Endpoint,
};
use tonic_prost::ProstCodec;

const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Some of one slot's entries.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Batch {
    #[prost(uint64, tag = "1")]
    pub(crate) slot: u64,
    #[prost(bytes = "vec", tag = "2")]
    entries: Vec<u8>,
}

impl Batch {
    /// A batch of no entries is a block marker, whatever follows its count.
    pub(crate) fn transactions(
        &self,
    ) -> Result<impl Iterator<Item = VersionedTransaction> + use<>, wincode::ReadError> {
        let entries: Vec<(u64, [u8; 32], Vec<VersionedTransaction>)> =
            wincode::deserialize(&self.entries)?;
        Ok(entries.into_iter().flat_map(|(_hash_count, _hash, transactions)| transactions))
    }
}

pub(crate) async fn subscribe(url: &str) -> Result<Streaming<Batch>, Break> {
    let endpoint = Endpoint::new(url.trim().to_owned())
        .map_err(|error| Break::Refused(innermost_cause(&error)))?;
    let unreachable = |error| Break::Unreachable(innermost_cause(&error));
    let mut client = Grpc::new(endpoint.connect().await.map_err(unreachable)?)
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    client.ready().await.map_err(unreachable)?;
    let path = PathAndQuery::from_static("/shredstream.ShredstreamProxy/SubscribeEntries");
    Ok(client
        .server_streaming(Request::new(()), path, ProstCodec::default())
        .await
        .map_err(broken)?
        .into_inner())
}

/// The proxy ends the stream cleanly when its reader lags.
pub(crate) async fn next(batches: &mut Streaming<Batch>) -> Result<Batch, Break> {
    batches
        .message()
        .await
        .map_err(broken)?
        .ok_or_else(|| Break::Passing("the proxy ended the stream".into()))
}

fn broken(status: Status) -> Break {
    let cause = format!("{} ({:?})", status.message(), status.code());
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented => {
            Break::Refused(cause)
        }
        _ => Break::Passing(cause),
    }
}
