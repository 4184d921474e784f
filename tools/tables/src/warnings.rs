//! What the readers have to tell of files that they did not refuse.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Gathers warnings until the caller shows them. A clone adds to the same list.
#[derive(Debug, Clone, Default)]
pub struct Warnings(Arc<Mutex<Gathered>>);

#[derive(Debug, Default)]
struct Gathered {
    topics: HashSet<String>,
    messages: Vec<String>,
}

impl Warnings {
    fn gathered(&self) -> MutexGuard<'_, Gathered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps only the first message on each topic, since a column is met again in every piece of
    /// every file.
    pub(crate) fn add(&self, topic: impl Display, message: impl Display) {
        let mut gathered = self.gathered();
        if gathered.topics.insert(topic.to_string()) {
            gathered.messages.push(message.to_string());
        }
    }

    /// Keeps a message unless it was given before.
    pub(crate) fn say(&self, message: impl Display) {
        self.add(&message, &message);
    }

    /// The warnings since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.gathered().messages)
    }
}

/// "1 vintage", "2 vintages".
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The first few of some names, in quotes, for a message.
pub(crate) fn quoted_names<T: AsRef<str>>(names: &[T]) -> String {
    first_names(names, names.len())
}

/// The same, where these are only the first of so many.
pub(crate) fn first_names<T: AsRef<str>>(names: &[T], count: usize) -> String {
    const SHOWN: usize = 8;
    let quoted = |name: &T| format!("{:?}", name.as_ref());
    let shown: Vec<String> = names.iter().take(SHOWN).map(quoted).collect();
    match count - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_is_told_of_once() {
        let warnings = Warnings::default();
        warnings.add("topic", "first");
        warnings.clone().add("topic", "second");
        assert_eq!(warnings.take(), ["first"]);
        assert!(warnings.take().is_empty());
    }

    #[test]
    fn many_names_are_counted() {
        assert_eq!(quoted_names(&["a", "b"]), r#""a", "b""#);
        assert!(quoted_names(&["a"; 10]).ends_with(r#""a" and 2 more"#));
    }
}
