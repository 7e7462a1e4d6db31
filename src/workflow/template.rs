//! Text with `{{name}}` in it. A value is put in once, and never read for names of its own.

use std::collections::BTreeMap;

pub type Values = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq)]
pub enum Piece {
    Text(String),
    Value(String),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Template(pub Vec<Piece>);

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

impl Template {
    /// `{{{{` stands for `{{`. Braces around anything but a name, as in `{{.Id}}`, are text.
    pub fn parse(mut source: &str) -> Self {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        while let Some((before, after)) = source.split_once('{') {
            text += before;
            if let Some(rest) = after.strip_prefix("{{{") {
                text += "{{";
                source = rest;
            } else if let Some((name, rest)) = after.strip_prefix('{').and_then(name_at) {
                pieces.push(Piece::Text(std::mem::take(&mut text)));
                pieces.push(Piece::Value(name.into()));
                source = rest;
            } else {
                text.push('{');
                source = after;
            }
        }
        pieces.push(Piece::Text(text + source));
        Self(pieces)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Value(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    pub fn fill_with(&self, value: impl Fn(&str) -> String) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(name) => value(name),
        });
        pieces.collect()
    }

    /// A name without a value stays as it is, for a preview.
    pub fn fill(&self, values: &Values) -> String {
        self.fill_with(|name| values.get(name).cloned().unwrap_or_else(|| braced(name)))
    }
}

pub fn braced(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// The name before `}}`, and what follows.
fn name_at(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(' ');
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c))?);
    let rest = rest.trim_start_matches(' ').strip_prefix("}}")?;
    is_name(name).then_some((name, rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const AWKWARD: &str = r"(\{|\}|\{\{a\}\}|\{\{b\}\}| |a|é|\n|\$1|\\){0,8}";

    proptest! {
        #![proptest_config(crate::sys::seeded(512))]

        #[test]
        fn values_arrive_as_they_are(a in AWKWARD, b in AWKWARD, between in "[^{]{0,6}") {
            let template = Template::parse(&format!("{{{{a}}}}{between}{{{{ b }}}}"));
            let values = Values::from([("a".into(), a.clone()), ("b".into(), b.clone())]);
            prop_assert_eq!(template.fill(&values), format!("{a}{between}{b}"));
        }

        #[test]
        fn any_text_can_be_written_literally(text in AWKWARD) {
            let template = Template::parse(&text.replace("{{", "{{{{"));
            prop_assert_eq!(template.names().count(), 0);
            prop_assert_eq!(template.fill(&Values::new()), text);
        }
    }

    #[test]
    fn other_braces_are_text() {
        let values = Values::from([("a".into(), "1".into())]);
        let filled = Template::parse("{{.Id}} {{json .}} {{{a}}} {{a").fill(&values);
        assert_eq!(filled, "{{.Id}} {{json .}} {1} {{a");
    }
}
