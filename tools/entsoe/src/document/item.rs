//! The three items that the service publishes, and which of them a document holds.

use std::fmt;

use vintagedb::Result;

use super::short;
use crate::input::Input;
use crate::xml::Element;

/// What one request asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item {
    Prices,
    Load,
    Renewables,
}

impl Item {
    pub(crate) const ALL: [Self; 3] = [Self::Prices, Self::Load, Self::Renewables];

    pub(crate) fn document_type(self) -> &'static str {
        match self {
            Self::Prices => "A44",
            Self::Load => "A65",
            Self::Renewables => "A69",
        }
    }

    pub(crate) fn inputs(self) -> &'static [Input] {
        match self {
            Self::Prices => &[Input::Price],
            Self::Load => &[Input::Load],
            Self::Renewables => &[Input::Wind, Input::Solar],
        }
    }

    /// The item of a document, which has to be of the day-ahead process.
    pub(super) fn of(root: &Element) -> Result<Self> {
        let kind = root.text(&["type"]);
        let is_of_kind = |item: &Self| kind == Some(item.document_type());
        let Some(item) = Self::ALL.into_iter().find(is_of_kind) else {
            return Err(invalid!(
                "a document of type {:?} holds no prices (A44), load (A65) or wind and solar (A69)",
                short(kind)
            ));
        };
        item.check_day_ahead(root.text(&["process.processType"]))?;
        Ok(item)
    }

    fn check_day_ahead(self, process: Option<&str>) -> Result<()> {
        let meaning = match process {
            Some("A01") => return Ok(()),
            None if self == Self::Prices => return Ok(()),
            Some("A16") => "actual values",
            Some("A40") => "an intraday forecast",
            Some("A18") => "a current forecast",
            _ => "something else",
        };
        Err(invalid!(
            "the document has process type {:?}, {meaning}; \
             only the day-ahead forecast, A01, was known in time",
            short(process)
        ))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.inputs().iter().map(|input| input.name()).collect();
        f.write_str(&names.join(" and "))
    }
}
