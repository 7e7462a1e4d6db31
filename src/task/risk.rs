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
    let is_named = |sign| words.contains(&format!("-{sign}-"));
    let mut risks = RISKS.into_iter();
    risks.find_map(|(risk, signs)| signs.split_whitespace().any(is_named).then_some(risk))
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_words_count_in_any_case() {
        let check = |text, risk| assert_eq!(super::of(text), Some(risk), "{text}");
        check("Fix the SQL injection in search", "security");
        check(
            "Rename a field\n\nThis is a Public  API.",
            "a public interface",
        );
        check("Migrate the orders table", "a migration");
        check("Checkout fails intermittently", "an unknown cause");
        assert_eq!(super::of("Show the author of an immigration article"), None);
    }
}
