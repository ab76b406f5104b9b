//! Token, Token-2022 and System values beside those programs' own interface crates.

use carbon_core::{account::AccountDecoder, wire::Instruction};
use carbon_decoder_tests::{Generated, real_instructions};
use carbon_system_program_decoder::SystemProgramDecoder;
use carbon_test_utils::real_data;
use carbon_token_2022_decoder::{Token2022Decoder, accounts::Token2022Account, types::Extension};
use carbon_token_program_decoder::TokenProgramDecoder;
use serde_json::{Value, json};
use solana_program_pack::Pack;
use solana_system_interface::instruction::{self as system, SystemInstruction};
use spl_token_2022_interface::{
    extension::{
        BaseStateWithExtensions, StateWithExtensions, metadata_pointer,
        transfer_fee::{self, TransferFeeConfig, instruction::TransferFeeInstruction},
    },
    instruction::TokenInstruction,
    state,
};
use spl_token_metadata_interface::state::TokenMetadata;

use crate::key;

/// The variant's name and its values in order, from `Debug` text or JSON.
fn values(text: &str) -> Vec<String> {
    let words = text
        .split([',', '{', '}', '(', ')', '[', ']'])
        .map(|part| part.rsplit(':').next().unwrap().trim_matches([' ', '"']));
    let spelled = |word: &str| if word == "None" { "null".to_owned() } else { word.to_owned() };
    words.filter(|word| !["", "Some"].contains(word)).map(spelled).collect()
}

/// Our reading in the same form, without the accounts.
fn ours(decoder: &dyn Generated, instruction: &Instruction) -> Vec<String> {
    let json = decoder.instruction(instruction).unwrap_or_else(|| panic!("{instruction:?}"));
    let mut values = values(&json[..json.find(",\"accounts\":").unwrap()]);
    values.remove(1);
    values
}

fn succeeded(program: carbon_core::wire::Pubkey) -> impl Iterator<Item = &'static Instruction> {
    let all =
        real_instructions().iter().filter(|real| real.succeeded).map(|real| &real.instruction);
    all.filter(move |instruction| instruction.program_id == program)
}

#[test]
#[ignore = "needs the real data"]
fn real_token_instructions_agree() {
    let mut compared = 0;
    for instruction in
        succeeded(carbon_token_program_decoder::PROGRAM_ID).filter(|it| it.data[0] != 255)
    {
        let theirs =
            spl_token_interface::instruction::TokenInstruction::unpack(&instruction.data).unwrap();
        assert_eq!(ours(&TokenProgramDecoder, instruction), values(&format!("{theirs:?}")));
        compared += 1;
    }
    assert!(compared > 1_000);
}

#[test]
#[ignore = "needs the real data"]
fn real_token_2022_instructions_agree() {
    let mut compared = 0;
    for instruction in succeeded(carbon_token_2022_decoder::PROGRAM_ID) {
        let (ours, data) = (ours(&Token2022Decoder, instruction), &instruction.data);
        let theirs = match TokenInstruction::unpack(data) {
            Ok(TokenInstruction::TransferFeeExtension) => {
                values(&format!("{:?}", TransferFeeInstruction::unpack(&data[1..]).unwrap()))
            }
            // The IDL leaves out this one's optional list of extensions.
            Ok(TokenInstruction::GetAccountDataSize { .. }) => vec!["GetAccountDataSize".into()],
            Ok(TokenInstruction::MetadataPointerExtension) => {
                let keys = data[2..].chunks(32).map(|key| {
                    if key == [0; 32] {
                        "null".into()
                    } else {
                        carbon_core::wire::Pubkey::try_from(key).unwrap().to_string()
                    }
                });
                [ours[0].clone()].into_iter().chain(keys).collect()
            }
            Ok(theirs) => values(&format!("{theirs:?}")),
            Err(_) => {
                let theirs =
                    spl_token_metadata_interface::instruction::TokenMetadataInstruction::unpack(
                        data,
                    )
                    .unwrap();
                assert!(
                    ours[1..]
                        .iter()
                        .all(|value| value == "null" || format!("{theirs:?}").contains(value)),
                    "{ours:?} {theirs:?}"
                );
                continue;
            }
        };
        assert_eq!(ours, theirs);
        compared += 1;
    }
    assert!(compared > 50);
}

#[track_caller]
fn check_system(instruction: &Instruction) {
    let theirs = values(&format!(
        "{:?}",
        bincode::deserialize::<SystemInstruction>(&instruction.data).unwrap()
    ));
    let ours = ours(&SystemProgramDecoder, instruction);
    assert_eq!((ours[0].replace("Sol", ""), &ours[1..]), (theirs[0].clone(), &theirs[1..]));
}

#[test]
#[ignore = "needs the real data"]
fn real_system_instructions_agree() {
    assert!(succeeded(carbon_system_program_decoder::PROGRAM_ID).map(check_system).count() > 500);
}

