//! Work that is too costly to get wrong for a weaker model, known by the words of its task.

use crate::sys::text;

const RISKS: [(&str, &str); 4] = [
    (
        "security",
        "security vulnerability vulnerabilities cve xss csrf ssrf sql-injection command-injection \
         path-traversal authentication authorization authorisation auth oauth password passwords \
         credential credentials encryption cryptography access-control",
    ),
    (
        "a public interface",
        "public-api public-apis public-interface public-interfaces breaking-change breaking-changes \
         backward-compatibility backwards-compatibility api-contract wire-format",
    ),
    (
        "a migration",
        "migration migrations migrate schema-change backfill",
    ),
    (
        "an unknown cause",
        "unknown-cause cause-unknown cause-is-unknown root-cause intermittent intermittently \
         race-condition deadlock cannot-reproduce no-idea-why not-sure-why",
    ),
];

/// What makes the work that `description` asks for risky, if anything does.
pub fn of(description: &str) -> Option<&'static str> {
    let words = format!("-{}-", text::slug(description, usize::MAX));
    let is_named = |signs: &str| {
        signs
            .split_whitespace()
            .any(|sign| words.contains(&format!("-{sign}-")))
    };
    RISKS
        .iter()
        .find(|(_, signs)| is_named(signs))
        .map(|(risk, _)| *risk)
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_words_count_in_any_case() {
        let cases = [
            ("Fix the SQL injection in search", Some("security")),
            (
                "Rename a field\n\nThis is a Public  API.",
                Some("a public interface"),
            ),
            ("Migrate the orders table", Some("a migration")),
            ("Checkout fails intermittently", Some("an unknown cause")),
            ("Show the author of an immigration article", None),
        ];
        for (description, risk) in cases {
            assert_eq!(super::of(description), risk, "{description}");
        }
    }
}
