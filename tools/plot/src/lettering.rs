//! Measuring text, and making it fit.

use std::sync::Once;

use plotters::style::{FontStyle, IntoFont, RGBColor};

use crate::picture::{ELLIPSIS, shortened};

pub(crate) const FONT: &str = "sans-serif";
/// No line has room for more letters.
const MOST_LETTERS: usize = 160;

/// Makes the font known that text is measured in, and that a PNG is written in.
pub(crate) fn register_font() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
    });
}

#[derive(Clone, Copy)]
pub(crate) struct Lettering {
    /// The height of a line, in pixels.
    pub size: i32,
    pub colour: RGBColor,
}

impl Lettering {
    /// The font is a wide one, so the text also fits in that which a viewer of an SVG chooses.
    pub fn width(self, text: &str) -> i32 {
        register_font();
        let measured = (FONT, self.size).into_font().box_size(text);
        let width = measured.map_or(0, |(width, _)| width as i32);
        // The font lacks Chinese, Japanese and Korean, whose letters are square.
        let squares = text.chars().filter(|letter| *letter >= '\u{2e80}').count();
        width + squares as i32 * self.size / 3
    }

    /// The text, shortened until it is no wider than this.
    pub fn fitted(self, text: &str, room: i32) -> String {
        let counts = Vec::from_iter(1..=text.chars().count().min(MOST_LETTERS));
        let fits = |count: &usize| self.width(&shortened(text, *count)) <= room;
        shortened(text, counts.partition_point(fits))
    }

    /// The text in up to so many lines. It breaks between words.
    pub fn wrapped(self, text: &str, room: i32, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            let is_last = lines.len() == most;
            match lines.last_mut() {
                Some(line) if is_last || self.width(&format!("{line} {word}")) <= room => {
                    line.push(' ');
                    line.push_str(word);
                }
                _ => lines.push(word.into()),
            }
        }
        lines.iter().map(|line| self.fitted(line, room)).collect()
    }

    /// Labels that fit and can still be told apart: those that are too wide first lose the words that
    /// all begin with.
    pub fn told_apart(self, labels: &[&str], room: i32) -> Vec<String> {
        let are_too_wide = labels.iter().any(|label| self.width(label) > room);
        let shared = if are_too_wide {
            shared_words(labels)
        } else {
            0
        };
        let own_part = |label: &&str| match shared {
            0 => self.fitted(label, room),
            _ => self.fitted(&format!("{ELLIPSIS}{}", &label[shared..]), room),
        };
        labels.iter().map(own_part).collect()
    }
}

/// The length in bytes of the whole words that several labels all begin with.
fn shared_words(labels: &[&str]) -> usize {
    let [first, _, ..] = labels else { return 0 };
    let mut shared = 0;
    for word in first.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
        let end = shared + word.len();
        let goes_on = |label: &&str| label.len() > end && label.starts_with(&first[..end]);
        if !labels.iter().all(goes_on) {
            break;
        }
        shared = end;
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::INK;

    const PLAIN: Lettering = Lettering {
        size: 16,
        colour: INK,
    };

    #[test]
    fn labels_that_are_too_wide_keep_what_differs() {
        let labels = ["weekly admissions/größe 01", "weekly admissions/größe 02"];
        assert_eq!(PLAIN.told_apart(&labels, 400), labels);
        assert_eq!(PLAIN.told_apart(&labels, 100), ["\u{2026}01", "\u{2026}02"]);
    }

    #[test]
    fn wrapped_lines_fit_and_the_last_takes_the_rest() {
        let lines = PLAIN.wrapped("one two three four five six seven eight", 90, 2);
        assert_eq!(lines.len(), 2);
        assert!(lines[0].starts_with("one two") && lines[1].ends_with("eight"));
        assert!(lines.iter().all(|line| PLAIN.width(line) <= 90));
    }
}
