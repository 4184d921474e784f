//! XML as a tree of local names and texts. A document type is refused, so no entity can be declared.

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
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The text of the first element on a path of names.
    pub fn text(&self, path: &[&str]) -> Option<&str> {
        let found =
            path.iter().try_fold(self, |element, name| element.children.iter().find(|child| child.name == *name));
        found.map(|element| element.text.trim())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (mut reader, mut open, mut elements) = (Reader::from_str(text), Vec::<Self>::new(), 0);
        reader.config_mut().expand_empty_elements = true;
        loop {
            let event = reader.read_event().map_err(|error| invalid!("the XML is cut off or malformed ({error})"))?;
            let text = match event {
                Event::Start(_) if open.len() == DEEPEST || elements == MOST_ELEMENTS => {
                    return Err(invalid!("the XML is past {DEEPEST} levels or {MOST_ELEMENTS} elements"));
                }
                Event::Start(tag) => {
                    open.push(Self { name: tag.local_name().as_ref().into(), ..Self::default() });
                    elements += 1;
                    continue;
                }
                Event::End(_) => {
                    match (open.pop(), open.last_mut()) {
                        (Some(closed), Some(parent)) => parent.children.push(closed),
                        (root, _) if reader_has_ended(&mut reader) => return Ok(root.unwrap_or_default()),
                        _ => {
                            return Err(invalid!(
                                "more follows the XML document; save each reply as a file of its own"
                            ));
                        }
                    }
                    continue;
                }
                Event::Text(text) => text.as_ref().to_owned(),
                Event::CData(text) => text.as_ref().to_owned(),
                Event::GeneralRef(name) => {
                    let written = format!("&{};", name.as_ref());
                    quick_xml::escape::unescape(&written)
                        .map_err(|_| invalid!("the XML uses an entity, and entities are never expanded"))?
                        .into()
                }
                Event::DocType(_) => {
                    return Err(invalid!(
                        "the XML has a document type, which ENTSO-E's has not; entities are never expanded"
                    ));
                }
                Event::Eof if elements == 0 => return Err(invalid!("this is not XML")),
                Event::Eof => return Err(invalid!("the XML is cut off before its end")),
                _ => continue,
            };
            open.last_mut().into_iter().for_each(|element| element.text += &text);
        }
    }
}

fn reader_has_ended(reader: &mut Reader<&[u8]>) -> bool {
    loop {
        match reader.read_event() {
            Ok(Event::Eof) => return true,
            Ok(Event::Text(_) | Event::Comment(_)) => {}
            _ => return false,
        }
    }
}
