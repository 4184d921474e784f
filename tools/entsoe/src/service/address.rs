//! The service's URLs: which base is safe, and the query that asks for something.

use std::net::IpAddr;

use ureq::http::Uri;
use vintagedb::Result;

use crate::calendar::{Hours, timestamp};
use crate::document::Item;
use crate::zones::Zone;

pub(super) fn is_loopback(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else {
        return false;
    };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Refuses a base URL that would send the token in the clear, or that may hold a secret itself.
pub(super) fn check(url: &str) -> Result<()> {
    let is_private =
        url.starts_with("https://") || (url.starts_with("http://") && is_loopback(url));
    let may_hold_secret = url.contains(['?', '#', '@']);
    if !is_private || may_hold_secret || url.parse::<Uri>().is_err() {
        return Err(invalid!(
            "the base URL has to start with https://, or with http:// for this machine, \
             and hold no query or password"
        ));
    }
    Ok(())
}

/// The text as it stands in a query.
pub(super) fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub(super) fn item_query(item: Item, zone: &Zone) -> String {
    let code = &zone.code;
    let mut selection = match item {
        Item::Prices => {
            format!("in_Domain={code}&out_Domain={code}&contract_MarketAgreement.type=A01")
        }
        Item::Load => format!("processType=A01&outBiddingZone_Domain={code}"),
        Item::Renewables => format!("processType=A01&in_Domain={code}"),
    };
    if item == Item::Prices && zone.has_two_auctions() {
        selection += "&classificationSequence_AttributeInstanceComponent.position=1";
    }
    format!("documentType={}&{selection}", item.document_type())
}

pub(super) fn period_query(hours: Hours) -> String {
    let written = |time| timestamp(time).strftime("%Y%m%d%H%M");
    let start = written(hours.start);
    let end = written(hours.end);
    format!("periodStart={start}&periodEnd={end}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::{HOUR, NEW_YEAR};

    #[test]
    fn a_base_url_holds_no_query_or_password() {
        assert!(check("http://127.0.0.1:8080/api").is_ok());
        assert!(check("http://127.0.0.1:8080/api?key=1").is_err());
        assert!(check("https://me:secret@localhost/api").is_err());
    }

    #[test]
    fn a_period_is_written_in_utc_to_the_minute() {
        let hours = Hours {
            start: NEW_YEAR,
            end: NEW_YEAR + 25 * HOUR,
        };
        assert_eq!(
            period_query(hours),
            "periodStart=202401010000&periodEnd=202401020100"
        );
    }
}
