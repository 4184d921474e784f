//! The handle on one namespace of the result cache.

use std::time::Duration;

use super::Store;
use crate::Result;
use crate::names::check_name;
use crate::storage::cache::{self, Namespace};

/// One namespace of a store's result cache. It is no part of commits, backups or pins.
#[derive(Debug, Clone)]
pub struct Cache {
    store: Store,
    namespace: String,
}

impl Cache {
    pub(super) fn new(store: Store, namespace: &str) -> Result<Self> {
        check_name("cache namespace", namespace)?;
        Ok(Self {
            store,
            namespace: namespace.into(),
        })
    }

    fn entries(&self) -> Namespace<'_> {
        let open = &self.store.open;
        Namespace::new(&open.root, &open.notices, &self.namespace)
    }

    /// The bytes that were put under this key, unless they have expired.
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.entries().get(key)
    }

    /// Keeps bytes under a key, for a time or with `None` for ever. A store that was opened
    /// read-only keeps nothing.
    pub fn put(&self, key: &[u8], bytes: &[u8], ttl: Option<Duration>) -> Result<()> {
        cache::check_size(key, bytes)?;
        if self.store.open.options.read_only {
            return Ok(());
        }
        self.entries().put(key, bytes, ttl)
    }

    /// Removes every entry of the namespace, and frees the space of all entries that have expired.
    pub fn clear(&self) -> Result<()> {
        self.store.open.check_not_read_only()?;
        self.entries().clear()
    }
}
