//! Checks that a generated decoder, built with `base58`, agrees with the run-time decoder.

mod real;
mod samples;
mod tokens;

use carbon_core::{
    account::AccountDecoder,
    instruction::InstructionDecoder,
    wire::{Account, Instruction, Pubkey},
};
use carbon_idl::{Decoded, Decoder, model::Program};
use serde::Serialize;

pub use self::real::{RealInstruction, real_instructions};

/// A generated decoder, with its results as JSON.
pub trait Generated {
    /// The decoded instruction or CPI event.
    fn instruction(&self, instruction: &Instruction) -> Option<String>;
    /// The decoded account.
    fn account(&self, account: &Account) -> Option<String>;
}

impl<D, I: Serialize, A: Serialize> Generated for D
where
    D: for<'a> InstructionDecoder<'a, InstructionType = I>
        + for<'a> AccountDecoder<'a, AccountType = A>,
{
    fn instruction(&self, instruction: &Instruction) -> Option<String> {
        self.decode_instruction(instruction).map(|decoded| json(&decoded))
    }

    fn account(&self, account: &Account) -> Option<String> {
        self.decode_account(account).map(|decoded| json(&decoded.data))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("generated types serialize")
}

/// A generated decoder beside the run-time decoder of the same program. Its checks panic on a
/// difference, and return how many values both read.
pub struct Pair<'a> {
    generated: &'a dyn Generated,
    address: Pubkey,
    program: Program,
    run_time: Decoder,
}

impl<'a> Pair<'a> {
    /// Pairs `generated` with the `program` that it was made from.
    pub fn new(generated: &'a dyn Generated, address: Pubkey, program: Program) -> Self {
        let run_time = Decoder::new().with_program(address, program.clone());
        Self { generated, address, program, run_time }
    }

    /// Compares them on the program's real instructions and CPI events, and on its real accounts.
    pub fn check_real(&self) -> (usize, usize) {
        let own =
            real_instructions().iter().filter(|real| real.instruction.program_id == self.address);
        let accounts = carbon_test_utils::real_data::accounts();
        let owned = accounts.iter().filter(|(_, account)| account.owner == self.address);
        (
            own.filter(|real| self.check_instruction(&real.instruction)).count(),
            owned.filter(|(_, account)| self.check_account(account)).count(),
        )
    }

    /// Compares them on seeded random bytes after each discriminator.
    pub fn check_random(&self, rounds: usize) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let layouts = self.program.layouts.iter().cycle().take(rounds * self.program.layouts.len());
        let agrees = |layout: &&carbon_idl::model::Layout| {
            let (instruction, account) =
                samples::of(layout, &self.program, self.address, &mut random);
            self.check_instruction(&instruction) | self.check_account(&account)
        };
        layouts.filter(agrees).count()
    }

    /// Compares them on one instruction.
    pub fn check_instruction(&self, instruction: &Instruction) -> bool {
        compare(
            self.run_time.decode_instruction(instruction),
            self.generated.instruction(instruction),
            instruction.accounts.is_empty(),
            &instruction.data,
        )
    }

    /// Compares them on one account.
    pub fn check_account(&self, account: &Account) -> bool {
        let run_time = self.run_time.decode_account(account).and_then(|decoded| decoded.data.ok());
        compare(run_time, self.generated.account(account), false, &account.data)
    }
}

/// A generated decoder may decline a short fit, and an event with no event authority.
fn compare(
    run_time: Option<Decoded>,
    generated: Option<String>,
    has_no_accounts: bool,
    data: &[u8],
) -> bool {
    let start = &data[..data.len().min(64)];
    match (run_time, generated) {
        (Some(run_time), Some(generated)) => {
            tokens::assert_same(&run_time, &generated);
            return true;
        }
        (Some(run_time), None) => {
            let is_event = run_time.layout.kind == carbon_idl::model::Kind::Event;
            let may_decline = run_time.missing().next().is_some() || (is_event && has_no_accounts);
            assert!(
                may_decline,
                "only the run-time decoder reads {} from {start:?}",
                run_time.layout.name
            );
        }
        (None, Some(generated)) => {
            panic!("only the generated decoder reads {start:?}: {generated:.300}")
        }
        (None, None) => {}
    }
    false
}
