//! What holds for every vintage that one call writes.

use super::submission::Submission;
use crate::schema::{LibraryEntry, NEWEST, Recorder, Settings, Tie};
use crate::series::options::VintageOptions;
use crate::series::reader::Reader;
use crate::{Result, Time};

/// The library that a call writes to, with the settings and the time that bind it.
pub(crate) struct Terms<'a> {
    pub library: &'a LibraryEntry,
    pub settings: Settings,
    /// What the commit takes the time to be.
    pub now: Time,
}

impl<'a> Terms<'a> {
    /// Those of a write with these options, which takes a stamp of its own.
    pub fn read(
        recorder: &mut dyn Recorder,
        library: &'a LibraryEntry,
        options: &VintageOptions,
    ) -> Result<Self> {
        Ok(Self {
            library,
            settings: settings_for(Reader::new(recorder.state()), library, options)?,
            now: recorder.stamp()?,
        })
    }

    /// The same for a write that has its stamp.
    pub fn read_at(
        reader: Reader,
        library: &'a LibraryEntry,
        options: &VintageOptions,
        now: Time,
    ) -> Result<Self> {
        Ok(Self {
            library,
            settings: settings_for(reader, library, options)?,
            now,
        })
    }

    /// An ordinary vintage of a symbol, without keys.
    pub fn submission<'s>(&'s self, name: &'s str, options: &'s VintageOptions) -> Submission<'s> {
        Submission {
            library: self.library,
            name,
            options,
            settings: &self.settings,
            tie: match options.is_further {
                true => Tie::LiesOver,
                false => Tie::of(self.library.mode),
            },
            now: self.now,
            keys: None,
        }
    }
}

/// The settings that bind a write with these options.
fn settings_for(
    reader: Reader,
    library: &LibraryEntry,
    options: &VintageOptions,
) -> Result<Settings> {
    let settings = reader.catalog().settings(library.id.0, NEWEST)?;
    Ok(match options.skip_checks {
        true => settings.without_checks(),
        false => settings,
    })
}
