//! Secrets that guard our loopback listeners, and digests.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, offered: &str) -> bool {
        equal_in_constant_time(self.0.as_bytes(), offered.as_bytes())
    }
}

/// Compares digests, so that not even the length shows in the time taken.
pub fn equal_in_constant_time(expected: &[u8], offered: &[u8]) -> bool {
    Sha256::digest(expected).ct_eq(&Sha256::digest(offered)).into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Short enough to type, and random from its first character so that a prefix will do.
pub fn short_id() -> String {
    format!("{:012x}", rand::random::<u64>() >> 16)
}
