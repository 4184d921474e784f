//! What a scan is told of a query's filter, and reading that from one of pyarrow's expressions.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::reader::{FileReader, read_footer_length};
use pyo3::prelude::*;
use vintagedb::internals::{self, Comparison};

use crate::arrow::array_in;

/// An expression that is nested deeper narrows nothing.
const MOST_DEPTH: usize = 200;

/// Something that holds of each row which a filter keeps. A new one holds of all rows.
#[pyclass(frozen, from_py_object)]
#[derive(Clone, Default)]
pub struct Condition(pub internals::Condition);

#[pymethods]
impl Condition {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// What `and` or `or` of some filters implies, given what each implies. With `is_negated`, all
    /// are about the rows for which the filters are false.
    #[staticmethod]
    fn joining(operator: &str, parts: Vec<Self>, is_negated: bool) -> Self {
        let parts = parts.into_iter().map(|part| part.0).collect();
        Self(match (operator, is_negated) {
            ("and", false) | ("or", true) => internals::Condition::all(parts),
            _ => internals::Condition::any(parts),
        })
    }

    /// What a comparison of a column with constants implies. The operators have Arrow's names.
    #[staticmethod]
    fn comparing(
        column: &str,
        operator: &str,
        constants: &Bound<PyAny>,
        is_negated: bool,
    ) -> PyResult<Self> {
        Ok(comparing(
            column,
            operator,
            &array_in(constants)?,
            is_negated,
        ))
    }

    /// What a serialized expression of pyarrow implies, and the columns that it is about. `None`
    /// where it cannot be read.
    #[staticmethod]
    fn of_arrow(bytes: &[u8]) -> Option<(Self, Vec<String>)> {
        let (tokens, constants) = tokens_and_constants(bytes)?;
        let fields = tokens.iter().filter(|(kind, _)| *kind == "field_ref");
        let columns = fields.map(|(_, name)| name.to_string()).collect();
        let expression = Expression::parse(&mut &tokens[..], &constants, MOST_DEPTH)?;
        Some((expression.implied(false), columns))
    }
}

fn comparing(column: &str, operator: &str, constants: &ArrayRef, is_negated: bool) -> Condition {
    let comparison = match (operator, is_negated) {
        ("equal" | "is_in", false) | ("not_equal", true) => Comparison::In,
        ("equal" | "is_in", true) | ("not_equal", false) => Comparison::NotIn,
        ("greater" | "greater_equal", false) | ("less" | "less_equal", true) => Comparison::AtLeast,
        ("greater" | "greater_equal", true) | ("less" | "less_equal", false) => Comparison::AtMost,
        _ => return Condition::default(),
    };
    Condition(internals::Condition::comparing(
        column, comparison, constants,
    ))
}

/// A kind, such as `call`, and a name or the number of a constant.
type Token<'a> = (&'a str, &'a str);

/// Arrow serializes an expression as a file with a column for each constant, and with its tokens as
/// the schema's metadata. Their keys repeat, so they are lost in a schema that is read as usual.
fn tokens_and_constants(file: &[u8]) -> Option<(Vec<Token<'_>>, RecordBatch)> {
    let (before, end) = file.split_last_chunk()?;
    let start = before.len().checked_sub(read_footer_length(*end).ok()?)?;
    let footer = arrow_ipc::root_as_footer(&before[start..]).ok()?;
    let metadata = footer.schema()?.custom_metadata()?;
    let tokens = metadata.iter().map(|entry| entry.key().zip(entry.value()));
    let mut batches = FileReader::try_new(Cursor::new(file), None).ok()?;
    Some((tokens.collect::<Option<_>>()?, batches.next()?.ok()?))
}

enum Expression<'a> {
    Column(&'a str),
    Constant(&'a ArrayRef),
    /// A function and its arguments. Its options, if it has any, are the last.
    Call(&'a str, Vec<Self>),
}

impl<'a> Expression<'a> {
    fn parse(tokens: &mut &[Token<'a>], constants: &'a RecordBatch, depth: usize) -> Option<Self> {
        match *tokens.split_off_first()? {
            ("field_ref", name) => Some(Self::Column(name)),
            ("literal" | "options", number) => {
                let number: usize = number.parse().ok()?;
                constants.columns().get(number).map(Self::Constant)
            }
            ("call", function) => {
                let mut arguments = Vec::new();
                while tokens.first()?.0 != "end" {
                    arguments.push(Self::parse(tokens, constants, depth.checked_sub(1)?)?);
                }
                tokens.split_off_first()?;
                Some(Self::Call(function, arguments))
            }
            _ => None,
        }
    }

    /// What holds where it is true, or with `is_negated` where it is false.
    fn implied(&self, is_negated: bool) -> Condition {
        use Expression::{Call, Column, Constant};
        let Call(function, arguments) = self else {
            return Condition::default();
        };
        let parts = || arguments.iter().map(|it| it.implied(is_negated)).collect();
        match (*function, &arguments[..]) {
            ("and" | "and_kleene", _) => Condition::joining("and", parts(), is_negated),
            ("or" | "or_kleene", _) => Condition::joining("or", parts(), is_negated),
            ("invert", [inner]) => inner.implied(!is_negated),
            ("if_else", [_, then, Constant(otherwise)]) if otherwise.is_null(0) => {
                then.implied(is_negated)
            }
            ("is_in", [Column(name), Constant(options)]) => value_set(options)
                .map(|values| comparing(name, function, &values, is_negated))
                .unwrap_or_default(),
            (_, [Column(name), Constant(value)]) => comparing(name, function, value, is_negated),
            _ => Condition::default(),
        }
    }
}

fn value_set(options: &ArrayRef) -> Option<ArrayRef> {
    let lists = options.as_struct_opt()?.column_by_name("value_set")?;
    lists.as_list_opt::<i32>()?.iter().next()?
}
