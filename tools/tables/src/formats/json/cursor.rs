//! Parsing JSON a little at a time, so that a file of one value need not fit in memory.

use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType, Peek};
use vintagedb::{Error, Result};

use crate::formats::text::Text;

pub(super) const DEEPEST: usize = 128;
/// A record is read whole.
const LONGEST_RECORD_BYTES: usize = 64 << 20;
/// A number or a word that ends this near to the end of what is held may go on after it.
const MARGIN_BYTES: usize = 16;

/// A fault at the place that a parser has reached.
pub(super) fn fault(kind: JsonErrorType, parser: &Jiter) -> JiterError {
    JiterError {
        error_type: JiterErrorType::JsonError(kind),
        index: parser.current_index(),
    }
}

/// A place in a text, with lines counted from 1.
#[derive(Clone, Copy)]
struct Place {
    line: usize,
    column: usize,
}

impl Place {
    const START: Self = Self { line: 1, column: 1 };

    fn after(self, text: &[u8]) -> Self {
        let last_line = text.rsplit(|byte| *byte == b'\n').next().unwrap_or(text);
        match text.iter().filter(|byte| **byte == b'\n').count() {
            0 => Self {
                column: self.column + text.len(),
                ..self
            },
            ends => Self {
                line: self.line + ends,
                column: 1 + last_line.len(),
            },
        }
    }
}

pub(super) struct Cursor {
    text: Text,
    /// Where the held text starts, and how much of it is parsed.
    start: Place,
    parsed: usize,
    /// All that it has parsed.
    pub bytes: usize,
}

impl Cursor {
    pub fn new(text: Text) -> Self {
        Self {
            text,
            start: Place::START,
            parsed: 0,
            bytes: 0,
        }
    }

    /// Goes back to the start of the file.
    pub fn rewind(&mut self) -> Result<()> {
        self.start = Place::START;
        self.parsed = 0;
        self.bytes = 0;
        self.text.rewind()
    }

    /// Moves past what `read` parses. That runs again with more text where it comes to the end.
    pub fn parse<T>(&mut self, read: impl Fn(&mut Jiter) -> JiterResult<T>) -> Result<T> {
        loop {
            let rest = &self.text.held.as_bytes()[self.parsed..];
            let mut parser = Jiter::new(rest).with_allow_inf_nan();
            let done = read(&mut parser);
            let reached = match &done {
                Ok(_) => parser.current_index(),
                Err(error) => error.index.min(rest.len()),
            };
            if reached + MARGIN_BYTES >= rest.len() && !self.text.has_ended {
                self.read_on()?;
                continue;
            }
            let value = done.map_err(|error| self.explain(&error, reached))?;
            self.parsed += reached;
            self.bytes += reached;
            return Ok(value);
        }
    }

    fn place(&self, ahead: usize) -> Place {
        (self.start).after(&self.text.held.as_bytes()[..self.parsed + ahead])
    }

    fn read_on(&mut self) -> Result<()> {
        self.start = self.place(0);
        self.text.held.drain(..std::mem::take(&mut self.parsed));
        if self.text.held.len() >= LONGEST_RECORD_BYTES {
            return Err(invalid!(
                "line {} starts a record or a text of more than 64 MiB; if it holds the rows, \
                 let the path of --records lead on to them",
                self.start.line
            ));
        }
        self.text.read_on()
    }

    fn explain(&self, error: &JiterError, ahead: usize) -> Error {
        let Place { line, column } = self.place(ahead);
        let cause = &error.error_type;
        match cause {
            JiterErrorType::JsonError(
                JsonErrorType::RecursionLimitExceeded | JsonErrorType::NumberOutOfRange,
            ) => invalid!(
                "the JSON is past a limit: {cause} at line {line} column {column}; \
                 write that value as text, or leave it out"
            ),
            _ => invalid!("this is not valid JSON: {cause} at line {line} column {column}"),
        }
    }

    /// Whether nothing but white space is left.
    pub fn is_at_end(&mut self) -> Result<bool> {
        self.parse(|parser| Ok(parser.finish().is_ok()))
    }

    /// The kind of the value that comes next, which lies within `depth` others.
    pub fn peek(&mut self, depth: usize) -> Result<Peek> {
        self.parse(|parser| match depth > DEEPEST {
            true => Err(fault(JsonErrorType::RecursionLimitExceeded, parser)),
            false => parser.peek(),
        })
    }

    /// Moves on to the first or the next item of an array, and tells whether there is one.
    pub fn next_item(&mut self, is_first: bool) -> Result<bool> {
        let step = |parser: &mut Jiter| match is_first {
            true => parser.next_array(),
            false => parser.array_step(),
        };
        Ok(self.parse(step)?.is_some())
    }

    /// The same for an object, giving the key.
    pub fn next_key(&mut self, is_first: bool) -> Result<Option<String>> {
        self.parse(|parser| {
            let key = match is_first {
                true => parser.next_object()?,
                false => parser.next_key()?,
            };
            Ok(key.map(str::to_owned))
        })
    }

    /// Moves past a value of any size.
    pub fn skip(&mut self, depth: usize) -> Result<()> {
        let kind = self.peek(depth)?;
        let mut is_first = true;
        loop {
            let goes_on = match kind {
                Peek::Array => self.next_item(is_first)?,
                Peek::Object => self.next_key(is_first)?.is_some(),
                _ => return self.parse(|parser| parser.next_skip()),
            };
            if !goes_on {
                return Ok(());
            }
            is_first = false;
            self.skip(depth + 1)?;
        }
    }
}
