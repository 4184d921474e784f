//! The page's address, which says all that it shows.

use vintagedb::internals::{Argument, WrittenRead};
use vintagedb::{Error, PanelReadOptions, Period, ReadOptions, Result, Where};

use crate::serve::parameters::Parameters;

/// Settings of an address, as names and values.
pub type Link = Vec<(&'static str, String)>;

pub enum Place {
    Library(String),
    Table(String),
    Panel(String),
}

impl Place {
    pub fn link(&self) -> Link {
        match self {
            Self::Library(name) => vec![("library", name.clone())],
            Self::Table(name) => vec![("table", name.clone())],
            Self::Panel(name) => vec![("panel", name.clone())],
        }
    }
}

pub struct Address {
    /// `None` on the first screen.
    pub place: Option<Place>,
    /// One of a library, or several of a panel.
    pub symbols: Vec<String>,
    /// As it was typed.
    pub as_of: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    /// The plotted column, or a panel's variable.
    pub column: Option<String>,
    /// The value that is chosen for some keys, or the label for some further axes.
    pub chosen: Vec<(String, String)>,
    /// `triangle` or `coverage`, in place of the values.
    pub plot: Option<String>,
    /// The valid_time of the row that was clicked.
    pub period: Option<Period>,
    /// The keys of that row.
    pub period_keys: Vec<(String, String)>,
    /// From 1. On the first screen it is that of the status.
    pub page: usize,
    pub changes_page: usize,
    pub since: Option<String>,
}

impl Address {
    pub fn new(mut asked: Parameters) -> Result<Self> {
        let places = [
            asked.text("library")?.map(Place::Library),
            asked.text("table")?.map(Place::Table),
            asked.text("panel")?.map(Place::Panel),
        ];
        let address = Self {
            place: places.into_iter().flatten().next(),
            symbols: asked.all("symbol"),
            as_of: asked.text("as_of")?,
            from: asked.text("from")?,
            to: asked.text("to")?,
            column: asked.text("column")?,
            chosen: pairs(asked.all("where"))?,
            plot: asked.text("plot")?,
            period: asked.parsed("period")?,
            period_keys: pairs(asked.all("of"))?,
            page: asked.parsed("page")?.unwrap_or(1),
            changes_page: asked.parsed("changes_page")?.unwrap_or(1),
            since: asked.text("since")?,
        };
        // A misspelt as_of must not be taken for none.
        match asked.left_over() {
            Some(name) => Err(invalid!(
                "the page has no setting {name:?}; take it out of the address, or choose the view anew"
            )),
            None => Ok(address),
        }
    }

    fn moment(&self) -> WrittenRead {
        WrittenRead {
            as_of: self.as_of.clone(),
            ..WrittenRead::default()
        }
    }

    fn ranged(&self) -> WrittenRead {
        WrittenRead {
            start: self.from.clone(),
            end: self.to.clone(),
            ..self.moment()
        }
    }

    /// Options with its as_of alone.
    pub fn moment_options(&self) -> Result<ReadOptions> {
        self.moment().series(&blame)
    }

    pub fn series_options(&self) -> Result<ReadOptions> {
        let mut options = self.ranged().series(&blame)?;
        options.where_keys = choice(&self.chosen);
        Ok(options)
    }

    /// Options with its as_of and its range.
    pub fn panel_options(&self) -> Result<PanelReadOptions> {
        self.ranged().panel(&blame)
    }

    pub fn chosen_for(&self, name: &str) -> Option<&String> {
        self.chosen
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value)
    }

    /// Why a view has no rows.
    pub fn why_empty(&self) -> String {
        let which = match (
            self.from.is_some() || self.to.is_some(),
            self.chosen.is_empty(),
        ) {
            (false, true) => "",
            (true, true) => " in this range",
            (false, false) => " with this choice",
            (true, false) => " in this range and with this choice",
        };
        match &self.as_of {
            Some(as_of) if which.is_empty() => format!("No rows were known as of {as_of}."),
            Some(as_of) => format!("Nothing{which} had been published by {as_of}."),
            None => format!("There are no rows{which}."),
        }
    }
}

pub fn choice(pairs: &[(String, String)]) -> Option<Where> {
    let add = |choice: Where, (key, value): &(String, String)| choice.any_of(key, [value]);
    (!pairs.is_empty()).then(|| pairs.iter().fold(Where::new(), add))
}

fn pairs(texts: Vec<String>) -> Result<Vec<(String, String)>> {
    let pair = |text: String| match text.split_once('=') {
        Some((name, value)) => Ok((name.into(), value.into())),
        None => Err(invalid!(
            "the address has {text:?} in place of NAME=VALUE; choose the view anew"
        )),
    };
    texts.into_iter().map(pair).collect()
}

/// Names a field by its label on the page.
fn blame(argument: Argument, error: Error) -> Error {
    error.within(match argument.name {
        "start" => "From",
        "end" => "To",
        _ => "As of",
    })
}
