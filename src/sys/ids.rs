//! Identifiers, as hex digits.

use sha2::{Digest, Sha256};

/// Unguessable: fit for a password.
pub fn random(digits: usize) -> String {
    let mut bytes = vec![0; digits / 2];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

/// The first `digits` of the SHA-256 of `data`.
pub fn digest(data: impl AsRef<[u8]>, digits: usize) -> String {
    hex::encode(&Sha256::digest(data)[..digits / 2])
}
