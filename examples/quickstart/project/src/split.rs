/// What each of `people` pays of `total`.
pub fn split(total: u64, people: u64) -> Vec<u64> {
    (0..people).map(|_| total / people).collect()
}
