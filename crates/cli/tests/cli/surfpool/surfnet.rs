//! A real node on loopback, which runs the transactions that it is sent.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use carbon_rpc::Rpc;
use serde_json::{Value, json};
use solana_instruction::Instruction;
use solana_keypair::Keypair;
use solana_pubkey::Pubkey;
use solana_signer::Signer;
use solana_system_interface::instruction::create_account;
use solana_transaction::Transaction;
use spl_token_interface::ID as TOKEN;

pub(super) struct Surfnet {
    process: Child,
    pub(super) url: String,
    pub(super) ws_url: String,
    pub(super) payer: Keypair,
    rpc: Rpc,
}

impl Surfnet {
    pub(super) fn start() -> Self {
        let module =
            env::var("CARBON_SURFPOOL").expect("scripts/test installs Surfpool and sets this");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/surfnet.js");
        let mut command = Command::new("node");
        let mut process = command
            .args([script, &module])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let started: Value = serde_json::from_str(&line).unwrap();
        let [url, ws_url] = ["url", "ws"].map(|key| started[key].as_str().unwrap().to_owned());
        let secret: Vec<u8> = serde_json::from_value(started["payer"].clone()).unwrap();
        let (payer, rpc) = (Keypair::try_from(&secret[..]).unwrap(), Rpc::new(&*url).unwrap());
        Self { process, url, ws_url, payer, rpc }
    }

    /// Returns the signature and the slot, once it has landed.
    pub(super) async fn send(
        &self,
        instructions: &[Instruction],
        signer: Option<&Keypair>,
    ) -> (String, u64) {
        let latest: Value = self
            .rpc
            .call("getLatestBlockhash", json!([{ "commitment": "confirmed" }]))
            .await
            .unwrap();
        let hash = latest["value"]["blockhash"].as_str().unwrap().parse().unwrap();
        let signers: Vec<_> = std::iter::once(&self.payer).chain(signer).collect();
        let signed = Transaction::new_signed_with_payer(
            instructions,
            Some(&self.payer.pubkey()),
            &signers,
            hash,
        );
        let wire = base64_simd::STANDARD.encode_to_string(wincode::serialize(&signed).unwrap());
        let options = json!({ "encoding": "base64", "skipPreflight": true });
        let signature: String =
            self.rpc.call("sendTransaction", json!([wire, options])).await.unwrap();
        let landed: Value = self
            .rpc
            .call("getTransaction", json!([signature, { "commitment": "confirmed" }]))
            .await
            .unwrap();
        (signature, landed["slot"].as_u64().unwrap())
    }

    pub(super) async fn create(
        &self,
        size: u64,
        initialize: impl FnOnce(&Pubkey) -> Instruction,
    ) -> Pubkey {
        let new = Keypair::new();
        let create = create_account(&self.payer.pubkey(), &new.pubkey(), 10_000_000, size, &TOKEN);
        self.send(&[create, initialize(&new.pubkey())], Some(&new)).await;
        new.pubkey()
    }
}

impl Drop for Surfnet {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
