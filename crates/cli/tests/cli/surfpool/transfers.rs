//! The transfers that the real token programs make.

use carbon_test_utils::{TestDatabase, tokens::TOKEN_2022};
use solana_instruction::{AccountMeta, Instruction};
use solana_keypair::Keypair;
use solana_pubkey::Pubkey;
use solana_signer::Signer;
use solana_system_interface::instruction as system;
use spl_token_interface::{ID as TOKEN, instruction as token, native_mint::ID as WRAPPED_SOL};

use super::surfnet::Surfnet;
use crate::Project;

const RENT: u64 = 10_000_000;
const ACCOUNT_BYTES: u64 = 165;
/// With the transfer fee extension.
const FEE_MINT_BYTES: u64 = 278;
const FEE_ACCOUNT_BYTES: u64 = 178;

/// Token-2022 takes the first token program's instructions as they are.
fn for_2022(instruction: Instruction) -> Instruction {
    Instruction { program_id: TOKEN_2022, ..instruction }
}

async fn create_2022(
    node: &Surfnet,
    size: u64,
    setup: impl Fn(&Pubkey) -> Vec<Instruction>,
) -> Pubkey {
    let new = Keypair::new();
    let create =
        system::create_account(&node.payer.pubkey(), &new.pubkey(), RENT, size, &TOKEN_2022);
    let setup = setup(&new.pubkey()).into_iter().map(for_2022);
    node.send(&Vec::from_iter([create].into_iter().chain(setup)), Some(&new)).await;
    new.pubkey()
}

/// Sends 10,000 of a new token, whose fee is 2.5%, to `wallet`.
async fn pay_with_a_fee(node: &Surfnet, wallet: &Pubkey) -> String {
    let payer = node.payer.pubkey();
    let fee = [&[26, 0, 0, 0][..], &250_u16.to_le_bytes(), &u64::MAX.to_le_bytes()].concat();
    let mint = create_2022(node, FEE_MINT_BYTES, |mint| {
        let set_fee =
            Instruction::new_with_bytes(TOKEN_2022, &fee, vec![AccountMeta::new(*mint, false)]);
        vec![set_fee, token::initialize_mint2(&TOKEN, mint, &payer, None, 2).unwrap()]
    })
    .await;
    let open = |account: &Pubkey, owner| {
        vec![token::initialize_account3(&TOKEN, account, &mint, owner).unwrap()]
    };
    let source = create_2022(node, FEE_ACCOUNT_BYTES, |it| open(it, &payer)).await;
    let destination = create_2022(node, FEE_ACCOUNT_BYTES, |it| open(it, wallet)).await;
    let mint_to = token::mint_to(&TOKEN, &mint, &source, &payer, &[], 10_000).unwrap();
    node.send(&[for_2022(mint_to)], None).await;
    let pay = token::transfer_checked(&TOKEN, &source, &mint, &destination, &payer, &[], 10_000, 2);
    node.send(&[for_2022(pay.unwrap())], None).await.0
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Surfpool"]
async fn a_fee_a_wrap_an_unwrap_and_a_change_of_owner_give_the_right_rows() {
    let node = Surfnet::start();
    let payer = node.payer.pubkey();
    let wallet = Keypair::new().pubkey();
    let (_, first_slot) = node.send(&[system::transfer(&payer, &payer, 1)], None).await;
    let with_a_fee = pay_with_a_fee(&node, &wallet).await;

    let open = |it: &Pubkey| token::initialize_account3(&TOKEN, it, &WRAPPED_SOL, &payer).unwrap();
    let kept = node.create(ACCOUNT_BYTES, open).await;
    let new = Keypair::new();
    let passing = new.pubkey();
    let send = |amount| token::transfer(&TOKEN, &passing, &kept, &payer, &[], amount).unwrap();
    let owner = token::AuthorityType::AccountOwner;
    let instructions = [
        system::create_account(&payer, &passing, RENT, ACCOUNT_BYTES, &TOKEN),
        open(&passing),
        system::transfer(&payer, &passing, 900),
        token::sync_native(&TOKEN, &passing).unwrap(),
        send(100),
        token::set_authority(&TOKEN, &kept, Some(&wallet), owner, &payer, &[]).unwrap(),
        send(200),
        token::close_account(&TOKEN, &passing, &payer, &payer, &[]).unwrap(),
    ];
    let (wrapping, last_slot) = node.send(&instructions, Some(&new)).await;

    let project = Project::new();
    let range = format!("--source {} --from-slot {first_slot} --to-slot {last_slot}", node.url);
    let rows = |flags: &str| {
        let db = TestDatabase::sqlite();
        project.ok(&format!("index --dataset transfers {range} {flags} --db {}", db.target()));
        let lines = db.lines(&format!(
            "SELECT kind, mint = '{WRAPPED_SOL}', amount, fee, decimals, source_owner, destination_owner
             FROM solana_transfers WHERE signature IN ('{with_a_fee}', '{wrapping}')
             ORDER BY signature = '{wrapping}', call_index"
        ));
        let named = |line: &String| {
            line.replace(&payer.to_string(), "payer").replace(&wallet.to_string(), "wallet")
        };
        Vec::from_iter(lines.iter().map(named))
    };
    let paid_with_a_fee = "transfer|0|10000|250|2|payer|wallet";
    let paid_after_the_change = "transfer|1|200|0|9|payer|wallet";
    let all = [
        paid_with_a_fee,
        "create|null|10000000|0|9|payer|payer",
        "transfer|null|900|0|9|payer|payer",
        "transfer|1|100|0|9|payer|payer",
        paid_after_the_change,
        "close|null|10000600|0|9|payer|payer",
    ];
    assert_eq!(rows("--trust-node"), all);
    for way in ["--trust-node", "--by-address"] {
        assert_eq!(
            rows(&format!("{way} --wallet {wallet}")),
            [paid_with_a_fee, paid_after_the_change]
        );
    }
}
