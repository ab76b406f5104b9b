//! Servers on loopback that take the place of those that a page names.

use std::{
    any::Any,
    collections::HashMap,
    env,
    net::TcpListener,
    path::{Path, PathBuf},
};

use carbon_test_utils::{
    MockNode, TestDatabase, TestNats, TestWarehouse, WarehouseKind,
    archives::{EpochWriter, FileServer},
};
use regex::{Captures, Regex};

use crate::runs::real_transactions;

/// The mainnet block that the manual reads.
const SLOT: u64 = 361_774_429;

/// A node whose tip is [`SLOT`], and whichever other servers a page needs.
#[derive(Default)]
pub(crate) struct StandIns {
    pub(crate) variables: Vec<(&'static str, String)>,
    swaps: Vec<Swap>,
    servers: Vec<Box<dyn Any>>,
}

struct Swap {
    on_the_page: &'static str,
    here: String,
}

impl StandIns {
    pub(crate) fn start(page: &str, folder: &Path) -> Self {
        let mut this = Self::default();
        this.add_node();
        for address in ["127.0.0.1:4000", "127.0.0.1:9464"] {
            this.swap(address, format!("127.0.0.1:{}", free_port()));
        }
        if page.contains("webhook-receiver") {
            this.add_what_a_receiver_needs();
        }
        if page.contains("files.old-faithful.net") {
            this.add_archive(&folder.join("epochs"));
        }
        if page.contains("POSTGRES_URL") {
            let postgres = TestDatabase::postgres();
            this.variables.push(("POSTGRES_URL", postgres.target()));
            this.servers.push(Box::new(postgres));
        }
        if page.contains("nats://") {
            let nats = TestNats::start(1, "");
            this.swap("nats://127.0.0.1:4222", nats.url());
            this.servers.push(Box::new(nats));
        }
        if page.contains("127.0.0.1:8123") {
            let clickhouse = TestWarehouse::start(WarehouseKind::ClickHouse);
            this.swap("127.0.0.1:8123", clickhouse.url().split('/').nth(2).unwrap().into());
            this.servers.push(Box::new(clickhouse));
        }
        if page.contains("s3://my-bucket") {
            let minio = TestWarehouse::start(WarehouseKind::Minio);
            this.swap("s3://my-bucket/solana", minio.url());
            this.variables.extend(minio.variables());
            this.servers.push(Box::new(minio));
        }
        this
    }

    fn add_node(&mut self) {
        let node = MockNode::start();
        node.produce(SLOT - 1, []);
        node.produce(SLOT, real_transactions("361774429.base64"));
        self.swap("https://api.mainnet-beta.solana.com", format!("'{}'", node.url()));
        self.variables.extend([
            ("RPC_URL", node.url()),
            ("SECOND_RPC_URL", node.url()),
            ("GRPC_URL", node.grpc_url()),
            ("GRPC_TOKEN", MockNode::KEY.into()),
        ]);
        self.servers.push(Box::new(node));
    }

    fn add_archive(&mut self, folder: &Path) {
        let mut epochs = EpochWriter::new(folder, SLOT - 2);
        epochs.add(SLOT - 1, &[]).unwrap();
        epochs.add(SLOT, &real_transactions("361774429.base64")).unwrap();
        epochs.finish().unwrap();
        let server = FileServer::start(folder);
        self.swap("https://files.old-faithful.net", server.url(""));
        self.servers.push(Box::new(server));
    }

    fn add_what_a_receiver_needs(&mut self) {
        let library = PathBuf::from(env::var("CARBON_STANDARDWEBHOOKS").unwrap());
        self.variables.push(("NODE_PATH", library.parent().unwrap().display().to_string()));
        self.variables.push(("HOOK_SECRET", "dGhlIHNlY3JldCBvZiB0aGUgbWFudWFsJ3MgdGVzdA==".into()));
        self.swap("8080", free_port().to_string());
    }

    fn swap(&mut self, on_the_page: &'static str, here: String) {
        self.swaps.push(Swap { on_the_page, here });
    }

    /// `text` with our addresses for the page's. It panics if another host is left.
    pub(crate) fn localize(&self, text: &str) -> String {
        let text = replace(text, self.swaps.iter().map(|it| (it.on_the_page, &*it.here)).collect());
        for (before, after) in text.split("://").zip(text.split("://").skip(1)) {
            let names_no_host = before.ends_with("parquet") || after.starts_with("lake/");
            let is_loopback = after.starts_with("127.0.0.1:") || after.starts_with("localhost:");
            assert!(names_no_host || is_loopback, "this has no stand-in: {text}");
        }
        text
    }

    /// `printed` with the page's addresses for ours.
    pub(crate) fn as_on_the_page(&self, printed: &str) -> String {
        replace(printed, self.swaps.iter().map(|it| (&*it.here, it.on_the_page)).collect())
    }
}

/// In one pass, since a port that is put in may start like one that is to be taken out.
fn replace(text: &str, new_by_old: HashMap<&str, &str>) -> String {
    let any_old: Vec<_> = new_by_old.keys().map(|old| regex::escape(old)).collect();
    let any_old = Regex::new(&any_old.join("|")).unwrap();
    any_old.replace_all(text, |old: &Captures| new_by_old[&old[0]]).into_owned()
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
