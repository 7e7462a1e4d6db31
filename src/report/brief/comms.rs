//! What members have left for each other in `comms/`.

use std::path::Path;

use super::Need;
use super::work::Item;
use crate::error::Result;
use crate::sys::files;
use crate::team::Project;

#[derive(Default)]
pub struct Comms {
    pub design_reviews: Vec<String>,
    pub rejected: Vec<Need>,
}

#[derive(Default)]
struct Review {
    verdict: String,
    author: String,
    fix_owner: String,
}

pub fn read(project: &Project, team_dir: &Path) -> Result<Comms> {
    let (folder, mut comms) = (team_dir.join("comms"), Comms::default());
    if !folder.is_dir() {
        return Ok(comms);
    }
    let mut names: Vec<_> = fs_err::read_dir(&folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Result<_>>()?;
    names.sort();
    for name in names {
        let (path, lower) = (folder.join(&name), name.to_lowercase());
        if !lower.ends_with(".md") || !path.is_file() {
            continue;
        }
        if lower.contains("design-review") || lower.contains("retro") {
            comms.design_reviews.push(name.clone());
        }
        let review = last_review(&files::read_text_inside(team_dir, &path)?.unwrap_or_default());
        if review.verdict.to_lowercase().starts_with("reject") {
            comms.rejected.push(review.need(name, &project.show(&path)));
        }
    }
    Ok(comms)
}

/// A later review in the same file replaces an earlier one.
fn last_review(text: &str) -> Review {
    let (mut review, mut inside) = (Review::default(), false);
    for line in text.lines().map(|line| line.replace(['*', '`'], "")) {
        if let Some(heading) = line.strip_prefix("## ") {
            inside = heading.trim().eq_ignore_ascii_case("review");
        } else if let Some((key, value)) = line.split_once(':').filter(|_| inside) {
            let key = key.trim_matches(['-', '+', ' ', '\t']).to_lowercase();
            let field = match key.as_str() {
                "verdict" => &mut review.verdict,
                "author" => &mut review.author,
                "fix owner" => &mut review.fix_owner,
                _ => continue,
            };
            *field = value.trim().into();
        }
    }
    review
}

impl Review {
    fn need(self, file: String, path: &str) -> Need {
        let Self {
            author, fix_owner, ..
        } = self;
        let id = |name: &str| name.trim_start_matches('@').to_lowercase();
        let same_owner = !author.is_empty() && id(&author) == id(&fix_owner);
        let fixer = match fix_owner.as_str() {
            "" => "nobody is named to fix it".into(),
            _ if same_owner => "its author is also named to fix it".into(),
            name => format!("{name} is to fix it"),
        };
        let item = Item {
            title: path.into(),
            member: Some(author.clone()).filter(|author| !author.is_empty()),
            reason: Some(format!("a review rejected this work; {fixer}")),
            action: Some("have it fixed, then change the verdict or delete the file".into()),
            ..Item::default()
        };
        Need {
            file,
            author,
            fix_owner,
            same_owner,
            item,
        }
    }
}
