//! Feeds a pipeline from your own code, through a channel: here, three states of a token account.

use carbon_core::{
    account::AccountProcessorInputType,
    datasource::{AccountDeletion, AccountUpdate},
    error::CarbonResult,
    pipeline::Pipeline,
    processor::Processor,
};
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use carbon_token_program_decoder::{
    PROGRAM_ID, TokenProgramDecoder, accounts::TokenProgramAccount,
};
use solana_account::Account;
use solana_pubkey::Pubkey;

type Write<'a> = AccountProcessorInputType<'a, TokenProgramAccount>;

struct Balances;

impl Processor<Write<'_>> for Balances {
    async fn process(&mut self, input: &Write<'_>) -> CarbonResult<()> {
        if let TokenProgramAccount::Token(token) = &input.decoded_account.data {
            println!("slot {}: balance {}", input.metadata.slot, token.amount);
        }
        Ok(())
    }
}

impl Processor<AccountDeletion> for Balances {
    async fn process(&mut self, deletion: &AccountDeletion) -> CarbonResult<()> {
        println!("slot {}: closed", deletion.slot);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    let (sender, receiver) = tokio::sync::mpsc::channel(100);

    // The run ends when this task drops the sender.
    tokio::spawn(async move {
        let pubkey = Pubkey::new_unique();
        for (slot, amount, lamports) in [(1, 250_u64, 2_039_280), (2, 0, 2_039_280), (3, 0, 0)] {
            let mut data = vec![0; 165];
            data[64..72].copy_from_slice(&amount.to_le_bytes());
            let account = Account { lamports, data, owner: PROGRAM_ID, ..Account::default() };
            let update = AccountUpdate { pubkey, account, slot, transaction_signature: None };
            if sender.send(UnifiedMessage::Account(update)).await.is_err() {
                break;
            }
        }
    });

    Pipeline::builder()
        .datasource(StreamMessageClient::new(receiver))
        .account(TokenProgramDecoder, Balances)
        .account_deletions(Balances)
        .build()?
        .run()
        .await
}
