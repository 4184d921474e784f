//! The currency and the unit that a table states, in a header or beside each row.

use vintagedb::Result;
use vintagedb_tables::Sheet;

use crate::input::Input;

/// The other currencies of the bidding zones, and the dollar. Albania's ALL is left out, as it is a
/// common word.
const CURRENCIES: [&str; 23] = [
    "BAM", "BGN", "BYN", "CHF", "CZK", "DKK", "GBP", "GEL", "HRK", "HUF", "MDL", "MKD", "NOK",
    "PLN", "RON", "RSD", "RUB", "SEK", "TRY", "UAH", "USD", "Z\u{141}", "K\u{10c}",
];
const CURRENCY_SIGNS: [&str; 3] = ["\u{a3}", "$", "\u{20b4}"];
const EURO_SIGN: &str = "\u{20ac}";

/// Whether a word is a code, in any letter case, or ends in it as `SpotPriceDKK` does.
fn names_code(word: &str, code: &str) -> bool {
    if word.to_uppercase() == code {
        return true;
    }
    word.strip_suffix(code)
        .is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

/// The currency that a text names, unless it names the euro too, as in "EUR, converted from PLN".
fn other_currency(text: &str) -> Option<&'static str> {
    let words = || text.split(|letter: char| !letter.is_alphabetic());
    let names = |code: &str| words().any(|word| names_code(word, code));
    if names("EUR") || text.contains(EURO_SIGN) {
        return None;
    }
    let code = CURRENCIES.into_iter().find(|code| names(code));
    code.or_else(|| CURRENCY_SIGNS.into_iter().find(|sign| text.contains(sign)))
}

fn is_other_unit(input: Input, word: &str) -> bool {
    let unit = word.to_lowercase();
    if input == Input::Price && unit.ends_with("wh") && unit.contains('/') {
        return !["eur/mwh", "\u{20ac}/mwh", "currency/mwh"].contains(&unit.as_str());
    }
    ["kw", "gw", "kwh", "gwh"].contains(&unit.as_str())
}

/// The unit or currency in a text, where that is not the input's own.
fn other_unit(input: Input, text: &str) -> Option<&str> {
    let mut words = text.split(|letter: char| letter.is_whitespace() || "[](),_".contains(letter));
    let unit = words.find(|word| is_other_unit(input, word));
    if input == Input::Price {
        unit.or_else(|| other_currency(text))
    } else {
        unit
    }
}

/// Refuses a header that states a unit other than EUR/MWh for a price, or MW for a forecast.
pub(super) fn check_header(input: Input, header: &str) -> Result<()> {
    match other_unit(input, header) {
        Some(unit) => Err(invalid!(
            "column {header:?} is in {unit}; convert it to {}",
            input.unit()
        )),
        None => Ok(()),
    }
}

/// The columns in which a table states the currency or the unit of each row.
pub(super) struct RowUnits<'a> {
    sheet: &'a Sheet,
    currency: Option<usize>,
    unit: Option<usize>,
}

impl<'a> RowUnits<'a> {
    pub fn new(sheet: &'a Sheet) -> Self {
        Self {
            sheet,
            currency: sheet.find("Currency"),
            unit: sheet.find("Unit"),
        }
    }

    /// The unit that a row states for an input, where that is not the input's own.
    pub fn other(&self, input: Input, row: usize) -> Option<String> {
        if input == Input::Price
            && let Some(currency) = self.other_currency(row)
        {
            return Some(currency);
        }
        let cell = self.sheet.cell(self.unit?, row);
        other_unit(input, &cell).map(Into::into)
    }

    fn other_currency(&self, row: usize) -> Option<String> {
        let cell = self.sheet.cell(self.currency?, row);
        let is_euro = ["", "eur", EURO_SIGN, "currency"].contains(&cell.to_lowercase().as_str());
        if is_euro {
            return None;
        }
        Some(cell.chars().take(24).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_currency_is_found_unless_the_euro_is_named() {
        assert_eq!(other_unit(Input::Price, "SpotPriceDKK"), Some("DKK"));
        assert_eq!(other_unit(Input::Price, "Price [ct/kWh]"), Some("ct/kWh"));
        assert_eq!(other_unit(Input::Price, "EUR, converted from PLN"), None);
    }

    #[test]
    fn a_forecast_has_to_be_in_megawatts() {
        assert_eq!(other_unit(Input::Load, "Load [GW]"), Some("GW"));
        assert_eq!(other_unit(Input::Load, "Load [MW]"), None);
    }
}
