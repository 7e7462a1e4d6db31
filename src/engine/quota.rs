//! How providers say that an account has run out, which no quick retry will mend.

const PHRASES: [&str; 13] = [
    "insufficient_quota",
    "current quota",
    "daily quota",
    "quota exceeded",
    "usage limit",
    "usage exceeded",
    "hit your limit",
    "session limit",
    "weekly limit",
    "exhausted your",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
];

pub fn is_out_of_quota(text: &str) -> bool {
    let text = text.to_lowercase();
    PHRASES.iter().any(|phrase| text.contains(phrase))
}
