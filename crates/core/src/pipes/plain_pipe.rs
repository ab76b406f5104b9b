//! The pipe of an update that needs no decoder.

/// Defines the pipe and its trait for one such update. Carbon's API gives each its own pair.
macro_rules! plain_pipe {
    ($pipe:ident, $pipes:ident, $update:ty $(, $($own_methods:tt)+)?) => {
        use $crate::{error::CarbonResult, filter::Filter, processor::Processor};

        #[doc = concat!("A pipe of [`", stringify!($update), "`] with any processor.")]
        #[async_trait::async_trait]
        pub trait $pipes: Send + Sync {
            /// Processes one update, without applying the filters.
            async fn run(&mut self, update: $update) -> CarbonResult<()>;

            /// The filters that guard this pipe.
            fn filters(&self) -> &[Box<dyn Filter + 'static>];

            $($($own_methods)+)?

            /// Flushes the processor.
            async fn flush(&mut self) -> CarbonResult<()> {
                Ok(())
            }

            /// Tells the processor of a lost fork.
            async fn rollback(&mut self, _last_kept_slot: u64) -> CarbonResult<()> {
                Ok(())
            }
        }

        #[doc = concat!("A processor of [`", stringify!($update), "`] behind its filters.")]
        pub struct $pipe<P> {
            processor: P,
            filters: Vec<Box<dyn Filter>>,
        }

        impl<P> $pipe<P> {
            /// Joins the two parts.
            pub fn new(processor: P, filters: Vec<Box<dyn Filter>>) -> Self {
                Self { processor, filters }
            }
        }

        #[async_trait::async_trait]
        impl<P: Processor<$update> + Send + Sync> $pipes for $pipe<P> {
            async fn run(&mut self, update: $update) -> CarbonResult<()> {
                self.processor.process(&update).await
            }

            fn filters(&self) -> &[Box<dyn Filter + 'static>] {
                &self.filters
            }

            async fn flush(&mut self) -> CarbonResult<()> {
                self.processor.flush().await
            }

            async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
                self.processor.rollback(last_kept_slot).await
            }
        }
    };
}

pub(crate) use plain_pipe;