#[test]
fn system_instructions_with_seeds_agree() {
    check_system(&system::create_account_with_seed(
        &key(0),
        &key(1),
        &key(2),
        "seed",
        5,
        6,
        &key(3),
    ));
    check_system(&system::allocate_with_seed(&key(0), &key(1), "another", 7, &key(2)));
    check_system(&system::assign_with_seed(&key(0), &key(1), "a", &key(2)));
    check_system(&system::transfer_with_seed(&key(0), &key(1), "from".into(), &key(2), &key(3), 8));
}

#[test]
fn token_2022_extension_instructions_agree() {
    let program = &carbon_token_2022_decoder::PROGRAM_ID;
    let transfer = transfer_fee::instruction::transfer_checked_with_fee(
        program,
        &key(0),
        &key(1),
        &key(2),
        &key(3),
        &[],
        1_000,
        6,
        9,
    );
    assert_eq!(
        ours(&Token2022Decoder, &transfer.unwrap()),
        ["TransferCheckedWithFee", "1000", "6", "9"]
    );
    let pointer =
        metadata_pointer::instruction::initialize(program, &key(0), Some(key(1)), Some(key(2)))
            .unwrap();
    assert_eq!(pointer.data[..2], [39, 0]);
    assert_eq!(ours(&Token2022Decoder, &pointer)[1..], [key(1).to_string(), key(2).to_string()]);
}

#[test]
fn a_nonce_account_agrees() {
    use solana_nonce::{
        state::{DurableNonce, State},
        versions::Versions,
    };
    let nonce = DurableNonce::from_blockhash(&[7; 32].into());
    let data =
        bincode::serialize(&Versions::new(State::new_initialized(&key(0), nonce, 5_000))).unwrap();
    let account = carbon_core::wire::Account { data, ..Default::default() };
    let expected = [
        "Nonce",
        "Current",
        "Initialized",
        &key(0).to_string(),
        &nonce.as_hash().to_string(),
        "5000",
    ];
    assert_eq!(values(&SystemProgramDecoder.account(&account).unwrap()), expected);
}

#[test]
#[ignore = "needs the real data"]
fn real_token_accounts_agree() {
    let mut compared = 0;
    for (file, account) in real_data::accounts() {
        let Some(json) =
            TokenProgramDecoder.account(&account).or_else(|| Token2022Decoder.account(&account))
        else {
            continue;
        };
        let ours = values(json.split(",\"extensions\"").next().unwrap());
        let theirs = match ours[0].as_str() {
            "Mint" => format!(
                "{:?}",
                StateWithExtensions::<state::Mint>::unpack(&account.data).unwrap().base
            ),
            "Token" => format!(
                "{:?}",
                StateWithExtensions::<state::Account>::unpack(&account.data).unwrap().base
            ),
            _ => format!("{:?}", state::Multisig::unpack(&account.data).unwrap()),
        };
        assert_eq!(ours[1..], values(&theirs)[1..], "{}", file.display());
        if let Some(decoded) = Token2022Decoder.decode_account(&account) {
            check_extensions(decoded.data, &account.data);
        }
        compared += 1;
    }
    // Two more are test mints with an early, 32-bit layout of token groups, which the IDL lacks.
    assert_eq!(compared, 30);
}

fn check_extensions(ours: Token2022Account, data: &[u8]) {
    let mint = StateWithExtensions::<state::Mint>::unpack(data);
    let (extensions, types) = match ours {
        Token2022Account::Mint(ours) => {
            (ours.extensions, mint.as_ref().unwrap().get_extension_types())
        }
        Token2022Account::Token(ours) => (
            ours.extensions,
            StateWithExtensions::<state::Account>::unpack(data).unwrap().get_extension_types(),
        ),
        Token2022Account::Multisig(_) => return,
    };
    let extensions: Vec<_> =
        extensions.into_iter().flatten().filter(|it| *it != Extension::Uninitialized).collect();
    let tag = |extension: &Extension| u16::from(carbon_core::borsh::to_vec(extension).unwrap()[0]);
    assert_eq!(
        extensions.iter().map(tag).collect::<Vec<_>>(),
        types.unwrap().into_iter().map(u16::from).collect::<Vec<_>>()
    );
    for extension in extensions {
        let (ours, theirs): (Value, Value) = match (extension, &mint) {
            (Extension::TransferFeeConfig { newer_transfer_fee: ours, .. }, Ok(mint)) => {
                let theirs = mint.get_extension::<TransferFeeConfig>().unwrap().newer_transfer_fee;
                (
                    json!([ours.maximum_fee, ours.transfer_fee_basis_points]),
                    json!([
                        u64::from(theirs.maximum_fee),
                        u16::from(theirs.transfer_fee_basis_points)
                    ]),
                )
            }
            (Extension::TokenMetadata { name, symbol, uri, additional_metadata, .. }, Ok(mint)) => {
                let theirs = mint.get_variable_len_extension::<TokenMetadata>().unwrap();
                (
                    json!([name, symbol, uri, additional_metadata]),
                    json!([theirs.name, theirs.symbol, theirs.uri, theirs.additional_metadata]),
                )
            }
            _ => continue,
        };
        assert_eq!(ours, theirs);
    }
}
