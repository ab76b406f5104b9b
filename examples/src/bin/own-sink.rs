//! A sink of your own, which keeps `index.json`. Usage: `own-sink IDL RPC_URL FIRST_SLOT`

use std::{collections::BTreeMap, fs};

use carbon_idl::{Decoder, IdlSpec};
use carbon_indexer::{Indexer, Sources};
use carbon_table::{Batch, Checkpoint, Claim, Coverage, NamedRow, Sink, SinkError};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct JsonFile {
    #[serde(skip)]
    claim: Claim,
    coverage: Coverage,
    pub(crate) rows: BTreeMap<String, NamedRow>,
}

#[carbon_table::async_trait]
impl Sink for JsonFile {
    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        if fs::exists("index.json")? {
            *self = serde_json::from_slice(&fs::read("index.json")?)?;
        }
        self.claim = claim.clone();
        Ok(self.coverage.clone())
    }

    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let changes = self.coverage.add(&batch.extent)?;
        self.rows.retain(|_, row| !changes.removes(&row.dataset, row.slot));
        self.rows.extend(batch.named_rows().map(|row| (row.id.clone(), row)));
        save(self)
    }

    async fn undo(&mut self, above: &Checkpoint) -> Result<(), SinkError> {
        let changes = self.claim.undo(&mut self.coverage, above);
        self.rows.retain(|_, row| !changes.removes(&row.dataset, row.slot));
        save(self)
    }
}

/// The rename changes rows and coverage together.
fn save(file: &JsonFile) -> Result<(), SinkError> {
    fs::write("index.json.new", serde_json::to_vec(file)?)?;
    Ok(fs::rename("index.json.new", "index.json")?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, idl, url, first_slot] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: own-sink IDL RPC_URL FIRST_SLOT".into());
    };
    let (address, program) = IdlSpec::from(idl.as_str()).load()?;
    let decoder = Decoder::new().with_program(address, program);
    let node = Sources::node(carbon_rpc::Rpc::new(url.as_str())?).confirmed();
    let indexer = Indexer::new(node).programs(&decoder).from_slot(first_slot.parse()?);
    indexer.run(JsonFile::default()).await?;
    Ok(())
}
