//! Filtering by source.

use super::{Filter, FilterContext, Subject, hooks};
use crate::{datasource::DatasourceId, interest::Interest};

/// Accepts only the updates of the listed datasources.
#[derive(Debug, Clone)]
pub struct DatasourceFilter {
    /// The sources that pass.
    pub allowed_datasources: Vec<DatasourceId>,
}

impl DatasourceFilter {
    /// Accepts one source.
    pub fn new(datasource_id: DatasourceId) -> Self {
        Self::new_many(vec![datasource_id])
    }

    /// Accepts several sources.
    pub fn new_many(allowed_datasources: Vec<DatasourceId>) -> Self {
        Self { allowed_datasources }
    }

    fn passes(&self, context: &FilterContext, _: Subject) -> bool {
        self.allowed_datasources.contains(context.datasource_id)
    }
}

impl Filter for DatasourceFilter {
    hooks!();

    fn interest(&self) -> Option<Interest> {
        Some(Interest::all())
    }
}
