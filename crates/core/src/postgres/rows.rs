//! Rows that hold any decoded value as JSON, in the tables `accounts` and `instructions`.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgPool, Postgres, types::Json};
use sqlx_migrator::{Migration, Operation};

use super::{
    metadata::{AccountRowMetadata, InstructionRowMetadata},
    operations::{Delete, Insert, Lookup, Upsert},
    primitives::{Pubkey, U32},
};
use crate::{
    account::AccountMetadata,
    error::{CarbonResult, Error},
    instruction::InstructionMetadata,
};

const CREATE_ACCOUNTS: &str = "CREATE TABLE IF NOT EXISTS accounts (
    __pubkey BYTEA NOT NULL PRIMARY KEY,
    __slot NUMERIC,
    data JSONB NOT NULL
)";
const CREATE_INSTRUCTIONS: &str = "CREATE TABLE IF NOT EXISTS instructions (
    __signature TEXT NOT NULL,
    __instruction_index BIGINT NOT NULL,
    __stack_height BIGINT NOT NULL,
    __slot NUMERIC,
    decoded_instruction JSONB NOT NULL,
    PRIMARY KEY (__signature, __instruction_index, __stack_height)
)";
const IS_THE_INSTRUCTION: &str =
    "__signature = $1 AND __instruction_index = $2 AND __stack_height = $3";

/// What a row can hold as JSON. Every type with these bounds has it.
pub trait JsonValue:
    Serialize + for<'de> Deserialize<'de> + Clone + Send + Sync + Unpin + 'static
{
}

impl<T> JsonValue for T where
    T: Serialize + for<'de> Deserialize<'de> + Clone + Send + Sync + Unpin + 'static
{
}

/// A row of `accounts`.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct AccountRow<T> {
    /// Which account it is.
    #[sqlx(flatten)]
    pub metadata: AccountRowMetadata,
    /// Its decoded data.
    pub data: Json<T>,
}

impl<T: JsonValue> AccountRow<T> {
    /// The row of one write.
    pub fn from_parts(data: T, metadata: AccountMetadata) -> Self {
        Self { metadata: metadata.into(), data: Json(data) }
    }

    async fn write(&self, on_conflict: &str, pool: &PgPool) -> CarbonResult<()> {
        let insert = "INSERT INTO accounts (__pubkey, __slot, data) VALUES ($1, $2, $3)";
        let written = sqlx::query(&format!("{insert} {on_conflict}"))
            .bind(self.metadata.pubkey)
            .bind(&self.metadata.slot)
            .bind(&self.data)
            .execute(pool)
            .await;
        written.map(drop).map_err(custom)
    }
}

#[async_trait]
impl<T: JsonValue> Insert for AccountRow<T> {
    async fn insert(&self, pool: &PgPool) -> CarbonResult<()> {
        self.write("", pool).await
    }
}

/// A row of a later slot is kept.
#[async_trait]
impl<T: JsonValue> Upsert for AccountRow<T> {
    async fn upsert(&self, pool: &PgPool) -> CarbonResult<()> {
        let replace = "ON CONFLICT (__pubkey) DO UPDATE
            SET __slot = excluded.__slot, data = excluded.data
            WHERE (excluded.__slot < accounts.__slot) IS NOT TRUE";
        self.write(replace, pool).await
    }
}

#[async_trait]
impl<T: JsonValue> Delete for AccountRow<T> {
    type Key = Pubkey;

    async fn delete(key: Pubkey, pool: &PgPool) -> CarbonResult<()> {
        let delete = sqlx::query("DELETE FROM accounts WHERE __pubkey = $1").bind(key);
        delete.execute(pool).await.map(drop).map_err(custom)
    }
}

#[async_trait]
impl<T: JsonValue> Lookup for AccountRow<T> {
    type Key = Pubkey;

    async fn lookup(key: Pubkey, pool: &PgPool) -> CarbonResult<Option<Self>> {
        let select = sqlx::query_as("SELECT * FROM accounts WHERE __pubkey = $1").bind(key);
        select.fetch_optional(pool).await.map_err(custom)
    }
}

/// A row of `instructions`.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct InstructionRow<T> {
    /// Which call it is.
    #[sqlx(flatten)]
    pub metadata: InstructionRowMetadata,
    /// The decoder's result.
    pub decoded_instruction: Json<T>,
}

