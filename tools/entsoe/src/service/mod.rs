//! The Transparency Platform: where it is, and the token for it.

mod address;
mod client;
mod pace;
mod transport;
mod trust;

use std::time::Duration;

use vintagedb::{Error, ErrorKind, Result};

use crate::document::Item;
use crate::zones::Zone;
pub(crate) use client::{Answer, Client};

const BASE_URL: &str = "https://web-api.tp.entsoe.eu/api";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Where the service is, and the token for it.
#[derive(Clone)]
pub struct Service {
    base_url: String,
    token: Option<String>,
    timeout: Duration,
}

impl Service {
    /// What is not given comes from `ENTSOE_BASE_URL` and `ENTSOE_API_KEY`. `timeout` bounds one
    /// request.
    pub fn new(
        base_url: Option<String>,
        token: Option<String>,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        let base_url = setting(base_url, "ENTSOE_BASE_URL").unwrap_or(BASE_URL.into());
        address::check(&base_url)?;
        Ok(Self {
            base_url,
            token: setting(token, "ENTSOE_API_KEY"),
            timeout: timeout.unwrap_or(REQUEST_TIMEOUT),
        })
    }

    pub fn token(&self) -> Result<&str> {
        self.token.as_deref().ok_or_else(|| {
            invalid!(
                "there is no token for ENTSO-E; set ENTSOE_API_KEY, \
                 or work from saved files with `vintagedb entsoe load`"
            )
        })
    }

    pub(crate) fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The address of an item, without the period and the token.
    pub(crate) fn url(&self, item: Item, zone: &Zone) -> String {
        format!("{}?{}", self.base_url, address::item_query(item, zone))
    }

    /// A text without the token, whether that is written plainly or as in a query.
    fn redacted(&self, text: &str) -> String {
        let Some(token) = &self.token else {
            return text.into();
        };
        text.replace(token, "<token>")
            .replace(&address::escaped(token), "<token>")
    }
}

/// What is given, or else an environment variable. `None` where that is blank.
fn setting(given: Option<String>, variable: &str) -> Option<String> {
    let text = given.or_else(|| std::env::var(variable).ok())?;
    match text.trim() {
        "" => None,
        trimmed => Some(trimmed.into()),
    }
}

/// An error of the service, or of the way to it.
pub(crate) fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_redacted_in_both_spellings() -> Result<()> {
        let service = Service::new(Some("http://localhost".into()), Some("a/b".into()), None)?;
        assert_eq!(service.redacted("a/b or a%2Fb"), "<token> or <token>");
        Ok(())
    }
}
