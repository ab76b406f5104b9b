//! Every instruction of the real blocks and transactions.

use std::{
    fs,
    sync::{Arc, LazyLock},
};

use carbon_core::{
    datasource::Update, interest::Interest, transaction::TransactionMetadata,
    transformers::extract_instructions_with_metadata, wire::Instruction,
};
use carbon_rpc::reader::Reply;
use carbon_test_utils::real_data;

/// One real instruction, top-level or inner.
pub struct RealInstruction {
    /// The instruction.
    pub instruction: Instruction,
    /// Whether it is from one of the whole mainnet blocks.
    pub in_mainnet_block: bool,
    /// Whether its transaction succeeded.
    pub succeeded: bool,
}

/// All of them, read once.
pub fn real_instructions() -> &'static [RealInstruction] {
    static ALL: LazyLock<Vec<RealInstruction>> = LazyLock::new(|| {
        let mut all = Vec::new();
        for file in [real_data::raw_files("blocks"), real_data::raw_files("transactions")].concat()
        {
            let in_mainnet_block = file.parent().is_some_and(|folder| folder.ends_with("blocks"));
            let json = fs::read(file).expect("a readable file");
            for update in Reply::parse(&json)
                .and_then(|reply| reply.updates(0, &Interest::all()))
                .expect("a result")
            {
                let Update::Transaction(update) = update else { continue };
                let built = extract_instructions_with_metadata(
                    &Arc::new(TransactionMetadata::default()),
                    &update,
                );
                let succeeded = update.meta.status.is_ok();
                let real =
                    |(_, instruction)| RealInstruction { instruction, in_mainnet_block, succeeded };
                all.extend(built.expect("well-formed instructions").into_iter().map(real));
            }
        }
        all
    });
    &ALL
}
