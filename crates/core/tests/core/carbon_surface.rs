//! Code as it is written for Carbon 2.0.0: a hand-written decoder, the macros, and metrics.

use borsh::BorshDeserialize;
use carbon_core::{
    InstructionType,
    account_utils::next_account,
    collection::InstructionDecoderCollection,
    datasource::{AccountUpdate, Update, UpdateType},
    deserialize::{self, PrefixString, U64PrefixString, extract_discriminator},
    error::Error,
    instruction::InstructionDecoder,
    instruction_decoder_collection,
    metrics::{Counter, Gauge, Histogram, MetricsRegistry},
    pipeline::Pipeline,
    transformers::transaction_metadata_from_original_meta,
};
use carbon_test_utils::{key, transaction};
use serde::{Deserialize, Serialize};
use solana_instruction::{AccountMeta, Instruction};
use solana_pubkey::Pubkey;
use solana_transaction_context::transaction::TransactionReturnData;

use crate::call;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Swap(u8);

impl Swap {
    fn decode(data: &[u8]) -> Option<Self> {
        let (b"dex", rest) = extract_discriminator(3, data)? else { return None };
        Some(Self(rest.len() as u8))
    }
}

impl deserialize::ArrangeAccounts for Swap {
    type ArrangedAccounts = Option<Pubkey>;

    fn arrange_accounts(accounts: &[AccountMeta]) -> Option<Option<Pubkey>> {
        (accounts.len() < 2).then(|| next_account(&mut accounts.iter()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, InstructionType)]
pub(crate) enum DexInstruction {
    Swap { program_id: Pubkey, data: Swap, accounts: Option<Pubkey> },
    Other(u8),
}

struct DexDecoder;

impl InstructionDecoder<'_> for DexDecoder {
    type InstructionType = DexInstruction;

    fn decode_instruction(&self, instruction: &Instruction) -> Option<DexInstruction> {
        carbon_core::try_decode_instructions!(instruction, instruction.program_id, DexInstruction::Swap => Swap,)
    }
}

struct NoDecoder;

impl InstructionDecoder<'_> for NoDecoder {
    type InstructionType = DexInstruction;

    fn decode_instruction(&self, instruction: &Instruction) -> Option<DexInstruction> {
        carbon_core::try_decode_instructions!(instruction, MUTE)
    }
}

const MUTE: Pubkey = Pubkey::new_from_array([7; 32]);

instruction_decoder_collection!(
    All, AllTypes, AllPrograms,
    Dex => DexDecoder => DexInstruction,
    Mute => self::MUTE => NoDecoder => DexInstruction,
);

#[test]
fn a_collection_tries_decoders_in_order_unless_a_program_id_decides() {
    let parse = |program_id, data: &[u8], accounts| {
        let accounts = vec![AccountMeta::new(key("pool"), false); accounts];
        All::parse_instruction(&Instruction { program_id, accounts, data: data.into() })
    };
    let swap =
        DexInstruction::Swap { program_id: key("dex"), data: Swap(2), accounts: Some(key("pool")) };
    let parsed = parse(key("dex"), b"dex..", 1).unwrap();
    assert_eq!(parsed, All::Dex(swap));
    assert_eq!(parsed.get_type(), AllTypes::Dex(DexInstructionType::Swap));
    assert_eq!(DexInstruction::Other(1).get_instruction_type(), DexInstructionType::Other);
    assert_eq!(
        serde_json::to_string(&[AllPrograms::Dex, AllPrograms::Mute]).unwrap(),
        r#"["Dex","Mute"]"#
    );
    assert_eq!(parse(MUTE, b"dex..", 1), None);
    assert_eq!(parse(key("dex"), b"de", 1), None);
    assert_eq!(parse(key("dex"), b"dex", 2), None);
}

#[test]
fn an_account_with_no_lamports_is_a_deletion() {
    let kind = |lamports| {
        let account = solana_account::Account { lamports, ..Default::default() };
        let update =
            AccountUpdate { pubkey: key("a"), account, slot: 1, transaction_signature: None };
        match update.into_update() {
            Update::Account(_) => UpdateType::AccountUpdate,
            Update::AccountDeletion(_) => UpdateType::AccountDeletion,
            Update::Transaction(_) => UpdateType::Transaction,
            Update::BlockDetails(_) => UpdateType::BlockDetails,
        }
    };
    assert_eq!([kind(1), kind(0)], [UpdateType::AccountUpdate, UpdateType::AccountDeletion]);
    assert_eq!(Error::Custom("x".into()).to_string(), "Custom error: x");
}

#[test]
fn prefixed_strings_check_their_length() {
    assert_eq!(format!("{:?}", PrefixString::try_from_slice(b"\x02\0\0\0hi").unwrap()), "\"hi\"");
    assert_eq!(String::from(U64PrefixString::try_from_slice(b"\x01\0\0\0\0\0\0\0h").unwrap()), "h");
    assert!(U64PrefixString::try_from_slice(&[0xff; 12]).is_err());
    assert!(PrefixString::try_from_slice(b"\x01\0\0\0\xff").is_err());
}

#[test]
fn an_rpc_meta_converts_back_with_its_return_data_as_bytes() {
    let mut meta = transaction(1, 0, [call("a").calls(call("b"))]).meta;
    meta.return_data = Some(TransactionReturnData { program_id: key("a"), data: vec![1, 2, 3] });
    let balance = r#"{"accountIndex":1,"mint":"m","uiTokenAmount":{"decimals":0,"amount":"5","uiAmountString":"5"}}"#;
    let mut ui = solana_transaction_status::UiTransactionStatusMeta::from(meta.clone());
    assert_eq!(transaction_metadata_from_original_meta(ui.clone()).unwrap(), meta);

    ui.pre_token_balances = Some(vec![serde_json::from_str(balance).unwrap()]).into();
    let ownerless =
        transaction_metadata_from_original_meta(ui).unwrap().pre_token_balances.unwrap();
    assert_eq!(
        (ownerless[0].owner.as_str(), ownerless[0].ui_token_amount.amount.as_str()),
        ("", "5")
    );
}

#[test]
fn metrics_are_listed_once() {
    static OWN: Counter = Counter::new("own_total", "help");
    for _ in 0..2 {
        MetricsRegistry::global().register_counter(&OWN);
        Pipeline::builder().build().unwrap();
    }
    OWN.inc_by(3);
    let counters = MetricsRegistry::global().snapshot().counters;
    let listed = |name| counters.iter().filter(|counter| counter.0 == name).count();
    assert_eq!([listed("own_total"), listed("carbon_updates_received_total")], [1, 1]);
    assert!(counters.contains(&("own_total", "help", 3)));
}

#[test]
fn a_boundary_value_falls_in_its_own_bucket() {
    let histogram = Histogram::new("h", "", vec![1.0, 5.0]);
    [1.0, 1.5, 5.0, 9.0].into_iter().for_each(|value| histogram.record(value));
    assert_eq!((histogram.get().counts, histogram.get().sum), (vec![1, 2, 1], 16.5));

    let gauge = Gauge::new("g", "");
    gauge.set(2.0);
    gauge.add(-0.5);
    assert_eq!(gauge.get(), 1.5);
}
