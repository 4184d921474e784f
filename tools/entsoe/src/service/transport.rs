//! HTTP requests: paced, bounded in time and size, and tried again where that may help.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::http::Uri;
use vintagedb::Result;

use super::trust::{Trust, tls_error};
use super::{Service, failure};
use crate::xml::MOST_BYTES;

/// The service bans a token for ten minutes at 400.
const PER_MINUTE: usize = 350;
const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn is_loopback(url: &str) -> bool {
    let host = url.parse::<Uri>().ok().and_then(|uri| uri.host().map(|host| host.trim_matches(['[', ']']).to_owned()));
    host.is_some_and(|host| host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()))
}

/// Refuses a base URL that would send the token in the clear, or that may hold a secret itself.
pub(super) fn check(url: &str) -> Result<()> {
    let is_safe = url.starts_with("https://") || (url.starts_with("http://") && is_loopback(url));
    if is_safe && !url.contains(['?', '#', '@']) && url.parse::<Uri>().is_ok() {
        return Ok(());
    }
    Err(invalid!(
        "the base URL has to start with https://, or with http:// for this machine, and hold no query or password"
    ))
}

/// The text as it stands in a query.
pub(super) fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// How long the next request of this process to a service has to wait to keep the rate.
fn turn(service: &Service) -> Duration {
    static STARTS: Mutex<BTreeMap<String, VecDeque<Instant>>> = Mutex::new(BTreeMap::new());
    let (mut services, now) = (STARTS.lock().unwrap_or_else(|poisoned| poisoned.into_inner()), Instant::now());
    let starts = services.entry(service.base_url.clone()).or_default();
    let oldest = (starts.len() == PER_MINUTE).then(|| starts.pop_front()).flatten();
    let start = oldest.map_or(now, |oldest| now.max(oldest + Duration::from_secs(60)));
    starts.push_back(start);
    start - now
}

pub(super) struct Transport<'a> {
    /// This and `trust` are made for the first request, so that a fetch which makes none reads no certificates.
    agent: OnceCell<Agent>,
    trust: OnceCell<Trust>,
    service: &'a Service,
    goes_on: &'a dyn Fn() -> Result<()>,
    pub requests: usize,
}

impl<'a> Transport<'a> {
    pub fn new(service: &'a Service, goes_on: &'a dyn Fn() -> Result<()>) -> Self {
        Self { agent: OnceCell::new(), trust: OnceCell::new(), service, goes_on, requests: 0 }
    }

    fn trust(&self) -> &Trust {
        self.trust.get_or_init(Trust::load)
    }

    fn new_agent(&self) -> Agent {
        let mut config = Agent::config_builder()
            .timeout_global(Some(self.service.timeout))
            .timeout_connect(Some(Duration::from_secs(20)))
            .http_status_as_error(false)
            // A redirect would take the token to another host.
            .max_redirects(0)
            .user_agent(concat!("vintagedb/", env!("CARGO_PKG_VERSION")));
        if self.service.base_url.starts_with("https://") {
            config = config.tls_config(self.trust().config());
        }
        if is_loopback(&self.service.base_url) {
            config = config.proxy(None);
        }
        config.build().into()
    }

    fn wait(&self, length: Duration) -> Result<()> {
        let since = Instant::now();
        while let Some(left) = length.checked_sub(since.elapsed()) {
            (self.goes_on)()?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }

    /// The status, the wait that the reply asks for, and the body.
    fn once(&self, url: &str) -> Result<(u16, Option<Duration>, Vec<u8>), ureq::Error> {
        let agent = self.agent.get_or_init(|| self.new_agent());
        let mut reply = agent.get(url).call()?;
        let wait = reply.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        Ok((
            reply.status().as_u16(),
            wait.map(Duration::from_secs),
            reply.body_mut().with_config().limit(MOST_BYTES).read_to_vec()?,
        ))
    }

    /// The status and the body of the first reply that is no passing failure.
    pub fn get(&mut self, url: &str) -> Result<(u16, Vec<u8>)> {
        let (url, mut attempt) = (format!("{url}&securityToken={}", escaped(self.service.token()?)), 0);
        loop {
            self.wait(turn(self.service))?;
            (self.requests, attempt) = (self.requests + 1, attempt + 1);
            let (cause, asked) = match self.once(&url) {
                Ok((429, wait, _)) => {
                    ("the service limits the rate (HTTP 429), and may ban the token for ten minutes".into(), wait)
                }
                Ok((status @ (408 | 500 | 502..=504), wait, _)) => {
                    (format!("the service is unavailable (HTTP {status})"), wait)
                }
                Ok((status, _, body)) => return Ok((status, body)),
                Err(ureq::Error::BodyExceedsLimit(_)) => {
                    return Err(failure("the reply is past the limit of 64 MiB; check the base URL"));
                }
                Err(error) => match tls_error(&error) {
                    Some(error) => return Err(failure(self.trust().explain(error))),
                    None => (format!("the service did not answer, or its reply was cut off ({error})"), None),
                },
            };
            let wait = asked.unwrap_or(Duration::from_millis(250 << attempt));
            if attempt == ATTEMPTS || wait > LONGEST_WAIT {
                return Err(failure(format!(
                    "{cause}; gave up at try {attempt}. What was fetched is stored, so run it again later"
                )));
            }
            self.wait(wait)?;
        }
    }
}
