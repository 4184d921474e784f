//! What a TimeSeries holds: which input, in which unit, and what a position that is left out means.

use vintagedb::Result;

use super::{Item, short};
use crate::Zone;
use crate::points::Input;
use crate::xml::Element;

/// A unit's code is three letters. A longer text is not repeated in a notice, since it could be anything.
const LONGEST_CODE: usize = 4;

/// The input that a TimeSeries holds. `None` for another auction, and for what is no input.
pub(super) fn input(item: Item, series: &Element, zone: &Zone) -> Result<Option<Input>> {
    let is = |name: &str, wanted: &str| series.text(&[name]).is_none_or(|text| text == wanted);
    let domain = ["in_Domain.mRID", "outBiddingZone_Domain.mRID", "inBiddingZone_Domain.mRID"][item as usize];
    series.text(&[domain]).map_or(Ok(()), |code| zone.check(code))?;
    Ok(match (item, series.text(&["MktPSRType", "psrType"])) {
        (Item::Prices, _) => {
            let is_first = is("classificationSequence_AttributeInstanceComponent.position", "1");
            (is_first && is("contract_MarketAgreement.type", "A01")).then_some(Input::Price)
        }
        (Item::Load, _) => Some(Input::Load),
        // Under this domain stands what the plants consume.
        _ if series.text(&["outBiddingZone_Domain.mRID"]).is_some() => None,
        (_, Some("B16")) => Some(Input::Solar),
        (_, Some("B18")) => Some(Input::Offshore),
        (_, Some("B19")) => Some(Input::Onshore),
        _ => None,
    })
}

/// The code in the first of these elements that the series has, unless it is the expected one.
fn other_code<'a>(series: &'a Element, names: &[&str], expected: &str) -> Option<&'a str> {
    let code = names.iter().find_map(|name| series.text(&[name]))?;
    if code.eq_ignore_ascii_case(expected) {
        return None;
    }
    let is_code = (1..=LONGEST_CODE).contains(&code.len()) && code.chars().all(char::is_alphanumeric);
    Some(if is_code { code } else { "?" })
}

/// The unit that a series states, where that is not EUR/MWh for a price, or MW for a forecast.
pub(super) fn other_unit(input: Input, series: &Element) -> Option<String> {
    if input != Input::Price {
        let names = ["quantity_Measure_Unit.name", "quantity_Measurement_Unit.name"];
        return other_code(series, &names, "MAW").map(Into::into);
    }
    let currency = other_code(series, &["currency_Unit.name"], "EUR");
    let energy = other_code(series, &["price_Measure_Unit.name", "price_Measurement_Unit.name"], "MWH");
    if currency.is_none() && energy.is_none() {
        return None;
    }
    Some(format!("{}/{}", currency.unwrap_or("EUR"), energy.unwrap_or("MWh")))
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
        other => Err(invalid!("the curve type {:?} is neither A01 nor A03", short(other))),
    }
}
