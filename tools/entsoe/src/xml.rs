//! XML as a tree of local names and texts. A document type is refused, so no entity can be
//! declared.

use quick_xml::Reader;
use quick_xml::events::Event;
use vintagedb::Result;

pub(crate) const MOST_BYTES: u64 = 64 << 20;
const DEEPEST: usize = 16;
const MOST_ELEMENTS: usize = 4_000_000;

#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// The children of this name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The text of the first element on a path of names.
    pub fn text(&self, path: &[&str]) -> Option<&str> {
        let mut element = self;
        for name in path {
            element = element.children.iter().find(|child| child.name == *name)?;
        }
        Some(element.text.trim())
    }

    /// The root of a document.
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut tree = Tree::default();
        loop {
            let event = reader
                .read_event()
                .map_err(|error| invalid!("the XML is cut off or malformed ({error})"))?;
            match event {
                Event::Start(tag) => tree.open(tag.local_name().as_ref())?,
                Event::End(_) => {
                    if let Some(root) = tree.close() {
                        check_nothing_follows(&mut reader)?;
                        return Ok(root);
                    }
                }
                Event::Text(text) => tree.add_text(text.as_ref()),
                Event::CData(text) => tree.add_text(text.as_ref()),
                Event::GeneralRef(name) => tree.add_text(&unescaped(name.as_ref())?),
                Event::DocType(_) => {
                    return Err(invalid!(
                        "the XML has a document type, which ENTSO-E's has not; \
                         entities are never expanded"
                    ));
                }
                Event::Eof if tree.elements == 0 => return Err(invalid!("this is not XML")),
                Event::Eof => return Err(invalid!("the XML is cut off before its end")),
                _ => {}
            }
        }
    }
}

/// A document that is being read.
#[derive(Default)]
struct Tree {
    /// From the root to the innermost.
    unclosed: Vec<Element>,
    /// How many have been opened.
    elements: usize,
}

impl Tree {
    fn open(&mut self, name: &str) -> Result<()> {
        if self.unclosed.len() == DEEPEST || self.elements == MOST_ELEMENTS {
            return Err(invalid!(
                "the XML is past {DEEPEST} levels or {MOST_ELEMENTS} elements"
            ));
        }
        self.unclosed.push(Element {
            name: name.into(),
            ..Element::default()
        });
        self.elements += 1;
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(innermost) = self.unclosed.last_mut() {
            innermost.text.push_str(text);
        }
    }

    /// Closes the innermost element, and returns it if it is the root.
    fn close(&mut self) -> Option<Element> {
        let closed = self.unclosed.pop().unwrap_or_default();
        let Some(parent) = self.unclosed.last_mut() else {
            return Some(closed);
        };
        parent.children.push(closed);
        None
    }
}

/// What a reference such as `&amp;` or `&#38;` stands for.
fn unescaped(name: &str) -> Result<String> {
    match quick_xml::escape::unescape(&format!("&{name};")) {
        Ok(text) => Ok(text.into()),
        Err(_) => Err(invalid!(
            "the XML uses an entity, and entities are never expanded"
        )),
    }
}

fn check_nothing_follows(reader: &mut Reader<&[u8]>) -> Result<()> {
    loop {
        match reader.read_event() {
            Ok(Event::Eof) => return Ok(()),
            Ok(Event::Text(_) | Event::Comment(_)) => {}
            _ => {
                return Err(invalid!(
                    "more follows the XML document; save each reply as a file of its own"
                ));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused_for(text: &str, reason: &str) -> bool {
        Element::parse(text).is_err_and(|error| error.message().contains(reason))
    }

    #[test]
    fn a_text_is_found_by_local_names() -> Result<()> {
        let root = Element::parse("<n:a><n:b><c> x &amp; <![CDATA[y]]> </c></n:b><b/></n:a>")?;
        assert_eq!(root.text(&["b", "c"]), Some("x & y"));
        assert_eq!(root.all("b").count(), 2);
        Ok(())
    }

    #[test]
    fn anything_but_one_plain_document_is_refused() {
        assert!(is_refused_for("<!DOCTYPE a><a/>", "a document type"));
        assert!(is_refused_for("<a>&own;</a>", "uses an entity"));
        assert!(is_refused_for("<a/><a/>", "more follows"));
        assert!(is_refused_for("words", "not XML"));
    }
}
