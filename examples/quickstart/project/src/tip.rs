/// The tip on `total`, to the nearest cent.
pub fn tip(total: u64, percent: u64) -> u64 {
    (total * percent + 50) / 100
}
