//! The page's address, which says all that it shows.

use std::str::FromStr;

use vintagedb::internals::{Argument, WrittenRead};
use vintagedb::{Error, PanelReadOptions, Period, ReadOptions, Result, Where};

use crate::serve::parameters::Parameters;

/// Settings of an address, as names and values.
pub type Link = Vec<(&'static str, String)>;

#[derive(PartialEq)]
pub enum Place {
    Library(String),
    Table(String),
    Panel(String),
}

impl Place {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Library(_) => "library",
            Self::Table(_) => "table",
            Self::Panel(_) => "panel",
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Library(name) | Self::Table(name) | Self::Panel(name)) = self;
        name
    }

    pub fn link(&self) -> Link {
        vec![(self.kind(), self.name().into())]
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
    /// The value that is chosen for some keys, or the label for some further axes, as NAME=VALUE.
    pub chosen: Vec<String>,
    /// `triangle` or `coverage`, in place of the values.
    pub plot: Option<String>,
    /// The valid_time of the row that was clicked.
    pub period: Option<Period>,
    /// The keys of that row, in the same form.
    pub period_keys: Vec<String>,
    /// From 1. On the first screen it is that of the status.
    pub page: usize,
    pub changes_page: usize,
    pub since: Option<String>,
}

impl Address {
    pub fn new(mut asked: Parameters) -> Result<Self> {
        let places = [
            setting(&mut asked, "library")?.map(Place::Library),
            setting(&mut asked, "table")?.map(Place::Table),
            setting(&mut asked, "panel")?.map(Place::Panel),
        ];
        let address = Self {
            place: places.into_iter().flatten().next(),
            symbols: asked.all("symbol"),
            as_of: setting(&mut asked, "as_of")?,
            from: setting(&mut asked, "from")?,
            to: setting(&mut asked, "to")?,
            column: setting(&mut asked, "column")?,
            chosen: asked.all("where"),
            plot: setting(&mut asked, "plot")?,
            period: setting(&mut asked, "period")?,
            period_keys: asked.all("of"),
            page: setting(&mut asked, "page")?.unwrap_or(1),
            changes_page: setting(&mut asked, "changes_page")?.unwrap_or(1),
            since: setting(&mut asked, "since")?,
        };
        if matches!(address.place, Some(Place::Table(_))) && address.has_range() {
            return Err(invalid!(
                "a table has no range; take from and to out of the address, or choose the view anew"
            ));
        }
        // A misspelt as_of must not be taken for none.
        match asked.left_over() {
            Some(name) => Err(invalid!(
                "the page has no setting {name:?}; take it out of the address, or choose the view anew"
            )),
            None => Ok(address),
        }
    }

    fn has_range(&self) -> bool {
        self.from.is_some() || self.to.is_some()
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

    pub fn series_options(&self, keys: &[String]) -> Result<ReadOptions> {
        let mut options = self.ranged().series(&blame)?;
        options.where_keys = choice(&self.chosen, keys)?;
        Ok(options)
    }

    /// Options with its as_of and its range.
    pub fn panel_options(&self) -> Result<PanelReadOptions> {
        self.ranged().panel(&blame)
    }

    pub fn chosen_for(&self, name: &str) -> Option<&str> {
        self.chosen.iter().find_map(|text| value_for(name, text))
    }

    /// Why a view has no rows.
    pub fn why_empty(&self) -> String {
        let which = match (self.has_range(), self.chosen.is_empty()) {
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

fn setting<T: FromStr>(asked: &mut Parameters, name: &'static str) -> Result<Option<T>> {
    match &asked.all(name)[..] {
        [] => Ok(None),
        [text] => text.parse().map(Some).map_err(|_| {
            invalid!("the address has {text:?} as its {name}, which is none; choose the view anew")
        }),
        _ => Err(invalid!(
            "the address has {name} twice; choose the view anew"
        )),
    }
}

/// The rows that some texts of the form NAME=VALUE choose.
pub fn choice(texts: &[String], keys: &[String]) -> Result<Option<Where>> {
    let mut choice = Where::new();
    for text in texts {
        // A key's name may itself hold an equals sign.
        let fitting = keys
            .iter()
            .filter_map(|key| Some((key, value_for(key, text)?)));
        let (key, value) = fitting.max_by_key(|(key, _)| key.len()).ok_or_else(|| {
            invalid!("the address chooses {text:?}, which names no key here; take that choice back")
        })?;
        choice = choice.any_of(key, [value]);
    }
    Ok((!texts.is_empty()).then_some(choice))
}

fn value_for<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('=')
}

/// Names a field by its label on the page.
fn blame(argument: Argument, error: Error) -> Error {
    error.within(match argument.name {
        "start" => "From",
        "end" => "To",
        _ => "As of",
    })
}
