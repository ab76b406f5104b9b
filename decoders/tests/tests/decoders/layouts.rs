//! Layouts that have changed, or that IDLs get wrong.

use std::collections::HashSet;

use carbon_core::{
    collection::InstructionDecoderCollection,
    instruction::InstructionDecoder,
    instruction_decoder_collection,
    interest::Interest,
    wire::{Account, AccountMeta, CPI_EVENT_TAG},
};
use carbon_decoder_tests::Generated;
use carbon_jupiter_swap_decoder::{
    self as jupiter, JupiterSwapDecoder,
    instructions::{JupiterSwapInstruction, JupiterSwapInstructionType},
};
use carbon_pumpfun_decoder::{self as pump, history::instructions::PumpfunInstruction as AnyPump};
use carbon_raydium_amm_v4_decoder::{self as raydium, instructions::RaydiumAmmV4Instruction};
use carbon_simple_dex_decoder_v2::{
    SimpleDexDecoder,
    instructions::{SimpleDexInstruction, SimpleDexInstructionType, Swap},
};
use serde_json::Value;

use crate::{call, key};

#[test]
fn pump_buy_decodes_with_24_and_with_25_bytes() {
    for (flag, in_history) in [(&[][..], None), (&[1], Some(true))] {
        let buy = call(
            pump::PROGRAM_ID,
            &[pump::instructions::Buy::DISCRIMINATOR, &[5; 16], flag],
            0..16,
        );
        let Some(AnyPump::Buy { data, .. }) =
            pump::history::PumpfunDecoder.decode_instruction(&buy)
        else {
            panic!()
        };
        assert_eq!(data.track_volume.map(|flag| flag.0), in_history);
        assert_eq!(
            pump::instructions::Buy::decode(&buy.data).unwrap().track_volume.0,
            in_history.is_some()
        );
    }
}

#[test]
fn pump_trade_events_of_every_size_decode_with_the_absent_fields_null() {
    let prefix = pump::events::trade_event::TradeEventEvent::DISCRIMINATOR;
    let mut absent_before = usize::MAX;
    for (size, last_present) in [
        (105, "virtual_token_reserves"),
        (121, "real_token_reserves"),
        (217, "creator_fee"),
        (250, "last_update_timestamp"),
        (303, "buyback_fee"),
    ] {
        // The largest has a name of 16 letters in it.
        let mut body = [&[0; 250][..], b"\x10\0\0\0buy_exact_sol_in"].concat();
        body.resize(size, 0);
        let event = call(pump::PROGRAM_ID, &[&CPI_EVENT_TAG, prefix, &body], 0..1);
        let json: Value = serde_json::from_str(
            &pump::history::PumpfunDecoder.instruction(&event).unwrap_or_else(|| panic!("{size}")),
        )
        .unwrap();
        let fields = json["data"]["data"]["TradeEvent"].as_object().unwrap();
        let absent = fields.values().filter(|value| value.is_null()).count();
        assert!(!fields[last_present].is_null() && (1..absent_before).contains(&absent), "{size}");
        assert_eq!(pump::PumpfunDecoder.instruction(&event), None);
        absent_before = absent;
    }
}

#[test]
fn a_bonding_curve_decodes_in_two_sizes() {
    use pump::history::accounts::bonding_curve::BondingCurve;
    let read = |size| {
        BondingCurve::decode(&[BondingCurve::DISCRIMINATOR, &vec![1; size]].concat()).unwrap()
    };
    assert_eq!([read(41).creator, read(73).creator], [None, Some(key(0))]);
}

#[test]
fn a_raydium_swap_has_the_same_vaults_and_user_with_17_and_18_accounts() {
    for target_orders in [Some(key(4)), None] {
        let accounts = (0..18).filter(|&number| number != 4 || target_orders.is_some());
        let swap = call(raydium::PROGRAM_ID, &[&[9], &[1; 16]], accounts);
        let Some(RaydiumAmmV4Instruction::SwapBaseIn { accounts, .. }) =
            raydium::RaydiumAmmV4Decoder.decode_instruction(&swap)
        else {
            panic!()
        };
        let roles = [
            accounts.pool_coin_token_account,
            accounts.pool_pc_token_account,
            accounts.user_source_owner,
        ];
        assert_eq!(
            (roles, accounts.amm_target_orders_deprecated),
            ([key(5), key(6), key(17)], target_orders)
        );
    }
}

