//! The panel operations that change axes and variables and write no cells.

use arrow_array::new_empty_array;
use vintagedb::{Axes, Result, Value, Variable};

use super::change::change;
use super::flags::{Changing, labels, typed_name};
use crate::commands::access::Writer;
use crate::commands::provenance::AsOfFlags;

/// Add symbols, or labels of a further axis, at the end, skipping those held
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb panel extend s.vdb prices ARM CART --fill-value volume=0")]
pub struct Extend {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// The symbols or labels, in order
    #[arg(
        required = true,
        value_name = "SYMBOL",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    symbols: Vec<String>,
    /// The name of the axis [default: the symbol axis]
    #[arg(long, value_name = "NAME")]
    axis: Option<String>,
    #[command(flatten)]
    changing: Changing,
}

impl Extend {
    pub fn run(self) -> Result<()> {
        change(&self.store, &self.name, |_, panel| {
            let options = self.changing.options(None)?;
            let labels = labels(&self.symbols);
            match &self.axis {
                Some(axis) => panel.extend_axis(axis, &labels, &options),
                None => panel.extend_symbol_axis(&labels, &options),
            }
        })
    }
}

fn variable(text: &str) -> Result<Variable> {
    let typed = typed_name(text)?;
    Ok(Variable::new(
        typed.name,
        Axes::Both,
        new_empty_array(&typed.ty),
    ))
}

/// Move to a larger symbol axis in a given order, or add variables
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb panel widen s.vdb prices --symbols AAPL,ARM,MSFT
  vintagedb panel widen s.vdb prices --variable halted=bool --fill-value halted=false")]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Widen {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// The whole new axis, which includes every symbol held
    #[arg(long, value_name = "A,B", value_delimiter = ',', group = "what")]
    symbols: Vec<String>,
    /// A variable to add, float64 unless a type is given; may be repeated
    #[arg(long, value_name = "NAME[=TYPE]", value_parser = variable, group = "what")]
    variable: Vec<Variable>,
    #[command(flatten)]
    changing: Changing,
}

impl Widen {
    pub fn run(self) -> Result<()> {
        change(&self.store, &self.name, |_, panel| {
            let options = self.changing.options(None)?;
            if self.variable.is_empty() {
                panel.widen_symbol_axis(&labels(&self.symbols), &options)
            } else {
                panel.widen_data_vars(&self.variable, &options)
            }
        })
    }
}

/// Drop the labels after a given one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb panel shorten s.vdb prices 2024-06-28")]
pub struct Shorten {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// The last label to keep; a date alone keeps that whole day
    #[arg(allow_negative_numbers = true)]
    last: String,
    /// The name of the axis [default: the time axis]
    #[arg(long, value_name = "NAME")]
    axis: Option<String>,
    #[command(flatten)]
    as_of: AsOfFlags,
}

impl Shorten {
    pub fn run(self) -> Result<()> {
        let changing = Changing::without_fills(self.as_of);
        let last = Value::from(&self.last);
        change(&self.store, &self.name, |_, panel| {
            let options = changing.options(None)?;
            panel.shorten_axis(&last, self.axis.as_deref(), &options)
        })
    }
}
