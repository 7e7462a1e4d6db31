//! The roles that come with a charter and a routing row: `templates/professions/`.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::sys::frontmatter;
use crate::team::markdown::{escape, is_among, words};
use crate::templates;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profession {
    pub role: String,
    /// What people call it, in lower case.
    aliases: Vec<String>,
    /// Its aliases also qualify other roles, as in "Lead Designer" and "Data Engineer".
    general: bool,
    /// The title of its routing row.
    pub work: String,
    pub keywords: String,
    /// Folders that it owns if the project has them.
    folders: Vec<String>,
    files: Vec<String>,
    remit: String,
}

pub static KNOWN: LazyLock<Vec<Profession>> = LazyLock::new(|| {
    let sources = templates::sources_in("professions/");
    sources.map(|text| Profession::read(&text)).collect()
});

impl Profession {
    fn read(text: &str) -> Self {
        let (fields, remit) = frontmatter::split(text);
        Self {
            remit: remit.to_owned(),
            ..serde_yaml::from_str(fields).expect("the built-in professions are valid")
        }
    }

    /// The profession that the role describes, else the one that the name does, else a general one.
    pub fn of(name: &str, role: &str) -> Result<Self> {
        let by_role = Self::named_in(role);
        let by_name = Self::named_in(name).filter(|found| !found.general || role == name);
        let special = by_role.filter(|found| !found.general);
        let general = by_role.filter(|found| found.is_all_of(role));
        match special.or(by_name).or(general) {
            Some(known) => Ok(known.clone()),
            None => Ok(Self {
                role: role.to_owned(),
                work: escape(role),
                keywords: escape(&speciality(role)),
                remit: templates::render("team/remit.md", json!({ "role": role }))?,
                ..Self::default()
            }),
        }
    }

    /// The longest alias in `text` decides, then the earliest.
    fn named_in(text: &str) -> Option<&'static Self> {
        let text = &words(text).collect::<Vec<_>>();
        let found = KNOWN.iter().flat_map(|known| {
            known.aliases.iter().filter_map(move |alias| {
                let starts_at = |at: &usize| {
                    let mut rest = text[*at..].iter();
                    let is_next = |word: &str| rest.next().is_some_and(|next| next == word);
                    alias.split(' ').all(is_next)
                };
                let place = (0..text.len()).find(starts_at)?;
                let length = std::cmp::Reverse(alias.matches(' ').count());
                Some(((known.general, length, place), known))
            })
        });
        found.min_by_key(|(rank, _)| *rank).map(|(_, known)| known)
    }

    /// "Senior Developer" is a developer, but "Firmware Engineer" has a speciality of its own.
    fn is_all_of(&self, role: &str) -> bool {
        self.role != "Developer" || speciality(role).is_empty()
    }

    pub fn charter(&self, name: &str) -> Result<String> {
        let context = json!({ "name": name, "remit": self.remit.trim_end() });
        templates::render("team/member-charter.md", context)
    }

    /// Its path patterns in the project at `root`.
    pub fn paths(&self, root: &Path) -> Vec<String> {
        self.folders
            .iter()
            .flat_map(|folder| [folder.clone(), format!("src/{folder}")])
            .filter(|folder| root.join(folder).is_dir())
            .map(|folder| format!("{folder}/**"))
            .chain(self.files.clone())
            .collect()
    }
}

/// The role without the words that any job title may have.
fn speciality(role: &str) -> String {
    let filler = "core dev developer engineer expert full fullstack junior maintainer manager programmer \
        senior software specialist stack staff";
    let telling = words(role).filter(|word| !is_among(filler, word));
    telling.collect::<Vec<_>>().join(" ")
}
