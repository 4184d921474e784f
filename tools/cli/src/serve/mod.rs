//! The read-only HTTP server: who may ask, and how replies are sent.

mod routes;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Query, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use vintagedb::{Error, ErrorKind, OpenOptions, Result, Store};

use crate::console::{say, tell};
use crate::output::{Format, Output};
use routes::Asked;

const PAGE: &str = include_str!("page.html");
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src blob: data:; \
                      connect-src 'self'; frame-ancestors 'none'; form-action 'none'";
/// Further requests wait for one of these to end.
const AT_ONCE: usize = 4;
const SHORTEST_TOKEN: usize = 16;
/// By the name for `format=`, the media types, and the encoding.
const FORMATS: [(&str, &str, Format); 4] = [
    ("json", "application/json", Format::Json),
    ("csv", "text/csv", Format::Csv),
    ("arrow", "application/vnd.apache.arrow.stream", Format::ArrowStream),
    ("arrow-file", "application/vnd.apache.arrow.file", Format::Arrow),
];

pub struct Settings {
    pub address: SocketAddr,
    pub token: Option<String>,
    pub max_rows: usize,
}

struct Server {
    store: Mutex<Store>,
    settings: Settings,
}

fn reply(status: StatusCode, media: &str, body: Vec<u8>) -> Response {
    let charset = if media.starts_with("text/") { "; charset=utf-8" } else { "" };
    let guards = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, guards, [(header::CONTENT_TYPE, format!("{media}{charset}"))], body).into_response()
}

fn refusal(status: StatusCode, message: impl ToString) -> Response {
    reply(status, "application/json", serde_json::json!({ "error": message.to_string() }).to_string().into())
}

fn header_text(headers: &HeaderMap, name: header::HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Whether a Host header names this machine. A page of another site that has its name point here does not.
fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@')
            && (name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()))
    })
}

impl Server {
    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = header_text(headers, header::AUTHORIZATION).split_once(' ');
        let given =
            given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim());
        self.settings
            .token
            .as_ref()
            .is_none_or(|token| constant_time_eq::constant_time_eq(token.as_bytes(), given.as_bytes()))
    }

    /// The store, opened again if its directory was replaced, as by a restore.
    fn store(&self) -> Result<Store> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        if store.last_commit().is_err_and(|error| error.kind() == ErrorKind::InvalidInput) {
            *store = OpenOptions::new().read_only(true).open(store.path())?;
        }
        Ok(store.clone())
    }

    fn answer(&self, uri: &Uri, accept: &str) -> Result<Response> {
        let store = self.store()?;
        let response = self.route(&store, uri, accept);
        store.take_notices().iter().for_each(|notice| tell("notice", notice));
        response
    }

    fn route(&self, store: &Store, uri: &Uri, accept: &str) -> Result<Response> {
        let mut asked = Asked::new(Query::try_from_uri(uri).map_err(|error| invalid!("{error}"))?.0);
        if let Some((media, text)) = routes::document(store, uri.path(), &mut asked, self.settings.max_rows)? {
            return Ok(reply(StatusCode::OK, media, text.into()));
        }
        let accepted = |kind: &str| {
            let weight = kind.split_once("q=").map_or(Some(1.0), |(_, weight)| weight.trim().parse::<f32>().ok())?;
            FORMATS
                .iter()
                .find(|(_, media, _)| weight > 0.0 && kind.trim().starts_with(media))
                .map(|format| (weight, format))
        };
        let best =
            accept.to_lowercase().rsplit(',').filter_map(accepted).max_by(|one, other| one.0.total_cmp(&other.0));
        let (_, media, format) = match asked.text("format")? {
            Some(name) => FORMATS
                .iter()
                .find(|(known, ..)| *known == name)
                .ok_or_else(|| invalid!("format is json, csv, arrow or arrow-file, not {name:?}"))?,
            None => best.map_or(&FORMATS[0], |(_, format)| format),
        };
        let output = Output::raw(asked.flag("raw")?);
        let (rows, mut body) = (routes::rows(store, uri.path(), asked, self.settings.max_rows)?, Vec::new());
        output.encode(&rows, *format, &mut body).map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
        Ok(reply(StatusCode::OK, media, body))
    }
}

async fn handle(State(server): State<Arc<Server>>, method: Method, uri: Uri, headers: HeaderMap) -> Response {
    if server.settings.address.ip().is_loopback() && !is_local(header_text(&headers, header::HOST)) {
        return refusal(StatusCode::FORBIDDEN, "the Host header does not name this machine; ask for localhost");
    }
    if method != Method::GET && method != Method::HEAD {
        return (
            [(header::ALLOW, "GET, HEAD")],
            refusal(StatusCode::METHOD_NOT_ALLOWED, "this server only reads; use GET"),
        )
            .into_response();
    }
    if uri.path() == "/" {
        return reply(StatusCode::OK, "text/html", PAGE.into());
    }
    if !server.has_token(&headers) {
        let refused = refusal(StatusCode::UNAUTHORIZED, "send the token as \"Authorization: Bearer TOKEN\"");
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refused).into_response();
    }
    match tokio::task::spawn_blocking(move || server.answer(&uri, header_text(&headers, header::ACCEPT))).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => match error.kind() {
            ErrorKind::InvalidInput => refusal(StatusCode::BAD_REQUEST, error),
            ErrorKind::NotFound => refusal(StatusCode::NOT_FOUND, error),
            _ => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
        },
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

/// Serves until the process is stopped.
pub fn run(store: Store, settings: Settings) -> Result<()> {
    let address = settings.address;
    match &settings.token {
        None if !address.ip().is_loopback() => {
            return Err(invalid!(
                "other machines could read the store at {}; set a token in VINTAGEDB_TOKEN",
                address.ip()
            ));
        }
        Some(token) if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            return Err(invalid!(
                "the token needs {SHORTEST_TOKEN} or more ASCII characters and no spaces; try `openssl rand -hex 16`"
            ));
        }
        _ => {}
    }
    let serve = async {
        let listener = tokio::net::TcpListener::bind(address).await?;
        say(format_args!("serving {} at http://{}/", store.path().display(), listener.local_addr()?));
        axum::serve(
            listener,
            axum::Router::new().fallback(handle).with_state(Arc::new(Server { store: store.into(), settings })),
        )
        .await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(AT_ONCE).build();
    let served = runtime.and_then(|runtime| runtime.block_on(serve));
    served
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot serve at {address} ({error}); try another --port")))
}
