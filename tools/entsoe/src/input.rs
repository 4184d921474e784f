//! The inputs of the features, and which columns of a table hold them.

use std::str::FromStr;

use vintagedb::{Error, Result};

use crate::calendar::Cutoff;

/// The four inputs of the features, and the two kinds of wind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Price,
    Load,
    Wind,
    Solar,
    Onshore,
    Offshore,
}

impl Input {
    /// Those that are stored by the hour. Each one's position here is its discriminant.
    pub(crate) const HOURLY: [Self; 4] = [Self::Price, Self::Load, Self::Wind, Self::Solar];
    pub(crate) const FORECASTS: [Self; 3] = [Self::Load, Self::Wind, Self::Solar];
    pub(crate) const KINDS_OF_WIND: [Self; 2] = [Self::Onshore, Self::Offshore];
    pub(crate) const ALL: [Self; 6] = [
        Self::Price,
        Self::Load,
        Self::Wind,
        Self::Solar,
        Self::Onshore,
        Self::Offshore,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Price => "day_ahead_price",
            Self::Load => "load_forecast",
            Self::Wind => "wind_forecast",
            Self::Solar => "solar_forecast",
            Self::Onshore => "wind_onshore_forecast",
            Self::Offshore => "wind_offshore_forecast",
        }
    }

    /// The input of this name, which may lack its `day_ahead_` or its `_forecast`.
    fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let spellings = [
            format!("{name}_forecast"),
            format!("day_ahead_{name}"),
            name,
        ];
        let is_meant = |input: &Self| spellings.iter().any(|spelling| spelling == input.name());
        Self::ALL.into_iter().find(is_meant)
    }

    pub(crate) fn is_renewable(self) -> bool {
        matches!(
            self,
            Self::Wind | Self::Solar | Self::Onshore | Self::Offshore
        )
    }

    /// The only unit in which it is stored.
    pub(crate) fn unit(self) -> &'static str {
        if self == Self::Price { "EUR/MWh" } else { "MW" }
    }

    /// When it is due under Regulation 543/2013.
    pub(crate) fn deadline(self) -> Cutoff {
        let hour = match self {
            Self::Load => 10,
            Self::Price => 13,
            Self::Wind | Self::Solar | Self::Onshore | Self::Offshore => 18,
        };
        Cutoff::on_market_clock(hour)
    }
}

/// Which columns of a table add up to an input: `wind_forecast=Onshore+Offshore`.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub input: Input,
    pub columns: String,
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some((name, columns)) = text.split_once('=')
            && let Some(input) = Input::named(name)
            && !columns.is_empty()
        {
            return Ok(Self {
                input,
                columns: columns.into(),
            });
        }
        let inputs = Input::HOURLY.map(Input::name).join(", ");
        Err(invalid!(
            "{text:?} maps no input; write INPUT=COLUMN or INPUT=COLUMN+COLUMN, for one of {inputs}"
        ))
    }
}

impl Mapping {
    /// The names of its columns. A name may itself hold a `+`.
    pub(crate) fn names(&self, exists: impl Fn(&str) -> bool) -> Vec<&str> {
        if exists(&self.columns) {
            return vec![&self.columns];
        }
        self.columns.split('+').map(str::trim).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_may_be_named_in_short() {
        assert_eq!(Input::named(" Price"), Some(Input::Price));
        assert_eq!(Input::named("wind_offshore"), Some(Input::Offshore));
        assert_eq!(Input::named("gas"), None);
    }

    #[test]
    fn a_plus_adds_columns_unless_it_is_in_the_name_of_one() -> Result<()> {
        let mapping: Mapping = "wind=On + Off".parse()?;
        assert_eq!(mapping.names(|_| false), ["On", "Off"]);
        assert_eq!(mapping.names(|_| true), ["On + Off"]);
        Ok(())
    }
}
