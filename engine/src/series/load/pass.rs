//! What holds for all vintages that one pass over a load's sorted rows writes.

use super::intake::Intake;
use super::keyed::KeyedRows;
use super::provenance::Carried;
use crate::schema::{Mode, Tie};
use crate::series::options::VintageOptions;
use crate::series::write::Submission;
use crate::{Result, Time};

pub(super) struct Pass<'a> {
    pub intake: &'a Intake<'a>,
    pub options: VintageOptions,
    pub tie: Tie,
    /// Whether the as_ofs of the rows' keys count as given, and not as the default.
    pub has_own_as_ofs: bool,
}

impl<'a> Pass<'a> {
    /// The one pass of a load without a rule.
    pub fn as_given(intake: &'a Intake<'a>) -> Self {
        let mut options = intake.given.clone();
        if intake.has_own_as_ofs {
            options.as_of_is_date = Some(intake.has_dates);
        }
        Self {
            intake,
            options,
            tie: Tie::of(intake.library.mode),
            has_own_as_ofs: intake.has_own_as_ofs,
        }
    }

    pub fn mode(&self) -> Mode {
        self.intake.library.mode
    }

    pub fn symbols_in_load(&self) -> usize {
        self.intake.symbols.names.len()
    }

    /// The name of the symbol with this number.
    pub fn name(&self, symbol: u64) -> &'a str {
        &self.intake.symbols.names[symbol as usize]
    }

    /// Whether its small vintages have nothing that a bundle cannot hold.
    pub fn can_bundle(&self) -> bool {
        self.mode() != Mode::Replace && !self.options.force
    }

    /// The provenance that some rows carry, if any.
    pub fn carried_by(&self, rows: &KeyedRows) -> Option<Carried> {
        Carried::new(rows.payload().skip(self.intake.value_names.len()))
    }

    /// The options of the vintage that some rows belong to, but for its as_of.
    pub fn options_of(&self, rows: &KeyedRows) -> Result<VintageOptions> {
        match self.carried_by(rows) {
            Some(carried) => carried.options(&rows.numbers(), self.mode(), &self.options),
            None => Ok(self.options.clone()),
        }
    }

    /// These options, for the vintage of the rows with this as_of.
    pub fn dated(&self, mut options: VintageOptions, as_of: i64) -> VintageOptions {
        if self.has_own_as_ofs {
            options.as_of = Some(Time::from_nanos(as_of));
        }
        options
    }

    pub fn submission<'s>(&'s self, name: &'s str, options: &'s VintageOptions) -> Submission<'s> {
        Submission {
            library: self.intake.library,
            name,
            options,
            tie: self.tie,
            now: self.intake.now,
        }
    }
}
