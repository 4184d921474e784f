//! Parquet and Arrow files, whose columns have types already.

use std::io::Cursor;

use arrow_array::RecordBatchReader;
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use vintagedb::Result;

use super::sheet::{Column, Origin, Sheet};

const BATCH_ROWS: usize = 1 << 20;

/// The readers of both formats panic on some damaged files, which is reported as any other damage.
pub(super) fn read(bytes: Vec<u8>) -> Result<Sheet> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let sheet = std::panic::catch_unwind(|| decode(bytes));
    std::panic::set_hook(hook);
    sheet.unwrap_or_else(|_| Err(invalid!("the file is damaged; save it again")))
}

fn decode(bytes: Vec<u8>) -> Result<Sheet> {
    let unreadable =
        |error: &dyn std::error::Error| invalid!("the file is cut short or damaged ({error}); save it again");
    let reader: Box<dyn RecordBatchReader> = if bytes.starts_with(b"PAR1") {
        let builder = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes));
        Box::new(
            builder
                .and_then(|builder| builder.with_batch_size(BATCH_ROWS).build())
                .map_err(|error| unreadable(&error))?,
        )
    } else {
        Box::new(arrow_ipc::reader::FileReader::try_new(Cursor::new(bytes), None).map_err(|error| unreadable(&error))?)
    };
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<_>, _>>().map_err(|error| unreadable(&error))?;
    let batch = arrow_select::concat::concat_batches(&schema, &batches)?;
    let mut columns = Vec::new();
    for (field, array) in schema.fields().iter().zip(batch.columns()) {
        // pandas saves the row numbers of a filtered frame under this name.
        if field.name() != "__index_level_0__" || *array.data_type() != DataType::Int64 {
            columns.push(Column { name: field.name().clone(), array: array.clone(), is_untyped: false });
        }
    }
    Sheet::new(columns, Origin { rows: batch.num_rows(), ..Origin::default() })
}
