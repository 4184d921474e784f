//! One column of several files, in a type that holds what each of them has.

use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;
use vintagedb::Result;

use crate::evidence::Evidence;
use crate::sheet::Column;

pub(super) struct JointColumn {
    pub name: String,
    ty: DataType,
    pub is_untyped: bool,
    has_values: bool,
    /// Whether a file gives it a type other than text.
    pub is_typed: bool,
    /// Whether that is a type of dates or timestamps.
    pub has_typed_times: bool,
    pub evidence: Arc<Evidence>,
}

/// Of two types of timestamps in one zone, the one that reaches further.
fn coarser_timestamp(one: &DataType, other: &DataType) -> Option<DataType> {
    let DataType::Timestamp(unit, zone) = one else {
        return None;
    };
    let DataType::Timestamp(other_unit, other_zone) = other else {
        return None;
    };
    if zone != other_zone {
        return None;
    }
    Some(DataType::Timestamp(*unit.min(other_unit), zone.clone()))
}

impl JointColumn {
    /// Named and typed as in the first file that has it, with no values taken in yet.
    pub fn like(first: &Column) -> Self {
        Self {
            name: first.name.clone(),
            ty: first.array.data_type().clone(),
            is_untyped: first.is_untyped,
            has_values: false,
            is_typed: false,
            has_typed_times: false,
            evidence: Arc::default(),
        }
    }

    /// Widens the type for one file's column. One that is all null says nothing of it.
    pub fn take_in(&mut self, own: &Column) -> Result<()> {
        if !own.has_values() {
            return Ok(());
        }
        let ty = own.array.data_type();
        self.is_untyped = own.is_untyped || (self.is_untyped && self.has_values);
        self.ty = self.widened_for(ty)?;
        self.has_values = true;
        self.is_typed |= !ty.is_string();
        self.has_typed_times |= own.has_time_type();
        Ok(())
    }

    fn widened_for(&self, ty: &DataType) -> Result<DataType> {
        let joint = &self.ty;
        if !self.has_values || joint == ty {
            Ok(ty.clone())
        } else if self.is_untyped || (joint.is_string() && ty.is_string()) {
            Ok(DataType::LargeUtf8)
        } else if joint.is_signed_integer() && ty.is_signed_integer() {
            Ok(DataType::Int64)
        } else if joint.is_floating() && ty.is_floating() {
            Ok(DataType::Float64)
        } else if let Some(coarser) = coarser_timestamp(joint, ty) {
            Ok(coarser)
        } else {
            Err(invalid!(
                "column {:?} is {ty} here and {joint} in another file; import them one by one",
                self.name
            ))
        }
    }

    /// One file's column in the joint type. Where the file lacks it, it is null.
    pub fn conform(&self, own: Option<&Column>, rows: usize) -> Result<Column> {
        let array = match own {
            Some(own) if own.has_values() => self.cast(&own.array)?,
            _ => new_null_array(&self.ty, rows),
        };
        Ok(Column {
            name: self.name.clone(),
            array,
            is_untyped: self.is_untyped,
            is_absent: own.is_none(),
            evidence: self.evidence.clone(),
            release: own.and_then(|own| own.release.clone()),
        })
    }

    fn cast(&self, own: &ArrayRef) -> Result<ArrayRef> {
        let cast = arrow_cast::cast(own, &self.ty)?;
        let is_coarsened =
            matches!(self.ty, DataType::Timestamp(..)) && *own.data_type() != self.ty;
        if !is_coarsened {
            return Ok(cast);
        }
        let back = arrow_cast::cast(&cast, own.data_type())?;
        if *back != **own {
            return Err(invalid!(
                "column {:?} has finer times here than the {} of another file holds; \
                 import them one by one",
                self.name,
                self.ty
            ));
        }
        Ok(cast)
    }
}
