//! Which decimal mark a column has.
//!
//! Files with and without semicolons do not speak for each other's mark. So the mark is settled
//! for each *run* of files that are alike in this, and the runs have to agree.

use vintagedb::{Error, Result};

use super::Blame;
use crate::numbers::Mark;
use crate::sheet::Origin;

#[derive(Debug, Clone, Default)]
pub(crate) struct MarkEvidence {
    /// The mark that a cell of this run proves.
    pub proven: Option<Mark>,
    /// The mark that another column proves.
    pub proven_elsewhere: Option<Mark>,
    /// What to say if nothing settles this run's mark, where it cannot be taken for a point.
    question: Option<Error>,
    /// Whether this run has a point that is taken as decimal.
    has_point: bool,
    /// Whether this run's files have semicolons. `None` before the first file.
    has_semicolons: Option<bool>,
    /// The mark of the earlier runs.
    earlier: Option<Mark>,
    /// What to say if theirs is open, or not one and the same.
    clash: Option<Error>,
}

impl MarkEvidence {
    /// The decimal mark that the column shows, or else the other columns.
    pub fn decimal_mark(&self) -> Result<Mark> {
        let shown = self.mark_of_run()?;
        if let Some(clash) = &self.clash {
            return Err(clash.clone());
        }
        if let Some(shown) = shown
            && self.earlier.is_some_and(|earlier| earlier != shown)
        {
            return Err(invalid!(
                "the files differ in their decimal mark; import them one by one, or give --decimal"
            ));
        }
        Ok(shown.or(self.earlier).unwrap_or(Mark::Point))
    }

    fn mark_of_run(&self) -> Result<Option<Mark>> {
        if let Some(proven) = self.proven.or(self.proven_elsewhere) {
            return Ok(Some(proven));
        }
        if let Some(question) = &self.question {
            return Err(question.clone());
        }
        Ok(self.has_point.then_some(Mark::Point))
    }

    pub(super) fn start_piece(&mut self, origin: &Origin) {
        if self
            .has_semicolons
            .is_some_and(|had| had != origin.has_semicolons)
        {
            self.end_run();
        }
        self.has_semicolons = Some(origin.has_semicolons);
    }

    fn end_run(&mut self) {
        let has_shown_one = self.proven.is_some() || self.has_point;
        match self.decimal_mark() {
            Ok(mark) if has_shown_one => self.earlier = Some(mark),
            Ok(_) => {}
            Err(error) => self.clash = Some(error),
        }
        self.proven = None;
        self.question = None;
        self.has_point = false;
    }

    /// Takes in a cell that is a number under either mark.
    pub(super) fn observe_open(&mut self, cell: &str, blame: Blame) {
        let has_semicolons = self.has_semicolons == Some(true);
        if self.question.is_none() && (has_semicolons || cell.contains(',')) {
            self.question = Some(blame(invalid!(
                "the mark in {cell:?} could be decimal or group thousands; \
                 give --decimal . or --decimal ,"
            )));
        } else {
            self.has_point = true;
        }
    }
}
