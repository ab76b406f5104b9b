//! Decoding and processing account writes.

use async_trait::async_trait;
use solana_account::Account;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

use crate::{error::CarbonResult, filter::Filter, interest::Interest, processor::Processor};

/// Which account was written, and when.
#[derive(Debug, Clone)]
pub struct AccountMetadata {
    /// The slot of the write.
    pub slot: u64,
    /// The account's address.
    pub pubkey: Pubkey,
    /// The transaction that wrote it, if the source knows.
    pub transaction_signature: Option<Signature>,
}

/// An account whose data has been given a type.
#[derive(Debug, Clone)]
pub struct DecodedAccount<T> {
    /// Its balance.
    pub lamports: u64,
    /// Its decoded data.
    pub data: T,
    /// The program that owns it.
    pub owner: Pubkey,
    /// Whether it holds a program.
    pub executable: bool,
    /// The epoch at which it next owes rent.
    pub rent_epoch: u64,
}

impl<T> DecodedAccount<T> {
    /// `account`, with `data` in place of its bytes.
    pub fn new(account: &Account, data: T) -> Self {
        Self {
            lamports: account.lamports,
            data,
            owner: account.owner,
            executable: account.executable,
            rent_epoch: account.rent_epoch,
        }
    }
}

/// Gives account data a type.
pub trait AccountDecoder<'a> {
    /// What the data becomes.
    type AccountType;

    /// The decoded account, or `None` if it is not this decoder's.
    fn decode_account(&self, account: &'a Account) -> Option<DecodedAccount<Self::AccountType>>;

    /// What this decoder can decode. `None` shows it everything.
    fn interest(&self) -> Option<Interest> {
        None
    }
}

/// What an account processor receives.
#[derive(Debug)]
pub struct AccountProcessorInputType<'a, T> {
    /// Which account was written, and when.
    pub metadata: &'a AccountMetadata,
    /// The decoder's result.
    pub decoded_account: &'a DecodedAccount<T>,
    /// The account as it arrived.
    pub raw_account: &'a Account,
}

/// An account pipe of any decoder and processor.
#[async_trait]
pub trait AccountPipes: Send + Sync {
    /// Decodes and processes one account, without applying the filters.
    async fn run(&mut self, account: (AccountMetadata, Account)) -> CarbonResult<()>;

    /// [`run`](Self::run) for an account that other pipes need too.
    async fn run_borrowed(
        &mut self,
        metadata: &AccountMetadata,
        account: &Account,
    ) -> CarbonResult<()> {
        self.run((metadata.clone(), account.clone())).await
    }

    /// The filters that guard this pipe.
    fn filters(&self) -> &[Box<dyn Filter + 'static>];

    /// The decoder's interest.
    fn interest(&self) -> Option<Interest> {
        None
    }

    /// Flushes the processor.
    async fn flush(&mut self) -> CarbonResult<()> {
        Ok(())
    }

    /// Tells the processor of a lost fork.
    async fn rollback(&mut self, _last_kept_slot: u64) -> CarbonResult<()> {
        Ok(())
    }
}

type BoxedDecoder<T> = Box<dyn for<'a> AccountDecoder<'a, AccountType = T> + Send + Sync>;

/// An account decoder joined to its processor.
pub struct AccountPipe<T, P> {
    decoder: BoxedDecoder<T>,
    processor: P,
    filters: Vec<Box<dyn Filter>>,
}

impl<T, P> AccountPipe<T, P> {
    /// Joins the three parts.
    pub fn new(decoder: BoxedDecoder<T>, processor: P, filters: Vec<Box<dyn Filter>>) -> Self {
        Self { decoder, processor, filters }
    }
}

#[async_trait]
impl<T, P> AccountPipes for AccountPipe<T, P>
where
    T: Send + Sync + 'static,
    P: for<'a> Processor<AccountProcessorInputType<'a, T>> + Send + Sync,
{
    async fn run(&mut self, account: (AccountMetadata, Account)) -> CarbonResult<()> {
        self.run_borrowed(&account.0, &account.1).await
    }

    async fn run_borrowed(
        &mut self,
        metadata: &AccountMetadata,
        raw_account: &Account,
    ) -> CarbonResult<()> {
        let Some(decoded_account) = &self.decoder.decode_account(raw_account) else {
            return Ok(());
        };
        let input = AccountProcessorInputType { metadata, decoded_account, raw_account };
        self.processor.process(&input).await
    }

    fn filters(&self) -> &[Box<dyn Filter + 'static>] {
        &self.filters
    }

    fn interest(&self) -> Option<Interest> {
        self.decoder.interest()
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.processor.flush().await
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.processor.rollback(last_kept_slot).await
    }
}
