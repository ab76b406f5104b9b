//! Running one request within the limits.

use std::sync::Arc;

use async_graphql::{
    Request, Response, ServerError,
    parser::types::{DocumentOperations, OperationType},
};
use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::StatusCode,
};
use futures::{StreamExt, stream::BoxStream};
use tokio::{sync::mpsc, task::JoinSet};

use crate::{budget::Budget, limits::MAX_REQUEST_BYTES, schema::Allowance, served::Served, size};

pub(crate) async fn post(
    State(served): State<Arc<Served>>,
    request: Result<Json<Request>, JsonRejection>,
) -> Result<Json<Response>, (StatusCode, String)> {
    let Json(request) = request.map_err(|rejection| {
        let cause = match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                format!("the request is over the limit of {} KiB", MAX_REQUEST_BYTES >> 10)
            }
            _ => rejection.body_text(),
        };
        (rejection.status(), cause)
    })?;
    Ok(Json(query(&served, request).await))
}

pub(crate) async fn schema(State(served): State<Arc<Served>>) -> (StatusCode, String) {
    let text = async {
        let _turn = served.database.turn().await;
        Ok(served.catalog().await?.schema.sdl())
    };
    match served.database.in_time(text).await {
        Ok(text) => (StatusCode::OK, text),
        Err(cause) => (StatusCode::SERVICE_UNAVAILABLE, cause),
    }
}

pub(crate) async fn query(served: &Served, mut request: Request) -> Response {
    let database = &served.database;
    let run = async {
        let _turn = database.turn().await;
        size::check(&mut request)?;
        let budget = Budget::new(database.limits.memory);
        let request = request.data(budget.clone()).data(Allowance::new(Arc::clone(database)));
        let response = served.catalog().await?.schema.execute(request).await;
        // What there is of a reply that went over would pass for the whole.
        budget.charge(0).map(|()| response)
    };
    database.in_time(run).await.unwrap_or_else(failed)
}

/// The replies to a request that came on a socket: one for a query, and any number for a subscription.
///
/// They are made by a task of their own, which ends with the stream. A stream is not polled while its
/// socket is full, and must not hold a connection or a lock meanwhile.
pub(crate) fn stream(served: Arc<Served>, request: Request) -> BoxStream<'static, Response> {
    let Some(place) = served.database.place_for_a_subscription() else {
        let limit = served.database.limits.subscriptions;
        let refusal = failed(format!("the server is at its limit of {limit} subscriptions"));
        return futures::stream::iter([refusal]).boxed();
    };
    let (sender, mut replies) = mpsc::channel(1);
    let mut task = JoinSet::new();
    task.spawn(async move {
        if let Some(last) =
            reply(&served, request, &sender).await.unwrap_or_else(|it| Some(failed(it)))
        {
            // The client may have gone.
            let _ = sender.send(last).await;
        }
    });
    futures::stream::poll_fn(move |context| {
        let _held = (&task, &place);
        replies.poll_recv(context)
    })
    .boxed()
}

/// Sends the replies but for the last, which it returns. A subscription ends at its first error, or
/// the client would miss that block and go on.
async fn reply(
    served: &Served,
    mut request: Request,
    sender: &mpsc::Sender<Response>,
) -> Result<Option<Response>, String> {
    size::check(&mut request)?;
    if !is_a_subscription(&mut request)? {
        return Ok(Some(query(served, request).await));
    }
    let catalog = served.database.in_time(served.catalog()).await?;
    let budget = Budget::new(served.database.limits.memory_of_a_message());
    let allowance = Allowance::new(Arc::clone(&served.database));
    let mut responses = catalog.schema.execute_stream(request.data(budget.clone()).data(allowance));
    while let Ok(room) = sender.reserve().await
        && let Some(response) = responses.next().await
    {
        budget.charge(0)?;
        budget.reset();
        if response.is_err() {
            return Ok(Some(response));
        }
        room.send(response);
    }
    Ok(None)
}

fn is_a_subscription(request: &mut Request) -> Result<bool, String> {
    let name = request.operation_name.clone();
    let operation = match &request.parsed_query().map_err(|error| error.message)?.operations {
        DocumentOperations::Single(only) => Some(only),
        DocumentOperations::Multiple(all) => match &name {
            Some(name) => all.get(name.as_str()),
            None => all.values().next(),
        },
    };
    Ok(operation.is_some_and(|it| it.node.ty == OperationType::Subscription))
}

fn failed(cause: String) -> Response {
    Response::from_errors(vec![ServerError::new(cause, None)])
}