/// A signature, an instruction's index and a stack height.
type InstructionKey = (String, U32, U32);

impl<T: JsonValue> InstructionRow<T> {
    /// The row of one call.
    pub fn from_parts(decoded_instruction: T, metadata: InstructionMetadata) -> Self {
        Self { metadata: metadata.into(), decoded_instruction: Json(decoded_instruction) }
    }

    async fn write(&self, on_conflict: &str, pool: &PgPool) -> CarbonResult<()> {
        let insert = "INSERT INTO instructions
            (__signature, __instruction_index, __stack_height, __slot, decoded_instruction)
            VALUES ($1, $2, $3, $4, $5)";
        let written = sqlx::query(&format!("{insert} {on_conflict}"))
            .bind(&self.metadata.signature)
            .bind(self.metadata.instruction_index)
            .bind(self.metadata.stack_height)
            .bind(&self.metadata.slot)
            .bind(&self.decoded_instruction)
            .execute(pool)
            .await;
        written.map(drop).map_err(custom)
    }
}

#[async_trait]
impl<T: JsonValue> Insert for InstructionRow<T> {
    async fn insert(&self, pool: &PgPool) -> CarbonResult<()> {
        self.write("", pool).await
    }
}

#[async_trait]
impl<T: JsonValue> Upsert for InstructionRow<T> {
    async fn upsert(&self, pool: &PgPool) -> CarbonResult<()> {
        let replace = "ON CONFLICT (__signature, __instruction_index, __stack_height) DO UPDATE
            SET __slot = excluded.__slot, decoded_instruction = excluded.decoded_instruction";
        self.write(replace, pool).await
    }
}

#[async_trait]
impl<T: JsonValue> Delete for InstructionRow<T> {
    type Key = InstructionKey;

    async fn delete((signature, index, height): Self::Key, pool: &PgPool) -> CarbonResult<()> {
        let sql = format!("DELETE FROM instructions WHERE {IS_THE_INSTRUCTION}");
        let delete = sqlx::query(&sql).bind(signature).bind(index).bind(height);
        delete.execute(pool).await.map(drop).map_err(custom)
    }
}

#[async_trait]
impl<T: JsonValue> Lookup for InstructionRow<T> {
    type Key = InstructionKey;

    async fn lookup(
        (signature, index, height): Self::Key,
        pool: &PgPool,
    ) -> CarbonResult<Option<Self>> {
        let sql = format!("SELECT * FROM instructions WHERE {IS_THE_INSTRUCTION}");
        let select = sqlx::query_as(&sql).bind(signature).bind(index).bind(height);
        select.fetch_optional(pool).await.map_err(custom)
    }
}

/// Declares the migration that makes a table, and its one operation.
macro_rules! migration {
    ($migration:ident, $operation:ident, $name:literal, $table:literal, $create:ident) => {
        #[doc = concat!("Creates `", $table, "` if it is absent. Reverting it drops the table.")]
        pub struct $operation;

        #[async_trait]
        impl Operation<Postgres> for $operation {
            async fn up(&self, connection: &mut PgConnection) -> Result<(), sqlx_migrator::Error> {
                sqlx::query($create).execute(connection).await?;
                Ok(())
            }

            async fn down(
                &self,
                connection: &mut PgConnection,
            ) -> Result<(), sqlx_migrator::Error> {
                sqlx::query(concat!("DROP TABLE IF EXISTS ", $table)).execute(connection).await?;
                Ok(())
            }
        }

        #[doc = concat!("The migration that makes `", $table, "`.")]
        pub struct $migration;

        impl Migration<Postgres> for $migration {
            fn app(&self) -> &str {
                "carbon_core"
            }

            fn name(&self) -> &str {
                $name
            }

            fn parents(&self) -> Vec<Box<dyn Migration<Postgres>>> {
                Vec::new()
            }

            fn operations(&self) -> Vec<Box<dyn Operation<Postgres>>> {
                vec![Box::new($operation)]
            }
        }
    };
}

migration!(
    GenericAccountsMigration,
    AccountRowMigrationOperation,
    "generic_accounts",
    "accounts",
    CREATE_ACCOUNTS
);
migration!(
    GenericInstructionMigration,
    InstructionRowMigrationOperation,
    "generic_instructions",
    "instructions",
    CREATE_INSTRUCTIONS
);

fn custom(error: sqlx::Error) -> Error {
    Error::Custom(error.to_string())
}
