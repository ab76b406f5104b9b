//! Serving a decoder's queries.

use std::sync::Arc;

use axum::{Router, routing::get};
use juniper::{
    Context, EmptyMutation, EmptySubscription, GraphQLType, GraphQLTypeAsync, GraphQLValueAsync,
    RootNode,
};
use juniper_axum::{extract::JuniperRequest, graphiql, response::JuniperResponse};

/// No mutations.
pub type DefaultMutation<C> = EmptyMutation<C>;
/// No subscriptions.
pub type DefaultSubscription<C> = EmptySubscription<C>;

type Schema<Q, C> = RootNode<'static, Q, DefaultMutation<C>, DefaultSubscription<C>>;

/// A schema that has only the queries of `query_root`.
pub fn build_schema<Q, C>(query_root: Q) -> Arc<Schema<Q, C>>
where
    Q: GraphQLType<Context = C, TypeInfo = ()> + Send + Sync + 'static,
    C: Context + Send + Sync + 'static,
{
    Arc::new(RootNode::new(query_root, EmptyMutation::new(), EmptySubscription::new()))
}

/// Answers GET and POST at `/graphql`, and shows GraphiQL at `/graphiql`.
///
/// The queries are the decoder's own, so nothing here can limit them. It logs a warning that says so.
pub fn graphql_router<Q, C>(schema: Arc<Schema<Q, C>>, context: C) -> Router
where
    Q: GraphQLTypeAsync + GraphQLValueAsync<Context = C, TypeInfo = ()> + Send + Sync + 'static,
    C: Context + Clone + Send + Sync + 'static,
{
    log::warn!(
        "a published decoder's queries put no cap on `limit`, and leave out rows that fail to \
         convert; carbon-store and carbon-graphql have neither fault"
    );
    let answer = move |JuniperRequest(request): JuniperRequest| async move {
        JuniperResponse(request.execute(&schema, &context).await)
    };
    Router::new()
        .route("/graphql", get(answer.clone()).post(answer))
        .route("/graphiql", get(graphiql("/graphql", None)))
}
