//! What holds for all vintages that one pass over a load's sorted rows writes.

use super::intake::Intake;
use super::provenance::Carried;
use super::rows::LoadRows;
use crate::schema::{Mode, Tie};
use crate::series::given_columns::GivenColumns;
use crate::series::options::VintageOptions;
use crate::series::write::Submission;
use crate::{Result, Time};

pub(super) struct LoadPass<'a> {
    pub intake: &'a Intake<'a>,
    pub options: VintageOptions,
    pub tie: Tie,
    /// Whether the as_ofs of the rows' keys count as given, and not as the default.
    pub has_own_as_ofs: bool,
    /// Whether its events take the place of those that are held at their times.
    pub replaces_events: bool,
}

impl<'a> LoadPass<'a> {
    /// The one pass of a load without a rule.
    pub fn as_given(intake: &'a Intake<'a>) -> Self {
        let mut options = intake.given.clone();
        if intake.has_own_as_ofs {
            options.as_of_is_date = Some(intake.has_dates);
        }
        Self {
            intake,
            options,
            tie: Tie::of(intake.terms.library.mode),
            has_own_as_ofs: intake.has_own_as_ofs,
            replaces_events: false,
        }
    }

    pub fn mode(&self) -> Mode {
        self.intake.terms.library.mode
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
        let VintageOptions {
            force,
            patch,
            overwrite,
            metadata,
            ..
        } = &self.options;
        let has_metadata = metadata.is_some() || !self.intake.options.carried_metadata.is_empty();
        self.mode() != Mode::Replace
            && self.intake.options.carried_columns.is_empty()
            && !(*force || *patch || *overwrite || has_metadata || self.replaces_events)
    }

    /// The values of some rows of one vintage. An exported history has every column in every row, and
    /// says beside them which ones there were at the time.
    pub fn values_of(&self, rows: &LoadRows) -> Result<GivenColumns> {
        let names = self.intake.value_names.iter().cloned();
        let mut values = GivenColumns(names.zip(rows.payload()).collect());
        let key = rows.key(0);
        let changes = self
            .intake
            .options
            .carried_columns
            .get(self.name(key.symbol));
        let version = || self.carried_by(rows).map_or(0, |it| it.first_version());
        let Some((_, shown)) =
            changes.and_then(|it| it.range(..=(key.as_of, version())).next_back())
        else {
            return Ok(values);
        };
        let own = shown
            .iter()
            .filter_map(|name| Some((name.clone(), values.take(name, "").ok()?)))
            .collect();
        match values.0.iter().find(|(_, column)| !column.is_all_null()) {
            Some((name, _)) => Err(invalid!(
                "column {name:?} has values from before the export says it existed; import the files by name, and not as a folder"
            )),
            None => Ok(GivenColumns(own)),
        }
    }

    /// The provenance that some rows carry, if any.
    pub fn carried_by(&self, rows: &LoadRows) -> Option<Carried> {
        Carried::new(rows.payload().skip(self.intake.value_names.len()))
    }

    /// The options of the vintage that some rows belong to, but for its as_of.
    pub fn options_of(&self, rows: &LoadRows) -> Result<VintageOptions> {
        let Some(carried) = self.carried_by(rows) else {
            return Ok(self.options.clone());
        };
        let mut options = carried.options(&rows.numbers(), self.mode(), &self.options)?;
        let vintage = (
            self.name(rows.key(0).symbol).to_owned(),
            carried.first_version(),
        );
        if let Some(metadata) = self.intake.options.carried_metadata.get(&vintage) {
            options.metadata = Some(metadata.clone());
        }
        Ok(options)
    }

    /// These options, for the vintage of the rows with this as_of.
    pub fn dated(&self, mut options: VintageOptions, as_of: i64) -> VintageOptions {
        if self.has_own_as_ofs {
            options.as_of = Some(Time::from_nanos(as_of));
        }
        options
    }

    /// A vintage of the symbol with this number.
    pub fn submission<'s>(&'s self, symbol: u64, options: &'s VintageOptions) -> Submission<'s> {
        Submission {
            tie: self.tie,
            ..self.intake.submission(symbol, options)
        }
    }
}
