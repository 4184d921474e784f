//! Cutting a bundle at the bounds of pages.

use vintagedb_format::Stamps;
use vintagedb_format::log::Data;

use crate::Result;
use crate::schema::{Bundle, Span};
use crate::series::bundles::{ReleaseFrame, read_releases};
use crate::storage::State;

/// Whether two of some releases have one id.
pub(crate) fn has_revisions(stamps: &Stamps) -> bool {
    !stamps.ids.ids().is_rising()
}

/// A bundle that is to be cut at the bounds of pages.
pub(super) struct DecodedBundle<'a> {
    bundle: &'a Bundle,
    pub changed: ReleaseFrame,
    pub restated: ReleaseFrame,
}

impl<'a> DecodedBundle<'a> {
    pub fn read(state: &State, bundle: &'a Bundle) -> Result<Self> {
        let decode = |data: &Data| ReleaseFrame::decode(&read_releases(state, data.clone())?);
        Ok(Self {
            bundle,
            changed: decode(&bundle.changed)?,
            restated: bundle
                .restated
                .as_ref()
                .map(decode)
                .transpose()?
                .unwrap_or_default(),
        })
    }

    /// What it states in a span, if anything. It keeps all its vintages, even those without a row
    /// there.
    pub fn cut(&self, span: Span) -> Result<Option<Bundle>> {
        let changed = self.changed.within(span);
        let restated = self.restated.within(span);
        let rows = changed.len() + restated.len();
        if rows == 0 {
            return Ok(None);
        }
        if rows == self.changed.len() + self.restated.len() {
            return Ok(Some(self.bundle.clone()));
        }
        let restated = (restated.len() > 0).then(|| restated.encode().map(Data::Inline));
        Ok(Some(Bundle {
            rows: changed.len(),
            has_revisions: has_revisions(&changed.stamps),
            changed: Data::Inline(changed.encode()?),
            restated: restated.transpose()?,
            ..self.bundle.clone()
        }))
    }
}
