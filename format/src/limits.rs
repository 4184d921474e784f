//! The bounds of the format. Writers refuse to pass them and decoders check them before allocating.

/// Bytes in the name of a library, symbol, panel, pin, column or variable.
pub const NAME_BYTES: usize = 255;
/// Columns in a symbol, and variables in a panel.
pub const COLUMNS: usize = 4096;
/// Bytes in one text cell, label or provenance field.
pub const CELL_BYTES: usize = 1 << 20;
/// Items in a fixed-size list.
pub const LIST_ITEMS: usize = 4096;
/// Rows in one run or column block.
pub const BLOCK_ROWS: usize = 1 << 16;
/// Bytes that one column block decodes to.
pub const BLOCK_BYTES: usize = 256 << 20;
/// Bytes of records in one log frame, before compression.
pub const RECORD_BYTES: usize = 128 << 20;
/// Bytes in the payload of one log frame.
pub const FRAME_BYTES: usize = 512 << 20;
/// Cells in one chunk, and so in one square of a panel's grid.
pub const CHUNK_CELLS: usize = 1 << 24;
/// Labels on a panel's time axis.
pub const TIME_LABELS: usize = 1 << 24;
/// Labels on a panel's symbol axis.
pub const SYMBOL_LABELS: usize = 1 << 22;
/// A panel's axes besides time and symbol. Each may have as many labels as the symbol axis.
pub const FURTHER_AXES: usize = 8;
/// Cells for one time in a variable on further axes, those of labels that were cut included.
pub const VARIABLE_COLUMNS: u32 = 1 << 28;
/// Key columns in a library or table.
pub const KEY_COLUMNS: usize = 16;
/// Combinations of keys that a symbol or table has ever had.
pub const KEYS: u64 = 1 << 26;
/// Bytes of JSON in the metadata of a library, a symbol or a vintage, and in the attributes of a
/// panel, an axis or a variable.
pub const ATTRIBUTE_BYTES: usize = 1 << 20;
