//! The values of a panel's variable over time, with a line for each symbol.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use vintagedb::internals::{nanos_in, scan_panel};
use vintagedb::{Panel, PanelReadOptions, Result};

use crate::axis::Axis;
use crate::lines::{COLOURS, Thinning, named_lines, plotted, value_axis};
use crate::picture::{Picture, Point};

/// The options choose the variable and one label of each further axis. `names` has one for each of
/// the symbols that they choose, of which the first few are drawn.
pub fn panel_lines(
    panel: &Panel,
    variable: &str,
    names: &[String],
    options: &PanelReadOptions,
) -> Result<Picture> {
    let mut options = options.clone();
    options
        .symbols
        .iter_mut()
        .for_each(|all| all.truncate(COLOURS.len()));
    let drawn = &names[..names.len().min(COLOURS.len())];
    let scan = scan_panel(panel, &options)?;
    let times = scan.count_up_to(usize::MAX)? / drawn.len().max(1);
    let mut lines = Vec::from_iter(drawn.iter().map(|_| Thinning::new(times)));
    for batch in scan.trickle()? {
        let batch = batch?;
        let values = plotted(batch.column(batch.schema_ref().index_of(variable)?))?;
        let points = positions(batch.column(0))?.into_iter().zip(values);
        // A batch has whole times, each with all the symbols in turn.
        for (line, (x, y)) in (0..lines.len()).cycle().zip(points) {
            lines[line].add(Point { x, y });
        }
    }
    let lines = Vec::from_iter(lines.into_iter().map(Thinning::finish));

    let time = scan.schema().field(0);
    let along = lines.iter().flatten().map(|point| point.x);
    let (marks, legend) = named_lines(drawn.iter().cloned(), &lines);
    Ok(Picture {
        title: format!("{}: {variable}", panel.name()),
        note: match drawn.len() < names.len() {
            true => format!(
                "the first {} of {} chosen symbols",
                drawn.len(),
                names.len()
            ),
            false if times == 0 => "nothing was known of this range".into(),
            false => String::new(),
        },
        x: match time.data_type() {
            DataType::Timestamp(_, Some(_)) => {
                Axis::of_times(&format!("{}, UTC", time.name()), along)
            }
            integer if integer.is_integer() => Axis::of_numbers(time.name(), along),
            _ => Axis::of_times(time.name(), along),
        },
        y: value_axis(lines.iter().flatten()),
        marks,
        legend,
    })
}

/// Time labels as seconds since 1970, or as the integers that they are.
fn positions(labels: &ArrayRef) -> Result<Vec<f64>> {
    let tick = match labels.data_type() {
        DataType::Timestamp(unit, _) => nanos_in(unit) as f64 / 1e9,
        DataType::Date32 => 86_400.0,
        DataType::Date64 => 1e-3,
        _ => 1.0,
    };
    let ticks = plotted(&arrow_cast::cast(labels, &DataType::Int64)?)?;
    Ok(ticks.into_iter().map(|ticks| ticks * tick).collect())
}
