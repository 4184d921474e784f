//! Taking connections: a bounded number, none of which a silent client can keep.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use futures_util::future::{Either, select};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio_io_timeout::TimeoutStream;

/// Further ones wait. It leaves the store its files where a process may have only 256 open.
const MOST_CONNECTIONS: usize = 100;
/// Once another waits, a connection has this long to make a last request.
const GRACE: Duration = Duration::from_secs(1);

/// Serves until the process is stopped. A client may be silent for the `timeout`.
pub async fn serve(mut listener: TcpListener, router: Router, timeout: Duration) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    let crowding = watch::Sender::new(());
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        if places.available_permits() == 0 {
            crowding.send_replace(());
        }
        let place = places.clone().acquire_owned().await;
        let conversation = converse(stream, router.clone(), timeout, crowding.subscribe());
        tokio::spawn(async move {
            conversation.await;
            drop(place);
        });
    }
}

/// Answers one connection's requests. An error only ends it, since there is nobody to tell.
async fn converse(
    stream: TcpStream,
    router: Router,
    timeout: Duration,
    mut crowding: watch::Receiver<()>,
) {
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(timeout));
    // The time for reading headers starts when the connection falls idle.
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .serve_connection(
            TokioIo::new(Box::pin(stream)),
            TowerToHyperService::new(router),
        );
    let mut connection = pin!(connection);
    let is_in_the_way = pin!(async {
        let _ = crowding.changed().await;
        tokio::time::sleep(GRACE).await;
    });
    if let Either::Right(_) = select(connection.as_mut(), is_in_the_way).await {
        // It closes at once if it is idle, and else after its reply.
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
