//! The words and paths that a routing row and a task are compared by.

use rust_stemmers::{Algorithm, Stemmer};

use crate::sys::text::abridge;
use crate::team::markdown::{is_among, words};

/// Only this many of the paths that a task names are used for routing.
const MAX_PATHS: usize = 200;
const SHOWN_BYTES: usize = 100;

const STOP_WORDS: &str = "a about all an and any are as at be by etc for from how in into is it its no not \
    of on or our that the their this to up we what when which with au de des du en et la le les un une";
/// Stems found in any task, which say nothing unless the rest of their phrase is there too.
const COMMON: &str = "add bug build chang check code creat error file find fix handl implement improv \
    issu make manag new next remov request set support system task type updat use user work write";

pub struct Phrase {
    /// As it is shown in the reason for a route.
    pub text: String,
    pub stems: Vec<String>,
}

/// Whole words only, so that "latest" is not "test", but "tests" and "testing" are.
pub fn stems(text: &str) -> impl Iterator<Item = String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = words(text).filter(|word| !is_among(STOP_WORDS, word));
    words.map(move |word| {
        let word = deunicode::deunicode(&word).to_lowercase();
        // The stemmer leaves the plural of an acronym, such as "APIs", alone.
        let acronym = word
            .strip_suffix('s')
            .filter(|stem| matches!(*stem, "api" | "ui" | "cli" | "kpi"));
        stemmer.stem(acronym.unwrap_or(&word)).into_owned()
    })
}

pub fn is_distinctive(stem: &str) -> bool {
    stem.len() > 1 && !is_among(COMMON, stem)
}

/// The keywords and the path patterns in a cell of a routing row.
pub fn split(cell: &str) -> (Vec<Phrase>, Vec<String>) {
    let (mut prose, mut patterns) = (String::new(), Vec::new());
    for token in cell.replace("<br>", " , ").split_whitespace() {
        let bare = token.trim_matches(['`', ',', ';', '(', ')', '"', '\'']);
        if is_pattern(bare, token.contains('`')) {
            patterns.push(relative(&bare.replace('\\', "")));
            prose.push(',');
        } else if ["and", "or", "&", "+", "—", "→"].contains(&token) {
            prose.push(',');
        } else {
            prose = prose + " " + token;
        }
    }
    let mut phrases = Vec::new();
    for part in prose.split([',', ';', '/', '|', '(', ')', '"', '“', '”']) {
        let text = part.trim_matches(|c: char| !c.is_alphanumeric());
        phrases.push(Phrase {
            text: abridge(text, SHOWN_BYTES),
            stems: stems(part).collect(),
        });
    }
    phrases.retain(|phrase| !phrase.stems.is_empty());
    (phrases, patterns)
}

fn relative(path: &str) -> String {
    path.trim_start_matches("./").trim_matches('/').to_owned()
}

/// Tells `src/api/`, `*.css` and `main.py` from "CI/CD", "Node.js" and `**bold**`.
fn is_pattern(token: &str, is_code: bool) -> bool {
    let has_wildcard = ["/*", "*/", "*."].iter().any(|mark| token.contains(mark));
    let is_path = token.contains('/') && (is_code || token.ends_with('/') || token.contains('.'));
    let is_extension =
        |end: &str| (2..5).contains(&end.len()) && end.bytes().all(|c| c.is_ascii_lowercase());
    let is_file = token.rsplit_once('.').is_some_and(|(_, end)| {
        is_code || token.starts_with(char::is_lowercase) && is_extension(end)
    });
    token.contains(char::is_alphanumeric)
        && !token.contains("://")
        && (has_wildcard || is_path || is_file)
}

/// What looks like a file or folder in a task's text, without any `:line`.
pub fn paths(text: &str) -> Vec<String> {
    let tokens = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;".contains(c));
    let mut paths: Vec<String> = Vec::new();
    for token in tokens.filter(|token| !token.contains("://")) {
        let path = token.split([':', '#']).next().unwrap_or_default();
        let path = path.trim_end_matches(['.', '!', '?']).replace('\\', "/");
        let is_path = path.contains(['/', '.']);
        let path = relative(&path);
        if is_path && paths.len() < MAX_PATHS && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}
