//! The key columns of a result.

use std::collections::HashMap;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use vintagedb_format::{Column, Field, IdList};

use super::fields::common_type;
use super::symbols::Series;
use crate::Result;
use crate::columns::{BatchBuilder, to_arrow};
use crate::schema::SymbolId;
use crate::series::column_names::SYMBOL;
use crate::series::given_columns::named_column;
use crate::series::keys::order_by_keys;
use crate::series::symbol_numbers::SymbolNumbers;

/// The keys of the symbols that are known, or before all of them those of the first.
pub(super) fn key_fields(series: &[Series]) -> Result<Vec<Field>> {
    let mut fields = Vec::<Field>::new();
    for Series { name, keys, .. } in series {
        for own in keys.iter().flat_map(|keys| &keys.fields) {
            let Some(held) = fields.iter_mut().find(|held| held.name == own.name) else {
                fields.push(own.clone());
                continue;
            };
            held.ty = common_type(&held.ty, &own.ty).ok_or_else(|| {
                invalid!(
                    "key {:?} is {} in {name:?} and {} in another symbol; read them apart",
                    own.name,
                    own.ty,
                    held.ty
                )
            })?;
        }
    }
    if fields.is_empty()
        && let Some(book) = series.iter().find_map(|series| series.symbol.keys.as_ref())
    {
        fields.clone_from(&book.fields);
    }
    Ok(fields)
}

/// The keys of a result's rows, and the order that they give them.
pub(super) struct KeyColumns {
    arrays: Vec<(String, ArrayRef)>,
    order: Order,
}

impl KeyColumns {
    /// `ids` gives those of each symbol's rows in turn.
    pub fn new(
        fields: &[Field],
        series: &[Series],
        ids: impl Iterator<Item = (SymbolId, Result<IdList>)>,
    ) -> Result<Self> {
        let keys_of: HashMap<SymbolId, _> = series
            .iter()
            .map(|it| (it.symbol.id, it.keys.as_deref()))
            .collect();
        let nulls = |key: &Field, rows| to_arrow(&Column::all_null(key.ty.clone(), rows));
        let mut parts = vec![Vec::new(); fields.len()];
        let mut order = Order::default();
        for (symbol, ids) in ids {
            let ids = ids?;
            let Some(keys) = keys_of[&symbol] else {
                order.add(ids.len(), None);
                for (key, parts) in fields.iter().zip(&mut parts) {
                    parts.push(nulls(key, ids.len())?);
                }
                continue;
            };
            let rows = keys.book.rows_of(ids.ids())?;
            order.add(
                ids.len(),
                order_by_keys(ids.ids().times(), &keys.book, &rows),
            );
            for (key, parts) in fields.iter().zip(&mut parts) {
                parts.push(keys.values(key, &rows)?);
            }
        }
        let mut arrays = Vec::new();
        for (key, parts) in fields.iter().zip(parts) {
            let array = match &parts[..] {
                [] => nulls(key, 0)?,
                [only] => only.clone(),
                _ => concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?,
            };
            arrays.push((key.name.clone(), array));
        }
        Ok(Self { arrays, order })
    }

    /// Puts them before the last `values` columns of a result, and its rows in their order.
    pub fn added_to(self, mut batch: BatchBuilder, values: usize) -> Result<BatchBuilder> {
        for (name, array) in self.arrays {
            if batch.has(&name) {
                return Err(invalid!(
                    "{name:?} is both a key and another column of the result; read the symbols apart"
                ));
            }
            let position = batch.len() - values;
            batch = batch.insert(position, &name, array);
        }
        Ok(match self.order.rows {
            Some(rows) => batch.in_order(rows),
            None => batch,
        })
    }
}

/// The order of a result's rows, put together symbol by symbol.
#[derive(Default)]
struct Order {
    len: u64,
    /// `None` for as long as it is their own.
    rows: Option<Vec<u64>>,
}

impl Order {
    fn add(&mut self, len: usize, order: Option<Vec<usize>>) {
        let start = self.len;
        self.len += len as u64;
        match (order, &mut self.rows) {
            (Some(order), rows) => {
                let rows = rows.get_or_insert_with(|| (0..start).collect());
                rows.extend(order.into_iter().map(|row| start + row as u64));
            }
            (None, Some(rows)) => rows.extend(start..self.len),
            (None, None) => {}
        }
    }
}

/// A long frame with its keys joined to its symbols by `/`, as a panel takes it.
pub(crate) fn keys_in_symbols(long: RecordBatch, keys: &[String]) -> Result<RecordBatch> {
    if keys.is_empty() {
        return Ok(long);
    }
    let fields = long.schema_ref().fields().iter();
    let (names, others): (Vec<_>, Vec<_>) = fields
        .map(|field| field.name())
        .zip(long.columns())
        .partition(|(name, _)| *name == SYMBOL || keys.contains(name));
    let mut columns = Vec::new();
    for (name, array) in names {
        let texts = arrow_cast::cast(array, &DataType::Utf8)?;
        columns.push((name.as_str(), named_column(name, &texts)?));
    }
    let mut symbols = SymbolNumbers::default();
    let numbers = symbols.number_rows(&columns, long.num_rows())?;
    let mut joined = Column::of_texts(symbols.names);
    joined.words = numbers.into();
    let mut batch = BatchBuilder::default().with(SYMBOL, to_arrow(&joined)?);
    for (name, array) in others {
        batch = batch.with(name, array.clone());
    }
    batch.finish()
}
