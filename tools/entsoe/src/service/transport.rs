//! HTTP requests: paced, bounded in time and size, and tried again where that may help.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::http::HeaderMap;
use vintagedb::Result;

use super::trust::{Trust, tls_error};
use super::{Service, address, failure, pace};
use crate::xml::MOST_BYTES;

const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a wait asks whether to go on.
const WAIT_STEP: Duration = Duration::from_millis(100);

pub(super) struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    /// The wait that the reply asks for.
    retry_after: Option<Duration>,
}

/// What one try of a request came to, short of a failure that would only repeat.
enum Attempt {
    Answered(Reply),
    MayPass {
        cause: String,
        retry_after: Option<Duration>,
    },
}

pub(super) struct Transport<'a> {
    /// This and `trust` are made for the first request, so that a fetch which makes none reads no
    /// certificates.
    agent: OnceCell<Agent>,
    trust: OnceCell<Trust>,
    service: &'a Service,
    goes_on: &'a dyn Fn() -> Result<()>,
    pub requests: usize,
}

impl<'a> Transport<'a> {
    pub fn new(service: &'a Service, goes_on: &'a dyn Fn() -> Result<()>) -> Self {
        Self {
            agent: OnceCell::new(),
            trust: OnceCell::new(),
            service,
            goes_on,
            requests: 0,
        }
    }

    /// The first reply that is no passing failure.
    pub fn get(&mut self, url: &str) -> Result<Reply> {
        let token = address::escaped(self.service.token()?);
        let url = format!("{url}&securityToken={token}");
        let mut tries = 0;
        loop {
            self.wait(pace::take_turn(&self.service.base_url))?;
            self.requests += 1;
            tries += 1;
            match self.attempt(&url)? {
                Attempt::Answered(reply) => return Ok(reply),
                Attempt::MayPass { cause, retry_after } => {
                    let wait = retry_after.unwrap_or(Duration::from_millis(250 << tries));
                    if tries == ATTEMPTS || wait > LONGEST_WAIT {
                        return Err(failure(format!(
                            "{cause}; gave up at try {tries}. \
                             What was fetched is stored, so run it again later"
                        )));
                    }
                    self.wait(wait)?;
                }
            }
        }
    }

    fn attempt(&self, url: &str) -> Result<Attempt> {
        let error = match self.send(url) {
            Ok(reply) => return Ok(judge(reply)),
            Err(error) => error,
        };
        if matches!(error, ureq::Error::BodyExceedsLimit(_)) {
            return Err(failure(
                "the reply is past the limit of 64 MiB; check the base URL",
            ));
        }
        if let Some(error) = tls_error(&error) {
            return Err(failure(self.trust().explain(error)));
        }
        Ok(Attempt::MayPass {
            cause: format!("the service did not answer, or its reply was cut off ({error})"),
            retry_after: None,
        })
    }

    fn send(&self, url: &str) -> Result<Reply, ureq::Error> {
        let agent = self.agent.get_or_init(|| self.new_agent());
        let mut response = agent.get(url).call()?;
        let status = response.status().as_u16();
        let retry_after = retry_after(response.headers());
        let body = response
            .body_mut()
            .with_config()
            .limit(MOST_BYTES)
            .read_to_vec()?;
        Ok(Reply {
            status,
            body,
            retry_after,
        })
    }

    fn wait(&self, length: Duration) -> Result<()> {
        let since = Instant::now();
        while let Some(left) = length.checked_sub(since.elapsed()) {
            (self.goes_on)()?;
            std::thread::sleep(left.min(WAIT_STEP));
        }
        Ok(())
    }

    fn trust(&self) -> &Trust {
        self.trust.get_or_init(Trust::load)
    }

    fn new_agent(&self) -> Agent {
        let mut config = Agent::config_builder()
            .timeout_global(Some(self.service.timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .http_status_as_error(false)
            // A redirect would take the token to another host.
            .max_redirects(0)
            .user_agent(concat!("vintagedb/", env!("CARGO_PKG_VERSION")));
        if self.service.base_url.starts_with("https://") {
            config = config.tls_config(self.trust().config());
        }
        if address::is_loopback(&self.service.base_url) {
            config = config.proxy(None);
        }
        config.build().into()
    }
}

fn judge(reply: Reply) -> Attempt {
    let cause = match reply.status {
        429 => "the service limits the rate (HTTP 429), \
                and may ban the token for ten minutes"
            .into(),
        status @ (408 | 500 | 502..=504) => format!("the service is unavailable (HTTP {status})"),
        _ => return Attempt::Answered(reply),
    };
    Attempt::MayPass {
        cause,
        retry_after: reply.retry_after,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("retry-after")?.to_str().ok()?;
    text.parse().ok().map(Duration::from_secs)
}
