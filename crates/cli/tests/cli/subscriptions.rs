//! Subscriptions, as a client of the `graphql-ws` protocol meets them.

use carbon_test_utils::{MockNode, TestDatabase, sample, transaction};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{self, Message, client::IntoClientRequest},
};

use crate::{
    Project,
    runs::{index, swaps},
    server::{PATIENCE, Server},
};

struct Client(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Client {
    async fn connect(server: &Server, origin: Option<&str>) -> tungstenite::Result<Self> {
        let url = format!("{}graphql", server.url.replace("http", "ws"));
        let mut request = url.into_client_request()?;
        let headers = request.headers_mut();
        headers.insert("sec-websocket-protocol", "graphql-transport-ws".parse().unwrap());
        if let Some(origin) = origin {
            headers.insert("origin", origin.parse().unwrap());
        }
        let mut client = Self(connect_async(request).await?.0);
        client.send(json!({ "type": "connection_init" })).await;
        assert_eq!(client.message().await["type"], "connection_ack");
        Ok(client)
    }

    async fn subscribe(server: &Server, query: &str) -> Self {
        let mut client = Self::connect(server, None).await.unwrap();
        client.send(json!({ "type": "subscribe", "id": "1", "payload": { "query": query } })).await;
        client
    }

    /// To the swaps of `arguments`.
    async fn of_swaps(server: &Server, arguments: &str) -> Self {
        let fields = "{ position kind slot rows { amount_in } }";
        Self::subscribe(
            server,
            &format!("subscription {{ it: sample_dex_ix_swap({arguments}) {fields} }}"),
        )
        .await
    }

    async fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).await.unwrap();
    }

    async fn frame(&mut self) -> Message {
        timeout(PATIENCE, self.0.next()).await.unwrap().unwrap().unwrap()
    }

    async fn message(&mut self) -> Value {
        loop {
            if let Message::Text(text) = self.frame().await {
                return serde_json::from_str(&text).unwrap();
            }
        }
    }

    /// Checks that the next change is `expected`, which is its kind, slot and amounts. Returns its position.
    async fn expect(&mut self, expected: &str) -> String {
        let message = self.message().await;
        let change = &message["payload"]["data"]["it"];
        let rows = change["rows"].as_array().unwrap_or_else(|| panic!("{message}"));
        let amounts = rows.iter().map(|row| &row["amount_in"]);
        let words = [&change["kind"], &change["slot"]].into_iter().chain(amounts);
        assert_eq!(Vec::from_iter(words.filter_map(Value::as_str)).join(" "), expected);
        change["position"].to_string()
    }
}

/// A `carbon` that follows `node` and serves, once it has stored a first swap in slot 1.
pub(crate) async fn follow(project: &Project, node: &MockNode, db: &str, flags: &str) -> Server {
    node.finalize(0);
    node.produce(1, swaps(1, 10));
    let flags = format!("--from-slot 1 --commitment confirmed {flags}");
    let server = Server::run(project, &index(node, db, &flags));
    server
        .comes_to("{ it: sample_dex_ix_swap { totalCount } }", json!({ "it": { "totalCount": 1 } }))
        .await;
    server
}

async fn a_subscriber_gets_rows_and_undos_and_resumes_after_a_restart(db: TestDatabase) {
    let project = Project::new();
    let node = MockNode::start();
    let server = follow(&project, &node, &db.target(), "").await;
    let start = server.data("{ carbonPosition }").await["carbonPosition"].take();
    let mut all = Client::of_swaps(&server, &format!("after: {start}")).await;
    let only_large = format!("after: {start}, where: {{ amount_in: {{ gt: 25 }} }}");
    let mut large = Client::of_swaps(&server, &only_large).await;

    node.produce(2, swaps(2, 20));
    all.expect("ROWS 2 20").await;
    node.produce(3, swaps(3, 30));
    all.expect("ROWS 3 30").await;
    large.expect("ROWS 3 30").await;
    node.fork_at(2);
    node.produce(4, swaps(4, 40));
    let position = all.expect("UNDO 3").await;
    large.expect("UNDO 3").await;

    drop(server);
    node.produce(5, swaps(5, 50));
    let server = Server::run(&project, &index(&node, &db.target(), "--commitment confirmed"));
    let mut resumed = Client::of_swaps(&server, &format!("after: {position}")).await;
    resumed.expect("ROWS 4 40").await;
    resumed.expect("ROWS 5 50").await;
}

async fn a_position_that_the_feed_lacks_is_refused(db: TestDatabase) {
    let project = Project::new();
    let node = MockNode::start();
    let server = follow(&project, &node, &db.target(), "").await;
    // As happens to entries once they are an hour old.
    db.lines("DELETE FROM carbon_feed");
    for (position, cause) in [(0, "no longer has"), (1_000, "another database")] {
        let mut client = Client::of_swaps(&server, &format!("after: {position}")).await;
        let message = client.message().await.to_string();
        assert!(message.contains(cause) && message.contains("query the table again"), "{message}");
        assert_eq!(client.message().await["type"], "complete");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_subscriber_that_does_not_read_is_cut_off_with_the_reason() {
    let project = Project::new();
    let node = MockNode::start();
    let _indexing = follow(&project, &node, "carbon.db", "").await;
    let server = Server::of(&project, "carbon.db --timeout 1 --max-subscriptions 1");
    let name = "x".repeat(1_000);
    for slot in 2..=200 {
        node.produce(slot, [transaction(slot, 0, [sample::create_pool(&name)])]);
    }
    let stored = json!({ "it": { "totalCount": 199 } });
    server.comes_to("{ it: sample_dex_ix_create_pool { totalCount } }", stored).await;

    // 100 MB in all, which no socket's buffers hold.
    let copies = String::from_iter((0..500).map(|copy| format!("a{copy}: name ")));
    let query =
        format!("subscription {{ sample_dex_ix_create_pool(after: 0) {{ rows {{ {copies} }} }} }}");
    let mut slow = Client::subscribe(&server, &query).await;
    let refused = Client::connect(&server, None).await.err().unwrap();
    assert!(refused.to_string().contains("503"), "{refused}");
    server.says("a subscriber is cut off");
    let reason = loop {
        if let Message::Close(frame) = slow.frame().await {
            break frame.unwrap().reason;
        }
    };
    assert!(reason.contains("too slow"), "{reason}");
}

#[tokio::test]
async fn a_page_of_another_origin_may_not_open_a_socket() {
    let project = Project::new();
    project.ok("index --idl sample_dex.json --source blocks");
    let server = Server::of(&project, "carbon.db --cors http://app.test");
    for origin in ["http://app.test", server.url.trim_end_matches('/')] {
        assert!(Client::connect(&server, Some(origin)).await.is_ok(), "{origin}");
    }
    let refused = Client::connect(&server, Some("http://other.test")).await.err().unwrap();
    assert!(refused.to_string().contains("403"), "{refused}");
}

carbon_test_utils::in_both_stores!(
    a_subscriber_gets_rows_and_undos_and_resumes_after_a_restart,
    a_position_that_the_feed_lacks_is_refused,
);
