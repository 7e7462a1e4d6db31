//! A team after years of work. Uses only `std`, so that the benchmark can include this file.

use std::fs;
use std::path::Path;

/// The one decision about invoices, near the old end of the file.
pub const OLD_DECISION: &str = "Invoice totals are rounded half to even, once, after tax.";
pub const RULE: &str = "Never edit files under vendor/.";

const COMMON: &str = "add api build cache change check client code config data error fix handler \
    module page query release request result server service test total update user value view wrong";

/// Grows the default team in `team` to 50 members, 5 MB of decisions and 150 KB of Backend's history.
pub fn grow(team: &Path) {
    let mut words = Words(1);
    let mut decisions =
        format!("# Decisions\n\n## Standing rules\n\n- {RULE}\n\n## Active Decisions\n\n");
    for number in 0..5000 {
        let date = format!(
            "{}-{:02}-15",
            2025 - number / 2500,
            12 - number % 2500 / 209
        );
        if number == 4900 {
            decisions += &format!("### {date} — Money\n\n- **Decision:** {OLD_DECISION}\n\n");
        }
        let [title, context, decision] = [5, 80, 60].map(|count| words.take(count));
        decisions += &format!(
            "### {date} — {title}\n\n- **Status:** accepted\n- **Context:** {context}\n- **Decision:** {decision}\n\n"
        );
    }
    fs::write(team.join("decisions.md"), decisions).unwrap();

    let mut rows = String::new();
    for (id, lessons) in (0..46)
        .map(|n| (format!("member{n}"), 20))
        .chain([("backend".into(), 1100)])
    {
        let folder = team.join("agents").join(&id);
        let history: String = (0..lessons)
            .map(|_| format!("- {}\n", words.take(20)))
            .collect();
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join("history.md"),
            format!("# {id}\n\n## Learnings\n\n{history}"),
        )
        .unwrap();
        if id != "backend" {
            rows += &format!("| {id} | Developer | `.squad/agents/{id}/charter.md` | Active | |\n");
        }
    }
    let roster = fs::read_to_string(team.join("team.md")).unwrap();
    let roster = roster.replacen("| Backend |", &format!("{rows}| Backend |"), 1);
    fs::write(team.join("team.md"), roster).unwrap();
}

/// Half everyday words, and half from a vocabulary of 20,000.
struct Words(u64);

impl Words {
    fn take(&mut self, count: usize) -> String {
        let common: Vec<_> = COMMON.split(' ').collect();
        let mut word = || {
            self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
            let number = (self.0 >> 34) as usize;
            match self.0 >> 33 & 1 {
                0 => common[number % common.len()].to_owned(),
                _ => format!("term{}", number % 20_000),
            }
        };
        (0..count).map(|_| word()).collect::<Vec<_>>().join(" ")
    }
}
