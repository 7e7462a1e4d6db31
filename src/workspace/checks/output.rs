//! Reading what a failed check printed. No I/O.

use regex::regex;

use crate::sys::text;

/// Shells say so with an exit code; make, Python and Cargo only at the end of their output.
pub fn is_tool_missing(exit_code: i32, output: &str) -> bool {
    let end = text::tail(output.trim_end(), 600);
    let last_line = end.lines().last().unwrap_or_default();
    match exit_code {
        126 | 127 | 9009 => true,
        1.. => {
            last_line.ends_with("] Error 127")
                || (last_line.contains(": No module named ") && !last_line.contains("Error"))
                || end.contains("error: no such command")
        }
        _ => false,
    }
}

/// Whether two runs report the same failures, as often, in any order.
pub fn is_same_failure(one: &str, other: &str) -> bool {
    failure_lines(one) == failure_lines(other)
}

/// The lines that report a failure, sorted. If there are none, each distinct line.
fn failure_lines(output: &str) -> Vec<String> {
    let signs = regex!("fail|error|not ok|panic|assert|expect|actual|✖|✕");
    let mut lines: Vec<_> = output.lines().map(masked).collect();
    lines.sort();
    if lines.iter().any(|line| signs.is_match(line)) {
        lines.retain(|line| signs.is_match(line));
    } else {
        lines.dedup();
    }
    lines
}

/// Hides what differs between two runs of one failure. A digit that is part of a name stays.
fn masked(line: &str) -> String {
    let varying = regex!(
        r"(?x)
          \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b  # UUID
        | \b0x[0-9a-f]+\b | \b[0-9a-f]{8,}\b             # address
        | \b\d{4}-\d\d-\d\dt[\d:.]+z?                    # time
        | \b(\d+(\.\d+)?\ ?([nuµm]?s|m|h))+\b            # duration
        | \b\d+(\.\d+)*\b                                # number
        | [=_-]{3,}                                      # padding, which shrinks as numbers grow
        "
    );
    let words: Vec<_> = line.split_whitespace().collect();
    varying
        .replace_all(&words.join(" ").to_lowercase(), "#")
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_times_and_addresses_may_differ() {
        let same = [
            ("FAIL sums (12 ms)", "FAIL sums (1m3.5s)"),
            ("==== 1 failed in 0.1s ====", "=== 1 failed in 10.1s ==="),
            ("error at check-1/a.rs:7:2", "error at check-2/a.rs:19:2"),
            ("panic at 0x7ffe12", "panic at 0xc000a4"),
            ("2027-01-04T09:00:00Z error", "2027-01-05T10:11:12.5Z error"),
            ("FAIL a\nFAIL b\nok c", "ok d\nFAIL b\nFAIL a"),
            ("waiting\nwaiting\nno", "waiting\nno"),
        ];
        let different = [
            ("FAILED test_s3.py::test", "FAILED test_oauth2.py::test"),
            ("FAIL test_1", "FAIL test_2"),
            ("FAIL sha256", "FAIL sha512"),
            ("FAIL case[1]", "FAIL case[1]\nFAIL case[2]"),
            ("error E0308", "error E0599"),
            ("no v1", "no v2"),
        ];
        for (one, other) in same {
            assert!(is_same_failure(one, other), "{one:?} {other:?}");
        }
        for (one, other) in different {
            assert!(!is_same_failure(one, other), "{one:?} {other:?}");
        }
    }
}
