//! Where a view stands among the vintages of its subject: the slider, and the caption above it.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use serde::Serialize;
use vintagedb::{Result, Time};

use super::address::Address;
use super::sheet::{exact, in_whole_seconds, shorten_times};

/// The slider of a longer history stops at evenly picked vintages. Its buttons still reach each.
const MOST_STOPS: usize = 1000;

/// An as_of at which the subject changes.
pub struct Step {
    pub as_of: Time,
    pub source: Option<String>,
    pub is_reconstructed: bool,
}

pub struct Steps {
    /// Rising.
    all: Vec<Step>,
    /// How many of them the view knows.
    known: usize,
    /// What one is called.
    noun: &'static str,
}

#[derive(Default, Serialize)]
pub struct History {
    caption: String,
    is_reconstructed: bool,
    stops: Vec<Stop>,
    /// How many of the stops the view has reached.
    reached: usize,
    // The as_ofs of the view's vintage, and of those on either side.
    earlier: Option<String>,
    current: Option<String>,
    later: Option<String>,
}

#[derive(Serialize)]
struct Stop {
    as_of: String,
    is_reconstructed: bool,
}

impl Steps {
    /// From a list of vintages. Of several with one as_of, only the last can be seen.
    pub fn of_vintages(vintages: &RecordBatch, as_of: Option<Time>) -> Result<Self> {
        let as_ofs = vintages["as_of"]
            .as_primitive::<TimestampNanosecondType>()
            .values();
        let sources = exact(&vintages["source"])?;
        let reconstructed = vintages["vintage_reconstructed"].as_boolean();
        let mut all = Vec::new();
        for (row, source) in sources.into_iter().enumerate() {
            if as_ofs.get(row + 1) != Some(&as_ofs[row]) {
                all.push(Step {
                    as_of: Time::from_nanos(as_ofs[row]),
                    source: source.filter(|source| !source.is_empty()),
                    is_reconstructed: reconstructed.value(row),
                });
            }
        }
        Ok(Self::new(all, as_of, "vintage"))
    }

    pub fn of_changes(as_ofs: Vec<i64>, as_of: Option<Time>) -> Self {
        let step = |nanos| Step {
            as_of: Time::from_nanos(nanos),
            source: None,
            is_reconstructed: false,
        };
        Self::new(as_ofs.into_iter().map(step).collect(), as_of, "change")
    }

    fn new(all: Vec<Step>, as_of: Option<Time>, noun: &'static str) -> Self {
        let known = all.partition_point(|step| as_of.is_none_or(|as_of| step.as_of <= as_of));
        Self { all, known, noun }
    }

    /// The last that the view knows.
    pub fn current(&self) -> Option<&Step> {
        self.all[..self.known].last()
    }

    pub fn earlier(&self) -> Option<&Step> {
        self.all[..self.known].iter().nth_back(1)
    }

    pub fn history(&self, address: &Address) -> History {
        let count = self.all.len().min(MOST_STOPS);
        let picked = (0..count).map(|stop| stop * (self.all.len() - 1) / (count - 1).max(1));
        let stop = |at: usize| Stop {
            as_of: self.all[at].label(),
            is_reconstructed: self.all[at].is_reconstructed,
        };
        History {
            caption: self.caption(address),
            is_reconstructed: self.current().is_some_and(|step| step.is_reconstructed),
            reached: picked.clone().filter(|at| *at < self.known).count(),
            stops: picked.map(stop).collect(),
            earlier: self.earlier().map(Step::label),
            current: self.current().map(Step::label),
            later: self.all.get(self.known).map(Step::label),
        }
    }

    fn caption(&self, address: &Address) -> String {
        let Self { all, known, noun } = self;
        let mut caption = match &address.as_of {
            Some(as_of) => format!("As of {as_of}"),
            None => "Latest".into(),
        };
        match self.current() {
            None if all.is_empty() => {}
            None => caption += &format!(": before the first {noun}"),
            Some(step) => {
                caption += &format!(": {noun} {known} of {}", all.len());
                if address.as_of != Some(step.label()) {
                    caption += &format!(", known since {}", in_whole_seconds(&step.label()));
                }
                caption.extend(step.source.iter().map(|source| format!(", from {source}")));
            }
        }
        caption
    }
}

impl Step {
    /// Its as_of, as short as it can be typed.
    fn label(&self) -> String {
        let mut text = self.as_of.to_string();
        shorten_times(vec![&mut text]);
        text
    }
}
