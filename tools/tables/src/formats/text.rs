//! A text file, decoded a piece at a time.

use std::fs::File;
use std::io::{Read, Seek};

use encoding_rs::{Decoder, Encoding};
use vintagedb::Result;

use super::failures::io_failure;
use crate::Reading;

pub(super) struct Text {
    file: File,
    decoder: Decoder,
    is_encoding_stated: bool,
    piece_bytes: usize,
    /// What is decoded and not yet taken.
    pub held: String,
    pub has_ended: bool,
}

impl Text {
    /// Holds the first piece.
    pub fn new(file: File, reading: &Reading) -> Result<Self> {
        let label = reading.encoding.as_deref().unwrap_or("utf-8");
        let Some(encoding) = Encoding::for_label(label.as_bytes()) else {
            return Err(invalid!(
                "{label:?} is not an encoding; try windows-1252 or shift_jis"
            ));
        };
        let mut text = Self {
            file,
            decoder: encoding.new_decoder(),
            is_encoding_stated: reading.encoding.is_some(),
            piece_bytes: reading.piece_bytes(),
            held: String::new(),
            has_ended: false,
        };
        text.read_on()?;
        Ok(text)
    }

    /// Holds the first piece again.
    pub fn rewind(&mut self) -> Result<()> {
        self.file.rewind().map_err(io_failure)?;
        self.decoder = self.decoder.encoding().new_decoder();
        self.held.clear();
        self.read_on()
    }

    /// Adds a piece to what is held, or as much again where more than a piece is.
    pub fn read_on(&mut self) -> Result<()> {
        let wanted = self.piece_bytes.max(self.held.len());
        let mut bytes = Vec::new();
        let mut piece = self.file.by_ref().take(wanted as u64);
        piece.read_to_end(&mut bytes).map_err(io_failure)?;
        self.has_ended = bytes.len() < wanted;
        self.decode(&bytes)
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<()> {
        let before = self.held.len();
        let most_bytes = self.decoder.max_utf8_buffer_length(bytes.len());
        self.held.reserve(most_bytes.unwrap_or(0));
        let (.., is_malformed) =
            self.decoder
                .decode_to_string(bytes, &mut self.held, self.has_ended);
        if is_malformed || self.held[before..].contains('\0') {
            let name = self.decoder.encoding().name();
            let advice = match self.is_encoding_stated {
                true => "it has another encoding",
                false => "name its --encoding",
            };
            return Err(invalid!(
                "this is not {name} text, Parquet, Arrow or xlsx; if it is text, {advice}"
            ));
        }
        Ok(())
    }
}
