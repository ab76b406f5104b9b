//! The memory that one request may take, which is counted before it is taken.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use async_graphql::{
    ServerError, ServerResult, Value,
    async_trait::async_trait,
    extensions::{Extension, ExtensionContext, ExtensionFactory, NextResolve, ResolveInfo},
};

/// What a value takes in the reply's tree, beside its name and its text.
pub(crate) const VALUE_BYTES: usize = 128;

#[derive(Debug, Clone)]
pub(crate) struct Budget {
    limit: usize,
    spent: Arc<AtomicUsize>,
}

/// Charges each field of the reply to the request's [`Budget`].
pub(crate) struct ChargeFields;

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, spent: Arc::default() }
    }

    pub(crate) fn left(&self) -> usize {
        self.limit.saturating_sub(self.spent.load(Relaxed))
    }

    /// Each message of a subscription starts afresh.
    pub(crate) fn reset(&self) {
        self.spent.store(0, Relaxed);
    }

    /// Once this has failed, it does until a reset.
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), String> {
        if self.spent.fetch_add(bytes, Relaxed).saturating_add(bytes) > self.limit {
            return Err(format!(
                "the reply is over the limit of {} MiB of memory; ask for fewer rows or columns",
                self.limit >> 20
            ));
        }
        Ok(())
    }
}

impl ExtensionFactory for ChargeFields {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self)
    }
}

#[async_trait]
impl Extension for ChargeFields {
    async fn resolve(
        &self,
        context: &ExtensionContext<'_>,
        field: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let bytes = VALUE_BYTES + field.alias.unwrap_or(field.name).len();
        let charged = context.data_opt::<Budget>().map_or(Ok(()), |budget| budget.charge(bytes));
        charged.map_err(|cause| ServerError::new(cause, None))?;
        next.run(context, field).await
    }
}
