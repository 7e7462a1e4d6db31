/// An amount as it is printed, such as `$12.50`.
pub fn dollars(cents: u64) -> String {
    format!("${}.{}", cents / 100, cents % 100)
}
