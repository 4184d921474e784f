//! `vintagedb configure`.

use std::io::Write;

use serde_json::Value;
use vintagedb::internals::{Configured, parse_metadata};
use vintagedb::{Attributes, Result, Settings, Store};

use super::access::Writer;
use crate::console::{say, unless_closed};

/// Show or change what a library or a table asks of every write, and when it counts as stale
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  vintagedb configure s.vdb prices --columns strict --stale-after 26h --keep-unchanged
  vintagedb configure s.vdb prices --checks '{"price": {"min": -500, "max": 4000, "null": false}}'
  vintagedb configure s.vdb prices"#)]
pub struct Configure {
    #[command(flatten)]
    store: Writer,
    /// The library, table or panel. A panel takes only --stale-after
    #[arg(required_unless_present = "panel", conflicts_with = "panel")]
    name: Option<String>,
    /// The panel, for where a library has its name too
    #[arg(long, value_name = "NAME")]
    panel: Option<String>,
    /// By column, the values that it may have: min, max, null, finite and one_of. These replace
    /// all earlier checks
    #[arg(long, value_name = "JSON", value_parser = parse_metadata)]
    checks: Option<Attributes>,
    /// With strict, a file must have exactly the columns of its symbol
    #[arg(long, value_parser = ["any", "strict"], ignore_case = true)]
    columns: Option<String>,
    /// With error, two rows for one time are refused
    #[arg(long, value_parser = ["last", "error"], ignore_case = true)]
    on_duplicate: Option<String>,
    /// Whether a pull that brings nothing new is stored too, as a small vintage
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    keep_unchanged: Option<bool>,
    /// How long after its last pull a symbol is stale, such as 2h, or never
    #[arg(long, value_name = "LENGTH")]
    stale_after: Option<String>,
}

impl Configure {
    pub fn run(self) -> Result<()> {
        let given = self.given();
        if given.is_empty() {
            let read = |store: &Store| self.subject(store)?.settings_as_json(store, None);
            let json = self.store.reader().with(read)?;
            return unless_closed(writeln!(std::io::stdout(), "{json:#}"));
        }
        let update = |settings: &mut Settings| settings.update(&given);
        let change = |store: &Store| self.subject(store)?.configure(store, &update);
        match self.store.with(change)? {
            Some(commit) => say(format_args!("commit {commit}: changed the settings")),
            None => say("nothing to commit: the settings are unchanged"),
        }
        Ok(())
    }

    /// The settings that a flag gives.
    fn given(&self) -> Attributes {
        let length =
            |text: &str| Value::from((!text.eq_ignore_ascii_case("never")).then_some(text));
        let flags = [
            ("checks", self.checks.clone().map(Value::from)),
            ("columns", self.columns.as_deref().map(Value::from)),
            (
                "on_duplicate",
                self.on_duplicate.as_deref().map(Value::from),
            ),
            ("keep_unchanged", self.keep_unchanged.map(Value::from)),
            ("stale_after", self.stale_after.as_deref().map(length)),
        ];
        let given = flags.into_iter();
        given
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect()
    }

    fn subject(&self, store: &Store) -> Result<Configured<'_>> {
        let name = self.name.as_deref().unwrap_or_default();
        Ok(if let Some(panel) = &self.panel {
            Configured::Panel(panel)
        } else if store.table(name).key().is_ok() {
            Configured::Table(name)
        } else if store.library(name).is_err() && store.panel(name).exists()? {
            Configured::Panel(name)
        } else {
            Configured::Library(name)
        })
    }
}
