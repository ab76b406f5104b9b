//! A few real blocks, repeated as one linked chain with unique signatures.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::{Context, ensure};
use base64_simd::STANDARD as BASE64;
use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::Interest,
};
use carbon_rpc::reader::Reply;
use carbon_test_utils::{archives::EpochWriter, block_id};
use serde_json::value::RawValue;
use solana_message::VersionedMessage;

pub(crate) const FIRST_SLOT: u64 = 400_000_000;

type Object<'a> = BTreeMap<&'a str, &'a RawValue>;

pub(crate) struct Chain(Vec<Template>);

struct Template {
    /// The block's transactions, as the items of a JSON array in base64.
    json: Vec<u8>,
    /// Where eight digits of each one's signature lie in `json`.
    stamps: Vec<usize>,
    transactions: Vec<TransactionUpdate>,
}

impl Chain {
    /// Repeats the `getBlock` results at the top level of `folder`.
    pub(crate) fn load(folder: &Path) -> anyhow::Result<Self> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            files.extend(Some(entry?.path()).filter(|path| path.is_file()));
        }
        ensure!(!files.is_empty(), "{} holds no blocks", folder.display());
        files.sort();
        let load = |file: &Path| Template::new(&fs::read(file)?);
        let templates = files.iter().map(|it| load(it).with_context(|| it.display().to_string()));
        Ok(Self(templates.collect::<Result<_, _>>()?))
    }

    /// How many blocks pass before they repeat.
    pub(crate) fn period(&self) -> u64 {
        self.0.len() as u64
    }

    /// The transactions of `slot`, before their signatures are made unique.
    pub(crate) fn transactions(&self, slot: u64) -> &[TransactionUpdate] {
        &self.template(slot).transactions
    }

    /// The reply to `getBlock` for `slot`. Over HTTP, no client looks at its id.
    pub(crate) fn reply(&self, slot: u64) -> Vec<u8> {
        let (template, parent) = (self.template(slot), slot - 1);
        let (hash, parent_hash) = (block_id(slot, 0).hash, block_id(parent, 0).hash);
        let mut reply = format!(
            r#"{{"jsonrpc":"2.0","result":{{"blockHeight":{slot},"blockTime":{slot},"blockhash":"{hash}","parentSlot":{parent},"previousBlockhash":"{parent_hash}","rewards":[],"transactions":["#
        )
        .into_bytes();
        let (start, stamp) = (reply.len(), BASE64.encode_to_string(&slot.to_le_bytes()[..6]));
        let end = r#"]},"id":1}"#;
        reply.reserve_exact(template.json.len() + end.len());
        reply.extend_from_slice(&template.json);
        for at in &template.stamps {
            reply[start + at..][..8].copy_from_slice(stamp.as_bytes());
        }
        reply.extend_from_slice(end.as_bytes());
        reply
    }

    /// Writes the first `length` blocks into `folder`.
    pub(crate) fn save(&self, length: u64, folder: &Path) -> io::Result<()> {
        let save = |slot| fs::write(folder.join(format!("{slot}.json")), self.reply(slot));
        (FIRST_SLOT..FIRST_SLOT + length).try_for_each(save)
    }

    /// Writes them as Old Faithful would. Each block has lookup tables of its own, or a reader could
    /// learn them all from the first few.
    pub(crate) fn save_as_an_epoch(&self, length: u64, folder: &Path) -> io::Result<()> {
        let mut epochs = EpochWriter::new(folder, FIRST_SLOT - 1);
        for slot in FIRST_SLOT..FIRST_SLOT + length {
            let mut transactions = self.transactions(slot).to_vec();
            for update in &mut transactions {
                let transaction = &mut update.transaction;
                transaction.signatures[0] = stamped(transaction.signatures[0].into(), slot).into();
                let VersionedMessage::V0(message) = &mut transaction.message else { continue };
                for lookup in &mut message.address_table_lookups {
                    lookup.account_key = stamped(lookup.account_key.to_bytes(), slot).into();
                }
            }
            epochs.add(slot, &transactions)?;
        }
        epochs.finish()
    }

    fn template(&self, slot: u64) -> &Template {
        &self.0[(slot % self.period()) as usize]
    }
}

impl Template {
    /// Each `meta` stays as the node wrote it.
    fn new(file: &[u8]) -> anyhow::Result<Self> {
        let updates = Reply::parse(file)?.updates(0, &Interest::all())?.into_iter();
        let transactions: Vec<_> = updates
            .filter_map(|it| if let Update::Transaction(it) = it { Some(*it) } else { None })
            .collect();
        let mut block: Object = serde_json::from_slice(file)?;
        if let Some(result) = block.get("result") {
            block = serde_json::from_str(result.get())?;
        }
        let entries = block.get("transactions").context("this is not a block")?;
        let entries: Vec<Object> = serde_json::from_str(entries.get())?;

        let (mut json, mut stamps) = (String::new(), Vec::new());
        for (entry, update) in entries.iter().zip(&transactions) {
            let bytes = wincode::serialize(&update.transaction)?;
            let signature = bytes.windows(64).position(|it| it == update.signature.as_ref());
            let part = |key| entry.get(key).map_or("null", |value| value.get());
            json += if json.is_empty() { "" } else { "," };
            json += &format!(r#"{{"meta":{},"transaction":[""#, part("meta"));
            stamps.push(json.len() + signature.context("no signature")?.div_ceil(3) * 4);
            let text = BASE64.encode_to_string(bytes);
            json += &format!(r#"{text}","base64"],"version":{}}}"#, part("version"));
        }
        Ok(Self { json: json.into(), stamps, transactions })
    }
}

fn stamped<const N: usize>(mut bytes: [u8; N], slot: u64) -> [u8; N] {
    bytes[..8].copy_from_slice(&slot.to_le_bytes());
    bytes
}
