//! Stores Pump.fun in PostgreSQL with its published decoder, and then serves that decoder's queries.
//!
//! Usage: `tables DATABASE_URL RPC_URL LAST_SLOT`. It starts at slot 1, and prints where it listens.

use std::{env, error::Error, sync::Arc};

use carbon_core::{
    datasource::AccountUpdate,
    graphql::server::{build_schema, graphql_router},
    pipeline::Pipeline,
    postgres::{
        operations::{Delete, Insert, Lookup},
        primitives::{I128, Pubkey, U32, U64, U128},
        processors::{
            PostgresAccountProcessor, PostgresInstructionProcessor, PostgresJsonAccountProcessor,
            PostgresJsonInstructionProcessor,
        },
        rows::{AccountRow, GenericAccountsMigration, GenericInstructionMigration, InstructionRow},
    },
};
use carbon_pumpfun_decoder::{
    PROGRAM_ID, PumpfunDecoder,
    accounts::{
        PumpfunAccount,
        postgres::{PumpfunAccountWithMetadata, PumpfunAccountsMigration},
    },
    graphql::{QueryRoot, context::GraphQLContext},
    instructions::{
        PumpfunInstruction,
        postgres::{PumpfunInstructionWithMetadata, PumpfunInstructionsMigration},
    },
};
use carbon_rpc_block_crawler_datasource::RpcBlockCrawler;
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use drop_in::crawler;
use solana_account::Account;
use sqlx::PgPool;
use sqlx_migrator::{Info, Migrate, Migrator, Plan};
use tokio::{net::TcpListener, sync::mpsc};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The published sources drop what does not fit.
const LOSSLESS_CHANNEL: usize = 1_000_000;
const BONDING_CURVE: [u8; 8] = [23, 183, 248, 55, 96, 216, 172, 96];

#[tokio::main]
async fn main() -> Outcome {
    let [_, database, url, last_slot] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tables DATABASE_URL RPC_URL LAST_SLOT".into());
    };
    env_logger::init();
    let pool = PgPool::connect(database).await?;
    migrate(&pool).await?;
    store(&pool, crawler(url, last_slot.parse()?)).await?;
    use_rows_by_hand(&pool).await?;
    serve(pool).await
}

async fn migrate(pool: &PgPool) -> Outcome {
    let mut migrator = Migrator::default();
    migrator.add_migration(Box::new(PumpfunAccountsMigration))?;
    migrator.add_migration(Box::new(PumpfunInstructionsMigration))?;
    migrator.add_migration(Box::new(GenericAccountsMigration))?;
    migrator.add_migration(Box::new(GenericInstructionMigration))?;
    Ok(migrator.run(&mut *pool.acquire().await?, &Plan::apply_all()).await?)
}

async fn store(pool: &PgPool, crawler: RpcBlockCrawler) -> Outcome {
    type Calls = PostgresInstructionProcessor<PumpfunInstruction, PumpfunInstructionWithMetadata>;
    type Accounts = PostgresAccountProcessor<PumpfunAccount, PumpfunAccountWithMetadata>;
    let mut pipeline = Pipeline::builder()
        .channel_buffer_size(LOSSLESS_CHANNEL)
        .datasource(crawler)
        .datasource(a_write_and_then_an_older_one().await?)
        .instruction(PumpfunDecoder, Calls::new(pool.clone()))
        .instruction(PumpfunDecoder, PostgresJsonInstructionProcessor::new(pool.clone()))
        .account(PumpfunDecoder, Accounts::new(pool.clone()))
        .account(PumpfunDecoder, PostgresJsonAccountProcessor::new(pool.clone()))
        .build()?;
    Ok(pipeline.run().await?)
}

async fn a_write_and_then_an_older_one() -> Outcome<StreamMessageClient> {
    let (sender, messages) = mpsc::channel(2);
    for slot in [20, 10] {
        let data = [&BONDING_CURVE[..], &u64::MAX.to_le_bytes(), &[0; 200]].concat();
        let account = Account { lamports: 1, data, owner: PROGRAM_ID, ..Account::default() };
        let write =
            AccountUpdate { pubkey: PROGRAM_ID, account, slot, transaction_signature: None };
        sender.send(UnifiedMessage::Account(write)).await?;
    }
    Ok(StreamMessageClient::new(messages))
}

/// Leaves the tables as they were.
async fn use_rows_by_hand(pool: &PgPool) -> Outcome {
    type Stored = AccountRow<PumpfunAccount>;
    let key = Pubkey(PROGRAM_ID);
    let account = Stored::lookup(key, pool).await?.ok_or("the account is not stored")?;
    assert!(account.insert(pool).await.is_err());
    Stored::delete(key, pool).await?;
    assert!(Stored::lookup(key, pool).await?.is_none());
    account.insert(pool).await?;

    type Call = InstructionRow<serde_json::Value>;
    let any_key = "SELECT __signature, __instruction_index, __stack_height FROM instructions";
    let key: (String, U32, U32) = sqlx::query_as(any_key).fetch_one(pool).await?;
    let call = Call::lookup(key.clone(), pool).await?.ok_or("the call is not stored")?;
    Call::delete(key, pool).await?;
    call.insert(pool).await?;

    let extremes = (U64(u64::MAX), U128(u128::MAX), I128(i128::MIN));
    let echo =
        sqlx::query_as("SELECT $1, $2, $3").bind(&extremes.0).bind(&extremes.1).bind(&extremes.2);
    assert_eq!(extremes, echo.fetch_one(pool).await?);
    Ok(())
}

async fn serve(pool: PgPool) -> Outcome {
    let router = graphql_router(build_schema(QueryRoot), GraphQLContext { pool: Arc::new(pool) });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    Ok(axum::serve(listener, router).await?)
}
