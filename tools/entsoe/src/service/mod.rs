//! Asking the Transparency Platform for one item of one zone.

mod transport;
mod trust;

use std::time::Duration;

use vintagedb::{Error, ErrorKind, Result};

use crate::Zone;
use crate::calendar::{Hours, timestamp};
use crate::document::{Document, Item};
use crate::values::Values;
use transport::Transport;

const BASE_URL: &str = "https://web-api.tp.entsoe.eu/api";
/// TimeSeries in a page of prices, and the last offset that the service takes.
const PAGE: usize = 100;
const LAST_OFFSET: usize = 4800;
/// The service's ways to say that a request asks for too much. Its reason code is the same for every refusal.
const TOO_MUCH: [&str; 4] =
    ["maximum allowed period", "exceeds the allowed maximum", "exceeds allowed limit", "exceeds the allowed limit"];

/// Where the service is, and the token for it.
#[derive(Clone)]
pub struct Service {
    base_url: String,
    token: Option<String>,
    timeout: Duration,
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, message)
}

impl Service {
    /// What is not given comes from `ENTSOE_BASE_URL` and `ENTSOE_API_KEY`. `timeout` bounds one request.
    pub fn new(base_url: Option<String>, token: Option<String>, timeout: Option<Duration>) -> Result<Self> {
        let setting = |given: Option<String>, name| {
            given.or(std::env::var(name).ok()).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        let base_url = setting(base_url, "ENTSOE_BASE_URL").unwrap_or(BASE_URL.into());
        transport::check(&base_url)?;
        Ok(Self {
            base_url,
            token: setting(token, "ENTSOE_API_KEY"),
            timeout: timeout.unwrap_or(Duration::from_secs(120)),
        })
    }

    pub fn token(&self) -> Result<&str> {
        self.token.as_deref().ok_or_else(|| {
            invalid!("there is no token for ENTSO-E; set ENTSOE_API_KEY, or work from saved files with `vintagedb entsoe load`")
        })
    }

    fn redacted(&self, text: &str) -> String {
        self.token.iter().fold(text.into(), |text, token| {
            text.replace(token, "<token>").replace(&transport::escaped(token), "<token>")
        })
    }

    pub(crate) fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The address of an item, without the period and the token.
    pub(crate) fn url(&self, item: Item, zone: &Zone) -> String {
        let code = &zone.code;
        let first =
            if zone.has_two_auctions() { "&classificationSequence_AttributeInstanceComponent.position=1" } else { "" };
        let what = match item {
            Item::Prices => format!("in_Domain={code}&out_Domain={code}&contract_MarketAgreement.type=A01{first}"),
            Item::Load => format!("processType=A01&outBiddingZone_Domain={code}"),
            Item::Renewables => format!("processType=A01&in_Domain={code}"),
        };
        format!("{}?documentType={}&{what}", self.base_url, item.document_type())
    }
}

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

fn says_too_much(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    TOO_MUCH.iter().any(|wording| reason.contains(wording))
}

/// A connection to the service.
pub(crate) struct Client<'a> {
    service: &'a Service,
    transport: Transport<'a>,
}

impl<'a> Client<'a> {
    /// `goes_on` is asked while the client waits.
    pub fn new(service: &'a Service, goes_on: &'a dyn Fn() -> Result<()>) -> Self {
        Self { service, transport: Transport::new(service, goes_on) }
    }

    pub fn requests(&self) -> usize {
        self.transport.requests
    }

    /// Why a reply cannot be read. An error quotes the start of a field, which could be the start of the token.
    fn unusable(&self, body: &[u8], zone: &Zone) -> Error {
        let redacted = Document::parse_edited(body, zone, &|text| self.service.redacted(text));
        let cause = redacted.err().map_or("it is malformed".into(), |error| error.to_string());
        failure(format!("the reply cannot be used: {cause}. Check the base URL, or try again later"))
    }

    fn page(&mut self, url: &str, item: Item, zone: &Zone) -> Result<Page> {
        let (status, body) = self.transport.get(url)?;
        match (Document::parse(&body, zone), status) {
            (_, 401 | 403) => {
                Err(failure(format!("the service refused the token (HTTP {status}); check ENTSOE_API_KEY")))
            }
            (Ok(Document::NoData), 200 | 400) => Ok(Page::Data { values: Values::default(), is_last: true }),
            (Ok(Document::Refusal(reason)), _) if says_too_much(&reason) => Ok(Page::TooLong),
            (Ok(Document::Refusal(reason)), _) => {
                Err(failure(format!("the service refused (HTTP {status}): {reason}")))
            }
            (Ok(Document::Data { items, values, series }), 200) if items.iter().all(|held| *held == item) => {
                Ok(Page::Data { values, is_last: item != Item::Prices || series < PAGE })
            }
            (Ok(_), 200) => Err(failure("the reply holds another item than was asked for; try again later")),
            (Err(_), 200) => Err(self.unusable(&body, zone)),
            _ => Err(failure(format!("the service answered HTTP {status}; check the base URL, or try again later"))),
        }
    }

    fn pages(&mut self, item: Item, zone: &Zone, hours: Hours) -> Result<Answer> {
        let written = |time| timestamp(time).strftime("%Y%m%d%H%M");
        let period = format!("periodStart={}&periodEnd={}", written(hours.start), written(hours.end));
        let url = format!("{}&{period}", self.service.url(item, zone));
        let mut all = Values::default();
        for offset in (0..=LAST_OFFSET).step_by(PAGE) {
            let url = if item == Item::Prices { format!("{url}&offset={offset}") } else { url.clone() };
            let Page::Data { values, is_last } = self.page(&url, item, zone)? else { break };
            all.add_all(values);
            if is_last {
                all.clip(hours);
                all.settle();
                return Ok(Answer::Values(all));
            }
        }
        Ok(Answer::TooLong)
    }

    /// The values of these hours. An error never holds the token, even where the service echoes it.
    pub fn ask(&mut self, item: Item, zone: &Zone, hours: Hours) -> Result<Answer> {
        self.service.token()?;
        self.pages(item, zone, hours).map_err(|error| {
            let message: String = self.service.redacted(error.message()).chars().take(600).collect();
            Error::new(error.kind(), message).within(format_args!("{item} of {zone}, {hours}"))
        })
    }
}
