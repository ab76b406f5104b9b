//! Keeps datasets as Parquet files, in a folder or on S3.
//!
//! ```
//! use carbon_parquet_sink::ParquetFiles;
//!
//! let sink = ParquetFiles::from_url("parquet://lake")?.sink();
//! assert_eq!(sink.to_string(), "parquet://lake");
//! # Ok::<(), carbon_bulk::Failure>(())
//! ```
//!
//! Give that to `Indexer::run`. `docs/parquet.md` describes the files.

mod column_buffer;
mod columns;
mod file_name;
mod place;
mod reader;
mod staging;
mod storage;
mod writer;

pub use carbon_bulk::BulkSink;
pub use object_store::aws::AmazonS3Builder;

pub use self::storage::ParquetFiles;
