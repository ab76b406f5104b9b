//! A message and its headers, as Standard Webhooks has them.

use base64_simd::STANDARD as BASE64;
use carbon_store::feed::Entry;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};

pub(crate) struct Message {
    /// The same on every try, and for no other body.
    pub(crate) id: String,
    pub(crate) body: String,
}

impl Message {
    pub(crate) fn new(database_id: &str, Entry { position, body, .. }: Entry) -> Self {
        let hash = Sha256::new_with_prefix(database_id).chain_update(&body).finalize();
        Self { id: format!("msg_{position}_{}", hex::encode(&hash[..12])), body }
    }

    /// Each as its name and value, for a try at the Unix `time`.
    pub(crate) fn headers(&self, key: Option<&[u8]>, time: u64) -> Vec<(&'static str, String)> {
        let mut headers = vec![
            ("content-type", "application/json".into()),
            ("webhook-id", self.id.clone()),
            ("webhook-timestamp", time.to_string()),
        ];
        if let Some(key) = key {
            let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
            let mac = mac.chain_update(format!("{}.{time}.", self.id)).chain_update(&self.body);
            let signature = BASE64.encode_to_string(mac.finalize().into_bytes());
            headers.push(("webhook-signature", format!("v1,{signature}")));
        }
        headers
    }
}