#[test]
fn an_associated_token_call_with_no_data_is_a_create() {
    use carbon_associated_token_account_decoder::{
        AssociatedTokenAccountDecoder, PROGRAM_ID,
        instructions::AssociatedTokenAccountInstruction::Create,
    };
    let decoded = AssociatedTokenAccountDecoder.decode_instruction(&call(PROGRAM_ID, &[], 0..7));
    assert!(matches!(decoded, Some(Create { accounts, .. }) if accounts.mint == key(3)));
}

#[test]
fn token_accounts_are_known_by_their_size() {
    let decoders: [(&dyn Generated, _); 2] = [
        (
            &carbon_token_program_decoder::TokenProgramDecoder,
            carbon_token_program_decoder::PROGRAM_ID,
        ),
        (&carbon_token_2022_decoder::Token2022Decoder, carbon_token_2022_decoder::PROGRAM_ID),
    ];
    for (decoder, owner) in decoders {
        let kind = |size| {
            Some(
                decoder
                    .account(&Account { owner, data: vec![0; size], ..Account::default() })?
                    .split('"')
                    .nth(3)?
                    .to_owned(),
            )
        };
        assert_eq!(
            [0, 82, 165, 355, 100].map(|size| kind(size).unwrap_or_default()),
            ["", "Mint", "Token", "Multisig", ""]
        );
    }
}

fn route(plan_length: [u8; 4]) -> carbon_core::wire::Instruction {
    call(
        jupiter::PROGRAM_ID,
        &[jupiter::instructions::Route::DISCRIMINATOR, &plan_length, &[0; 19]],
        0..9,
    )
}

#[test]
fn an_absent_optional_account_is_none_and_a_false_length_is_refused() {
    let mut instruction = route([0; 4]);
    instruction.accounts[4] = AccountMeta::new_readonly(jupiter::PROGRAM_ID, false);
    let Some(JupiterSwapInstruction::Route { accounts, .. }) =
        JupiterSwapDecoder.decode_instruction(&instruction)
    else {
        panic!()
    };
    assert_eq!(
        [accounts.destination_token_account, accounts.platform_fee_account],
        [None, Some(key(6))]
    );
    assert_eq!(JupiterSwapDecoder.decode_instruction(&route([0xff; 4])), None);
}

instruction_decoder_collection!(
    All, AllTypes, AllPrograms,
    Jupiter => jupiter::PROGRAM_ID => JupiterSwapDecoder => JupiterSwapInstruction,
    Dex => SimpleDexDecoder => SimpleDexInstruction,
);

#[test]
fn generated_decoders_declare_their_interest_and_work_in_a_collection() {
    assert_eq!(
        InstructionDecoder::interest(&JupiterSwapDecoder),
        Some(Interest::program(jupiter::PROGRAM_ID))
    );
    let swap = |tier| {
        call(
            carbon_simple_dex_decoder_v2::PROGRAM_ID,
            &[Swap::DISCRIMINATOR, &[0; 16], &[tier]],
            0..2,
        )
    };
    let parsed = [route([0; 4]), swap(1), swap(1), swap(2)]
        .map(|instruction| All::parse_instruction(&instruction).unwrap());
    assert_eq!(parsed[0].get_type(), AllTypes::Jupiter(JupiterSwapInstructionType::Route));
    assert_eq!(parsed[1].get_type(), AllTypes::Dex(SimpleDexInstructionType::Swap));
    assert_eq!(parsed.iter().collect::<HashSet<_>>().len(), 3);
    assert_ne!(AllPrograms::Jupiter, AllPrograms::Dex);
    for value in parsed {
        assert_eq!(
            serde_json::from_str::<All>(&serde_json::to_string(&value).unwrap()).unwrap(),
            value
        );
    }
}
