//! Edits of a page's history, as they are asked for. `edit` makes them.

use vintagedb_format::log::Data;
use vintagedb_format::{Field, Ids, Run};

use super::reader::PageReader;
use super::rows::{Change, ids_of};
use super::walk::{Course, Listing, Walk};
use crate::Result;
use crate::schema::{Mode, NEWEST, Page, Place, Places, Span};

/// The changed rows of a record, and where the log has them.
pub(crate) struct LoggedRun {
    pub run: Run,
    pub data: Data,
}

impl LoggedRun {
    pub(super) fn has_ids_of(&self, change: &Change) -> Result<bool> {
        Ok(self.run.ids()? == ids_of(&change.put) && self.run.removed()? == change.removed)
    }
}

/// What happens to a vintage.
#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    /// It states more rows.
    Add {
        reconstructed: bool,
        changed: Option<&'a LoggedRun>,
        restated: Ids<'a>,
    },
    /// It stops counting.
    Withdraw,
    /// The same for just the vintages of one bundle, which a page can mark as a whole.
    WithdrawBundle,
    /// It counts again, with what it stated at the commit `at`, when the symbol had these columns.
    Reinstate {
        reconstructed: bool,
        at: u64,
        fields: &'a [Field],
    },
}

/// What happens to one vintage, or to several whose versions follow each other.
#[derive(Clone, Copy)]
pub(crate) struct Edit<'a> {
    pub places: Places,
    /// It changes no row outside.
    pub span: Span,
    pub action: Action<'a>,
}

/// Edits of one page, which state nothing outside a span.
pub(super) struct Task<'a> {
    pub page: PageReader<'a>,
    pub entry: &'a Page,
    pub mode: Mode,
    pub fields: &'a [Field],
    /// By their first versions. There is at least one.
    pub edits: &'a [Edit<'a>],
    pub span: Span,
    pub patches_images: bool,
}

impl Task<'_> {
    /// A walk that meets every edited vintage, and every later one that may need repair.
    pub fn walk(&self, first: Place, last: Place) -> Result<Walk<'_>> {
        let course = Course {
            listing: Listing::Statements(self.mode),
            places: first..Place::LAST,
            span: self.span,
            at: NEWEST,
        };
        let mut walk = Walk::new(self.page, self.entry, course)?;
        walk.skip_entries_after(self.page.last_naming(self.span, last)?);
        for edit in self.edits {
            if let Action::Add { reconstructed, .. } | Action::Reinstate { reconstructed, .. } =
                edit.action
            {
                walk.include(edit.places.first, reconstructed);
            }
        }
        Ok(walk)
    }

    pub fn action_on(&self, version: u64) -> Option<Action<'_>> {
        let begun = self
            .edits
            .partition_point(|edit| edit.places.first.version <= version);
        let edit = self.edits[..begun].last()?;
        (version <= edit.places.last.version).then_some(edit.action)
    }
}
