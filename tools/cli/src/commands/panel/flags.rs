//! The flags that several panel commands share, and how their values are written.

use arrow_schema::DataType;
use vintagedb::{PanelOptions, Result, Value};
use vintagedb_tables::import::type_named;

use crate::commands::provenance::AsOfFlags;

#[derive(Debug, Default, clap::Args)]
pub struct Fills {
    /// What a variable's added cells read as where no value is given; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    fill_value: Vec<Setting>,
}

impl Fills {
    pub fn options(&self) -> PanelOptions {
        let mut options = PanelOptions::new();
        for fill in &self.fill_value {
            options = options.fill_value(&fill.name, &fill.value);
        }
        options
    }
}

/// How the time axis is given.
#[derive(Debug, clap::Args)]
pub struct Clock {
    /// The zone of the time axis, and of times in flags that state none, such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    pub tz: Option<String>,
    /// Give the times as a clock in their zone shows them, without the zone
    #[arg(long)]
    pub zoneless: bool,
}

/// The flags of every operation that changes a panel.
#[derive(Debug, clap::Args)]
pub struct Changing {
    #[command(flatten)]
    as_of: AsOfFlags,
    #[command(flatten)]
    fills: Fills,
}

impl Changing {
    pub fn without_fills(as_of: AsOfFlags) -> Self {
        Self {
            as_of,
            fills: Fills::default(),
        }
    }

    /// An as_of that states no zone is in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<PanelOptions> {
        let as_of = self.as_of.period(zone)?;
        let options = self.fills.options().allow_future(self.as_of.allow_future);
        Ok(options.dated(as_of))
    }
}

/// Labels of an axis, which the engine reads in that axis's type.
pub fn labels(texts: &[String]) -> Vec<Value> {
    texts.iter().map(|text| text.trim().into()).collect()
}

/// What a flag says of one variable.
#[derive(Debug, Clone)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

/// `NAME=VALUE`.
pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok(Setting {
        name: name.into(),
        value: value.into(),
    })
}

/// `TIMESxSYMBOLS`.
pub fn grid(text: &str) -> Result<(u32, u32), &'static str> {
    const ADVICE: &str = "write it like 512x1024";
    let (times, symbols) = text.split_once(['x', 'X', ',']).ok_or(ADVICE)?;
    let times = times.trim().parse().map_err(|_| ADVICE)?;
    let symbols = symbols.trim().parse().map_err(|_| ADVICE)?;
    Ok((times, symbols))
}

/// A variable's name and type.
#[derive(Debug, Clone)]
pub struct TypedName {
    pub name: String,
    pub ty: DataType,
}

/// `NAME=TYPE`, or a name alone for float64.
pub fn typed_name(text: &str) -> Result<TypedName> {
    let (name, ty) = text.split_once('=').unwrap_or((text, "float64"));
    Ok(TypedName {
        name: name.into(),
        ty: type_named(ty)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_has_two_sides() {
        assert_eq!(grid("512 X 8"), Ok((512, 8)));
        assert_eq!(grid("512"), Err("write it like 512x1024"));
    }

    #[test]
    fn a_name_alone_is_a_float() {
        assert_eq!(typed_name("close").unwrap().ty, DataType::Float64);
        assert_eq!(typed_name("halted=BOOL").unwrap().ty, DataType::Boolean);
        assert!(typed_name("close=decimal").is_err());
    }
}
