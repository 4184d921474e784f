//! The metadata that series and panels share.

/// Free metadata, as a JSON object.
pub type Attributes = serde_json::Map<String, serde_json::Value>;
