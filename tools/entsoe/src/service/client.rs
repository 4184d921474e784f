//! Asking the service for one item of one zone, page by page.

use vintagedb::{Error, Result};

use super::transport::{Reply, Transport};
use super::{Service, address, failure};
use crate::calendar::Hours;
use crate::document::{Document, Item};
use crate::values::Values;
use crate::zones::Zone;

/// TimeSeries in a page of prices.
const PAGE_LENGTH: usize = 100;
/// The last offset that the service takes.
const LAST_OFFSET: usize = 4800;
/// The service's ways to say that a request asks for too much. Its reason code is the same for
/// every refusal.
const TOO_MUCH: [&str; 4] = [
    "maximum allowed period",
    "exceeds the allowed maximum",
    "exceeds allowed limit",
    "exceeds the allowed limit",
];

pub(crate) enum Answer {
    Values(Values),
    /// The period is longer, or holds more data, than the service takes for this item.
    TooLong,
}

/// The answer to one request.
enum Page {
    Data { values: Values, is_last: bool },
    TooLong,
}

/// A connection to the service.
pub(crate) struct Client<'a> {
    service: &'a Service,
    transport: Transport<'a>,
}

impl<'a> Client<'a> {
    /// `goes_on` is asked while the client waits.
    pub fn new(service: &'a Service, goes_on: &'a dyn Fn() -> Result<()>) -> Self {
        Self {
            service,
            transport: Transport::new(service, goes_on),
        }
    }

    pub fn requests(&self) -> usize {
        self.transport.requests
    }

    /// The values of these hours. An error never holds the token, even where the service echoes it.
    pub fn ask(&mut self, item: Item, zone: &Zone, hours: Hours) -> Result<Answer> {
        self.service.token()?;
        let answer = self.all_pages(item, zone, hours);
        let request = format_args!("{item} of {zone}, {hours}");
        answer.map_err(|error| self.without_token(&error).within(request))
    }

    fn all_pages(&mut self, item: Item, zone: &Zone, hours: Hours) -> Result<Answer> {
        let item_url = self.service.url(item, zone);
        let period = address::period_query(hours);
        let mut all = Values::default();
        for offset in (0..=LAST_OFFSET).step_by(PAGE_LENGTH) {
            let mut url = format!("{item_url}&{period}");
            if item == Item::Prices {
                url += &format!("&offset={offset}");
            }
            let Page::Data { values, is_last } = self.page(&url, item, zone)? else {
                break;
            };
            all.add_all(values);
            if is_last {
                all.clip(hours);
                all.settle();
                return Ok(Answer::Values(all));
            }
        }
        Ok(Answer::TooLong)
    }

    fn page(&mut self, url: &str, item: Item, zone: &Zone) -> Result<Page> {
        let Reply { status, body, .. } = self.transport.get(url)?;
        if matches!(status, 401 | 403) {
            return Err(failure(format!(
                "the service refused the token (HTTP {status}); check ENTSOE_API_KEY"
            )));
        }
        match (status, Document::parse(&body, zone)) {
            (200 | 400, Ok(Document::NoData)) => Ok(Page::Data {
                values: Values::default(),
                is_last: true,
            }),
            (_, Ok(Document::Refusal(reason))) if says_too_much(&reason) => Ok(Page::TooLong),
            (_, Ok(Document::Refusal(reason))) => Err(failure(format!(
                "the service refused (HTTP {status}): {reason}"
            ))),
            (
                200,
                Ok(Document::Data {
                    items,
                    values,
                    series_count,
                }),
            ) => {
                check_items(&items, item)?;
                let is_last = item != Item::Prices || series_count < PAGE_LENGTH;
                Ok(Page::Data { values, is_last })
            }
            (200, Err(_)) => Err(self.unusable(&body, zone)),
            _ => Err(failure(format!(
                "the service answered HTTP {status}; check the base URL, or try again later"
            ))),
        }
    }

    /// Why a reply cannot be read. An error quotes the start of a field, which could be the start
    /// of the token.
    fn unusable(&self, body: &[u8], zone: &Zone) -> Error {
        let cause = match Document::parse_edited(body, zone, &|text| self.service.redacted(text)) {
            Ok(_) => "it is malformed".into(),
            Err(error) => error.to_string(),
        };
        failure(format!(
            "the reply cannot be used: {cause}. Check the base URL, or try again later"
        ))
    }

    /// The error with its message redacted, and cut to a readable length.
    fn without_token(&self, error: &Error) -> Error {
        let redacted = self.service.redacted(error.message());
        let message: String = redacted.chars().take(600).collect();
        Error::new(error.kind(), message)
    }
}

fn says_too_much(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    TOO_MUCH.iter().any(|wording| reason.contains(wording))
}

fn check_items(items: &[Item], asked_for: Item) -> Result<()> {
    if items.iter().any(|item| *item != asked_for) {
        return Err(failure(
            "the reply holds another item than was asked for; try again later",
        ));
    }
    Ok(())
}
