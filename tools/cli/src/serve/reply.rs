//! How replies are sent: their headers, their status, and the encoding of rows.

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use vintagedb::{Error, ErrorKind, Result};

use crate::output::Format;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
                      img-src blob: data:; connect-src 'self'; frame-ancestors 'none'; \
                      form-action 'none'";

fn reply(status: StatusCode, media: &str, body: Body) -> Response {
    let charset = if media.starts_with("text/") {
        "; charset=utf-8"
    } else {
        ""
    };
    let content_type = [(header::CONTENT_TYPE, format!("{media}{charset}"))];
    let guards = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, guards, content_type, body).into_response()
}

pub fn ok(media: &str, body: Body) -> Response {
    reply(StatusCode::OK, media, body)
}

pub fn refusal(status: StatusCode, message: impl ToString) -> Response {
    let body = serde_json::json!({ "error": message.to_string() });
    reply(status, "application/json", body.to_string().into())
}

/// The refusal that goes with an error's kind.
pub fn failure(error: Error) -> Response {
    let status = match error.kind() {
        ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    refusal(status, error)
}

/// A way to send rows.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// What `format=` calls it.
    name: &'static str,
    pub media: &'static str,
    pub format: Format,
}

/// The first is the default.
const ENCODINGS: [Encoding; 4] = [
    Encoding {
        name: "json",
        media: "application/json",
        format: Format::Json,
    },
    Encoding {
        name: "csv",
        media: "text/csv",
        format: Format::Csv,
    },
    Encoding {
        name: "arrow",
        media: "application/vnd.apache.arrow.stream",
        format: Format::ArrowStream,
    },
    Encoding {
        name: "arrow-file",
        media: "application/vnd.apache.arrow.file",
        format: Format::Arrow,
    },
];

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        let found = ENCODINGS.into_iter().find(|encoding| encoding.name == name);
        found.ok_or_else(|| invalid!("format is json, csv, arrow or arrow-file, not {name:?}"))
    }

    /// The one that an Accept header weighs most, and of equals the first that it lists.
    pub fn accepted(accept: &str) -> Self {
        let mut best = ENCODINGS[0];
        let mut best_weight = 0.0;
        for entry in accept.to_lowercase().split(',') {
            let is_meant = |encoding: &Self| entry.trim().starts_with(encoding.media);
            if let Some(encoding) = ENCODINGS.into_iter().find(is_meant)
                && let Some(weight) = weight_of(entry)
                && weight > best_weight
            {
                best = encoding;
                best_weight = weight;
            }
        }
        best
    }
}

fn weight_of(entry: &str) -> Option<f32> {
    match entry.split_once("q=") {
        Some((_, weight)) => weight.trim().parse().ok(),
        None => Some(1.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heaviest_accepted_encoding_wins() {
        let chosen = |accept| Encoding::accepted(accept).name;
        assert_eq!(chosen("*/*"), "json");
        assert_eq!(chosen("text/csv;q=0"), "json");
        assert_eq!(chosen("TEXT/CSV, application/json"), "csv");
        assert_eq!(
            chosen("text/csv;q=0.5, application/vnd.apache.arrow.stream"),
            "arrow"
        );
    }
}
