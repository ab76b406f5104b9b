//! A ShredStream proxy: each block's transactions, in two batches that overlap, and then a marker.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tonic::{Status, server::ServerStreamingService};
use tonic_prost::ProstCodec;

use super::{Event, Outlet, Replies, Shared};

#[derive(Clone, PartialEq, prost::Message)]
struct Batch {
    #[prost(uint64, tag = "1")]
    slot: u64,
    #[prost(bytes = "vec", tag = "2")]
    entries: Vec<u8>,
}

struct Service(Arc<Shared>);

pub(super) async fn subscribe(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    tonic::server::Grpc::new(ProstCodec::default())
        .server_streaming(Service(shared), request)
        .await
        .into_response()
}

impl ServerStreamingService<()> for Service {
    type Response = Batch;
    type ResponseStream = Replies<Batch>;
    type Future = std::future::Ready<Result<tonic::Response<Replies<Batch>>, Status>>;

    fn call(&mut self, _: tonic::Request<()>) -> Self::Future {
        let replies = Outlet::start(&self.0, serve);
        self.0.state().receive("shredSubscribe", &Value::Null, Vec::new());
        std::future::ready(Ok(tonic::Response::new(replies)))
    }
}

/// A proxy gives no reason when it drops a reader.
async fn serve(mut outlet: Outlet<Batch>) -> Result<(), Status> {
    while let Ok(event) = outlet.next_event().await {
        let Event::Block(block) = event else { continue };
        let (slot, all) = (block.id.slot, &block.transactions);
        for part in [&all[..all.len().div_ceil(2)], &all[all.len() / 2..]] {
            let mut entries =
                [&1_u64.to_le_bytes()[..], &[0; 8 + 32], &(part.len() as u64).to_le_bytes()]
                    .concat();
            for update in part {
                entries.extend(
                    wincode::serialize(&update.transaction)
                        .map_err(|it| Status::internal(it.to_string()))?,
                );
            }
            outlet.send(Batch { slot, entries }).await?;
        }
        outlet.send(Batch { slot, entries: [&[0; 8][..], b"marker"].concat() }).await?;
    }
    Ok(())
}
