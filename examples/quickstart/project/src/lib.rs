//! Sharing a restaurant bill. Amounts are whole cents.

pub mod receipt;
pub mod split;
pub mod tip;
