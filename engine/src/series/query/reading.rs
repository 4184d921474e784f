//! What one read looks at: a state, under its options.

use crate::schema::Vantage;
use crate::series::options::ReadOptions;
use crate::series::reader::Reader;
use crate::series::selection::{Question, Selection};
use crate::storage::State;
use crate::{Result, Time};

/// One read of one state.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub reader: Reader<'a>,
    pub options: &'a ReadOptions,
    pub vantage: Vantage,
    pub selection: Selection,
}

impl<'a> Reading<'a> {
    /// The options' commit is in the vantage already.
    pub fn new(state: &'a State, options: &'a ReadOptions, vantage: Vantage) -> Result<Self> {
        Ok(Self {
            reader: Reader::new(state),
            options,
            vantage,
            selection: Selection::from_options(options, vantage)?,
        })
    }

    /// The instant after which nothing counts, if there is one.
    pub fn as_of(&self) -> Option<Time> {
        self.vantage.as_of(self.options.as_of)
    }

    /// What an ordinary read asks.
    pub fn usual_question(&self) -> Question<'a> {
        match &self.options.ahead {
            Some(ahead) => Question::Ahead(ahead),
            None => Question::Last,
        }
    }

    /// For a read that has no use for either option.
    pub fn refuse_ahead_and_stated(&self) -> Result<()> {
        self.refuse_ahead()?;
        self.refuse_stated()
    }

    pub fn refuse_ahead(&self) -> Result<()> {
        if self.options.ahead.is_some() {
            return Err(invalid!(
                "`ahead` does not apply to this read; leave it out"
            ));
        }
        Ok(())
    }

    /// The same read, leaving out what became known after an as_of too.
    pub fn known_by(self, as_of: i64) -> Self {
        Self {
            selection: self.selection.known_by(as_of),
            ..self
        }
    }

    pub fn refuse_stated(&self) -> Result<()> {
        if self.options.stated {
            return Err(invalid!("`stated` applies only to a history; leave it out"));
        }
        Ok(())
    }
}

/// A reading that borrows nothing, for a read that outlasts its call.
pub(super) struct KeptReading {
    pub state: State,
    options: ReadOptions,
    vantage: Vantage,
    pub selection: Selection,
}

impl KeptReading {
    pub fn new(reading: Reading) -> Self {
        Self {
            state: reading.reader.state().clone(),
            options: reading.options.clone(),
            vantage: reading.vantage,
            selection: reading.selection,
        }
    }

    pub fn reading(&self) -> Reading<'_> {
        Reading {
            reader: Reader::new(&self.state),
            options: &self.options,
            vantage: self.vantage,
            selection: self.selection,
        }
    }
}
