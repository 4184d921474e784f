//! Feature matrices, from a store or a snapshot.

use arrow_array::RecordBatch;

use super::{Snapshot, Store};
use crate::Result;
use crate::features::{Feature, FeatureOptions, matrix};

impl Store {
    /// The requests with a column for each feature, as known at each request's own as_of. All come
    /// from one commit.
    ///
    /// The requests have the columns `symbol`, `as_of`, optionally `valid_time`, and any keys that a
    /// feature does not fix. A symbol that a source lacks gives null, and a feature that is null in
    /// every row leaves a warning for [`Store::take_warnings`].
    pub fn features(
        &self,
        requests: &RecordBatch,
        features: &[(impl AsRef<str>, Feature)],
        options: &FeatureOptions,
    ) -> Result<RecordBatch> {
        let features = Vec::from_iter(features.iter().map(|(name, it)| (name.as_ref(), it)));
        let made = self.read(|view| {
            let vantage = view.vantage(options.at_commit.as_ref())?;
            matrix(view.state(), vantage, requests, &features, options)
        })?;
        self.open.warnings.add_each_time(made.warnings);
        Ok(made.batch)
    }
}

impl Snapshot {
    /// As [`Store::features`].
    pub fn features(
        &self,
        requests: &RecordBatch,
        features: &[(impl AsRef<str>, Feature)],
        options: &FeatureOptions,
    ) -> Result<RecordBatch> {
        self.store.features(requests, features, options)
    }
}
