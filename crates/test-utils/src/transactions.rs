//! Transactions built from a call tree, with the inner instructions and logs that a node records.

use carbon_core::datasource::TransactionUpdate;
use sha2::{Digest, Sha256, Sha512};
use solana_message::{
    MessageHeader, VersionedMessage, compiled_instruction::CompiledInstruction, legacy::Message,
};
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_status::{InnerInstruction, InnerInstructions, TransactionStatusMeta};

/// The address that `name` always stands for.
pub fn key(name: &str) -> Pubkey {
    Pubkey::new_from_array(Sha256::digest(name).into())
}

/// One call of a program, and what it does, in order.
#[derive(Debug, Clone)]
pub struct Invocation {
    program: Pubkey,
    data: Vec<u8>,
    accounts: Vec<Pubkey>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
enum Step {
    Call(Invocation),
    Line(String),
}

impl Invocation {
    /// A call of `program` with `data` and no accounts.
    pub fn new(program: Pubkey, data: impl Into<Vec<u8>>) -> Self {
        Self { program, data: data.into(), accounts: Vec::new(), steps: Vec::new() }
    }

    /// Passes these accounts.
    #[must_use]
    pub fn accounts(self, accounts: impl IntoIterator<Item = Pubkey>) -> Self {
        Self { accounts: accounts.into_iter().collect(), ..self }
    }

    /// Then calls another program.
    #[must_use]
    pub fn calls(mut self, callee: Self) -> Self {
        self.steps.push(Step::Call(callee));
        self
    }

    /// Then logs `payload` as a `Program data:` line.
    #[must_use]
    pub fn emits(self, payload: impl AsRef<[u8]>) -> Self {
        self.line(format!("Program data: {}", base64_simd::STANDARD.encode_to_string(payload)))
    }

    /// Then has this whole line written to the log.
    #[must_use]
    pub fn line(mut self, line: impl Into<String>) -> Self {
        self.steps.push(Step::Line(line.into()));
        self
    }
}

/// A successful legacy transaction at `index` of `slot`, which also decide its signature. The fee
/// payer is `key("payer")`.
///
/// # Panics
///
/// If it needs more than 256 keys.
pub fn transaction(
    slot: u64,
    index: u64,
    calls: impl IntoIterator<Item = Invocation>,
) -> TransactionUpdate {
    let mut run = Run { keys: vec![key("payer")], inner: Vec::new(), logs: Vec::new() };
    let (mut instructions, mut groups) = (Vec::new(), Vec::new());
    for (index, call) in calls.into_iter().enumerate() {
        instructions.push(run.compile(&call));
        run.execute(&call, 1);
        if !run.inner.is_empty() {
            groups.push(InnerInstructions {
                index: index as u8,
                instructions: run.inner.split_off(0),
            });
        }
    }
    let signature = Signature::from(<[u8; 64]>::from(Sha512::digest(format!("{slot} {index}"))));
    let meta = TransactionStatusMeta {
        fee: 5_000,
        pre_balances: vec![0; run.keys.len()],
        post_balances: vec![0; run.keys.len()],
        inner_instructions: Some(groups),
        log_messages: Some(run.logs),
        pre_token_balances: Some(Vec::new()),
        post_token_balances: Some(Vec::new()),
        rewards: Some(Vec::new()),
        ..TransactionStatusMeta::default()
    };
    let header = MessageHeader { num_required_signatures: 1, ..MessageHeader::default() };
    let message = Message { header, account_keys: run.keys, instructions, ..Message::default() };
    let message = VersionedMessage::Legacy(message);
    TransactionUpdate {
        signature,
        transaction: VersionedTransaction { signatures: vec![signature], message },
        meta,
        is_vote: false,
        slot,
        index: Some(index),
        block_time: None,
        block_hash: None,
    }
}

struct Run {
    keys: Vec<Pubkey>,
    inner: Vec<InnerInstruction>,
    logs: Vec<String>,
}

impl Run {
    fn compile(&mut self, call: &Invocation) -> CompiledInstruction {
        CompiledInstruction {
            program_id_index: self.index_of(call.program),
            accounts: call.accounts.iter().map(|&account| self.index_of(account)).collect(),
            data: call.data.clone(),
        }
    }

    fn execute(&mut self, call: &Invocation, height: u32) {
        self.logs.push(format!("Program {} invoke [{height}]", call.program));
        for step in &call.steps {
            match step {
                Step::Line(line) => self.logs.push(line.clone()),
                Step::Call(callee) => {
                    let instruction = self.compile(callee);
                    self.inner
                        .push(InnerInstruction { instruction, stack_height: Some(height + 1) });
                    self.execute(callee, height + 1);
                }
            }
        }
        self.logs.push(format!("Program {} success", call.program));
    }

    fn index_of(&mut self, key: Pubkey) -> u8 {
        let index = self.keys.iter().position(|&known| known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        });
        index.try_into().expect("a transaction has at most 256 keys")
    }
}
