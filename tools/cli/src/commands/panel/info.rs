//! The table that `panel info` shows.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use vintagedb::internals::type_name;
use vintagedb::{Attributes, Axis, Panel, PanelInfo, PanelReadOptions, Result, Variable};

use crate::console::counted;
use crate::output::spelled;

/// A line for the panel, one for each axis, and one for each variable.
pub fn describe(panel: &Panel, options: &PanelReadOptions) -> Result<RecordBatch> {
    let info = panel.info(options)?;
    let outline = &info.outline;
    let mut lines = vec![
        Line::of_panel(panel.name(), &info),
        Line::of_axis(&outline.time),
        Line::of_axis(&outline.symbol),
    ];
    lines.extend(outline.further.iter().map(Line::of_axis));
    lines.extend(outline.variables.iter().map(Line::of_variable));

    let column = |field: fn(&Line) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(lines.iter().map(field)))
    };
    Ok(RecordBatch::try_from_iter([
        ("name", column(|line| &line.name)),
        ("kind", column(|line| line.kind)),
        ("type", column(|line| &line.ty)),
        ("detail", column(|line| &line.detail)),
        ("attributes", column(|line| &line.attributes)),
    ])?)
}

struct Line {
    name: String,
    kind: &'static str,
    ty: String,
    detail: String,
    attributes: String,
}

impl Line {
    fn of_panel(name: &str, info: &PanelInfo) -> Self {
        let (times, symbols) = info.grid;
        let changed = format!("commit {}, as of {}", info.commit, info.as_of);
        Self {
            name: name.into(),
            kind: "panel",
            ty: String::new(),
            detail: format!("{changed}, chunks of {times} x {symbols}"),
            attributes: json(&info.outline.attributes),
        }
    }

    fn of_axis(axis: &Axis) -> Self {
        let labels = &axis.labels;
        let mut detail = counted(labels.len() as u64, "label");
        if !labels.is_empty() {
            let first = spelled(labels, 0);
            let last = spelled(labels, labels.len() - 1);
            detail += &format!(", {first} to {last}");
        }
        Self {
            name: axis.name.clone(),
            kind: "axis",
            ty: type_name(labels.data_type()),
            detail,
            attributes: json(&axis.attributes),
        }
    }

    fn of_variable(variable: &Variable) -> Self {
        Self {
            name: variable.name.clone(),
            kind: if variable.is_coordinate {
                "coordinate"
            } else {
                "variable"
            },
            ty: type_name(variable.values.data_type()),
            detail: format!("on {}", variable.place()),
            attributes: json(&variable.attributes),
        }
    }
}

fn json(attributes: &Attributes) -> String {
    if attributes.is_empty() {
        return String::new();
    }
    serde_json::Value::from(attributes.clone()).to_string()
}
