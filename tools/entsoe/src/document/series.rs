//! What a TimeSeries holds: which input, in which unit, and what a position that is left out
//! means.

use vintagedb::Result;

use super::item::Item;
use super::short;
use crate::input::Input;
use crate::xml::Element;
use crate::zones::Zone;

/// A unit's code is three letters. A longer text is not repeated in a notice, since it could be
/// anything.
const LONGEST_CODE: usize = 4;

/// The input that a TimeSeries holds. `None` for another auction, and for what is no input.
pub(super) fn input(item: Item, series: &Element, zone: &Zone) -> Result<Option<Input>> {
    let domain = match item {
        Item::Prices => "in_Domain.mRID",
        Item::Load => "outBiddingZone_Domain.mRID",
        Item::Renewables => "inBiddingZone_Domain.mRID",
    };
    if let Some(code) = series.text(&[domain]) {
        zone.check(code)?;
    }
    Ok(match item {
        Item::Prices if is_first_day_ahead_auction(series) => Some(Input::Price),
        Item::Prices => None,
        Item::Load => Some(Input::Load),
        Item::Renewables => renewable(series),
    })
}

fn is_first_day_ahead_auction(series: &Element) -> bool {
    let sequence = series.text(&["classificationSequence_AttributeInstanceComponent.position"]);
    let contract = series.text(&["contract_MarketAgreement.type"]);
    matches!(sequence, None | Some("1")) && matches!(contract, None | Some("A01"))
}

fn renewable(series: &Element) -> Option<Input> {
    // Under this domain stands what the plants consume.
    if series.text(&["outBiddingZone_Domain.mRID"]).is_some() {
        return None;
    }
    match series.text(&["MktPSRType", "psrType"])? {
        "B16" => Some(Input::Solar),
        "B18" => Some(Input::Offshore),
        "B19" => Some(Input::Onshore),
        _ => None,
    }
}

/// The code in the first of these elements that the series has, unless it is the expected one.
fn other_code<'a>(series: &'a Element, names: &[&str], expected: &str) -> Option<&'a str> {
    let code = names.iter().find_map(|name| series.text(&[name]))?;
    if code.eq_ignore_ascii_case(expected) {
        return None;
    }
    let is_code =
        (1..=LONGEST_CODE).contains(&code.len()) && code.chars().all(char::is_alphanumeric);
    Some(if is_code { code } else { "?" })
}

/// The unit that a series states, where that is not EUR/MWh for a price, or MW for a forecast.
pub(super) fn other_unit(input: Input, series: &Element) -> Option<String> {
    if input != Input::Price {
        let names = [
            "quantity_Measure_Unit.name",
            "quantity_Measurement_Unit.name",
        ];
        return other_code(series, &names, "MAW").map(Into::into);
    }
    let currency = other_code(series, &["currency_Unit.name"], "EUR");
    let names = ["price_Measure_Unit.name", "price_Measurement_Unit.name"];
    let energy = other_code(series, &names, "MWH");
    if currency.is_none() && energy.is_none() {
        return None;
    }
    let currency = currency.unwrap_or("EUR");
    let energy = energy.unwrap_or("MWh");
    Some(format!("{currency}/{energy}"))
}

/// What a position that a Period leaves out stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Omitted {
    IsMissing,
    /// The value before it, up to the Period's end.
    Repeats,
}

pub(super) fn omitted(series: &Element) -> Result<Omitted> {
    match series.text(&["curveType"]) {
        None | Some("A01") => Ok(Omitted::IsMissing),
        Some("A03") => Ok(Omitted::Repeats),
        other => Err(invalid!(
            "the curve type {:?} is neither A01 nor A03",
            short(other)
        )),
    }
}
