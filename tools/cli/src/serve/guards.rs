//! Who may ask.

use std::net::IpAddr;

use axum::http::uri::Authority;
use constant_time_eq::constant_time_eq;
use vintagedb::Result;

const SHORTEST_TOKEN: usize = 16;

/// Refuses a weak token, and to serve other machines without one.
pub fn check_token(token: Option<&str>, address: IpAddr) -> Result<()> {
    match token {
        None if !address.is_loopback() => Err(invalid!(
            "other machines could read the store at {address}; set a token in VINTAGEDB_TOKEN"
        )),
        Some(token) if !is_strong(token) => Err(invalid!(
            "the token needs {SHORTEST_TOKEN} or more ASCII characters and no spaces; \
             try `openssl rand -hex 16`"
        )),
        _ => Ok(()),
    }
}

fn is_strong(token: &str) -> bool {
    token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Whether an Authorization header bears the server's token, if that has one.
pub fn is_authorized(token: Option<&str>, authorization: &str) -> bool {
    let Some(token) = token else { return true };
    let given = match authorization.split_once(' ') {
        Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => given.trim(),
        _ => "",
    };
    constant_time_eq(token.as_bytes(), given.as_bytes())
}

/// Whether a Host header names this machine. A page of another site that has its name point here
/// does not.
pub fn is_local(host: &str) -> bool {
    if host.contains('@') {
        return false;
    }
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_hosts_are_local() {
        for host in ["localhost:8750", "LOCALHOST", "127.0.0.1:80", "[::1]:8750"] {
            assert!(is_local(host), "{host}");
        }
        for host in ["", "example.org", "localhost.example.org", "a@localhost"] {
            assert!(!is_local(host), "{host}");
        }
    }

    #[test]
    fn a_token_has_to_come_as_a_bearer() {
        assert!(is_authorized(None, ""));
        assert!(is_authorized(Some("secret"), "bearer  secret "));
        for authorization in ["", "secret", "Basic secret", "Bearer secre"] {
            assert!(
                !is_authorized(Some("secret"), authorization),
                "{authorization}"
            );
        }
    }
}
