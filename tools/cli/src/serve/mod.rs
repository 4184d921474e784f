//! The read-only HTTP server: from listening on a port to handing a request to its route.

mod body;
mod connections;
mod guards;
mod page;
mod parameters;
mod reply;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use vintagedb::{Error, ErrorKind, OpenOptions, Result, Store, internals};

use crate::console::{say, tell_notices};
use reply::refusal;

/// Further requests wait for one of these to end.
const AT_ONCE: usize = 4;

pub struct Settings {
    pub address: SocketAddr,
    pub token: Option<String>,
    pub max_rows: usize,
    pub client_timeout: Duration,
}

/// Serves until the process is stopped.
pub fn run(store: Store, settings: Settings) -> Result<()> {
    let address = settings.address;
    guards::check_token(settings.token.as_deref(), address.ip())?;
    let failed = |error| {
        let message = format!("cannot serve at {address} ({error}); try another --port");
        Error::new(ErrorKind::Io, message)
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(AT_ONCE)
        .build()
        .map_err(failed)?;
    runtime.block_on(listen(store, settings)).map_err(failed)
}

async fn listen(store: Store, settings: Settings) -> io::Result<()> {
    let listener = tokio::net::TcpListener::bind(settings.address).await?;
    let address = listener.local_addr()?;
    say(format_args!(
        "serving {} at http://{address}/",
        store.path().display()
    ));
    let timeout = settings.client_timeout;
    let server = Server {
        store: Mutex::new(store),
        settings,
    };
    let router = axum::Router::new()
        .fallback(handle)
        .with_state(Arc::new(server));
    connections::serve(listener, router, timeout).await;
    Ok(())
}

async fn handle(
    State(server): State<Arc<Server>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let settings = &server.settings;
    let host = header_text(&headers, header::HOST);
    if settings.address.ip().is_loopback() && !guards::is_local(host) {
        let message = "the Host header does not name this machine; ask for localhost";
        return refusal(StatusCode::FORBIDDEN, message);
    }
    if method != Method::GET && method != Method::HEAD {
        let refused = refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "this server only reads; use GET",
        );
        return ([(header::ALLOW, "GET, HEAD")], refused).into_response();
    }
    if let Some(file) = page::file(uri.path()) {
        return file;
    }
    let authorization = header_text(&headers, header::AUTHORIZATION);
    if !guards::is_authorized(settings.token.as_deref(), authorization) {
        let message = "send the token as \"Authorization: Bearer TOKEN\"";
        let refused = refusal(StatusCode::UNAUTHORIZED, message);
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refused).into_response();
    }
    let answer = move || server.answer(&uri, header_text(&headers, header::ACCEPT));
    // This function is dropped when the client goes away, which stops the work.
    let client = Arc::new(());
    let waiting = Arc::downgrade(&client);
    let answer = move || internals::watched(move |_| waiting.strong_count() > 0, answer);
    match tokio::task::spawn_blocking(answer).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => reply::failure(error),
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

fn header_text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

struct Server {
    store: Mutex<Store>,
    settings: Settings,
}

impl Server {
    /// The store, opened again if its directory was replaced, as by a restore.
    fn store(&self) -> Result<Store> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        if internals::check_in_place(&store).is_err() {
            *store = OpenOptions::new().read_only(true).open(store.path())?;
        }
        Ok(store.clone())
    }

    fn answer(&self, uri: &Uri, accept: &str) -> Result<Response> {
        let store = self.store()?;
        let max_rows = self.settings.max_rows;
        let response = match uri.path().strip_prefix(page::FOLDER) {
            Some(question) => page::answer(&store, question, uri, max_rows),
            None => routes::answer(&store, uri, accept, max_rows),
        };
        tell_notices(&store);
        response
    }
}
