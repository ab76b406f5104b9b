//! The `[[webhook]]` tables of a config.

use anyhow::{Context, bail, ensure};
use carbon_rpc::Rpc;
use carbon_webhook_sink::Webhook;
use toml::{Table, Value};

use crate::settings::{config::text, shared::Settings};

/// One of them. No message quotes a value, since it may hold a key.
#[derive(Clone)]
pub(crate) struct WebhookSettings {
    webhook: Webhook,
    pub(crate) tables: Vec<String>,
    wants_history: bool,
}

const KEYS: [&str; 5] = ["url", "tables", "secret", "history", "name"];

impl WebhookSettings {
    pub(crate) fn all(value: &Value) -> anyhow::Result<Vec<Self>> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let one = |item: &Value| Self::new(item.as_table().context("each is a [[webhook]] table")?);
        items.iter().map(one).collect()
    }

    fn new(table: &Table) -> anyhow::Result<Self> {
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            bail!("{key:?} is no key of a webhook; those are {}", KEYS.join(", "));
        }
        let text_of = |key| table.get(key).map(|value| text(value).context(key)).transpose();
        let tables = match table.get("tables") {
            Some(Value::Array(names)) => names.iter().map(text).collect::<anyhow::Result<_>>()?,
            _ => Vec::from_iter(text_of("tables")?),
        };
        let mut webhook =
            Webhook::new(&text_of("url")?.context("a webhook needs a url")?, &tables)?;
        if let Some(secret) = text_of("secret")? {
            webhook = webhook.secret(&secret)?;
        }
        if let Some(name) = text_of("name")? {
            webhook = webhook.name(name);
        }
        let history = text_of("history")?.map_or(Ok(true), |text| text.parse());
        Ok(Self {
            webhook,
            tables,
            wants_history: history.ok().context("history: expected true or false")?,
        })
    }
}

impl Settings {
    /// `node` says where history ends.
    pub(crate) async fn webhooks(&self, node: Option<&Rpc>) -> anyhow::Result<Vec<Webhook>> {
        let mut webhooks = Vec::new();
        for WebhookSettings { webhook, wants_history, .. } in &self.webhook {
            let mut webhook = webhook.clone().with_nats(|servers| self.nats.logged_in(servers))?;
            ensure!(
                *wants_history || node.is_some(),
                "a webhook with history = false needs a node, to learn where the tip is; name one with --url"
            );
            if let Some(node) = node.filter(|_| !wants_history) {
                webhook = webhook.after_slot(node.slot(self.crawl.level()).await?);
            }
            webhooks.push(webhook);
        }
        Ok(webhooks)
    }
}
