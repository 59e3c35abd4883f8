//! Makes and compares the secrets that guard our listeners, and makes digests and short ids.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// A random 128-bit secret, in hex, that a caller has to show to one of our loopback listeners. It has no `Debug`,
/// which keeps it out of logs.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `offered` is this secret, compared in constant time.
    pub fn matches(&self, offered: &str) -> bool {
        equal_in_constant_time(self.0.as_bytes(), offered.as_bytes())
    }
}

/// Whether two secrets are equal. Their digests are compared, so that the time taken shows neither where they differ
/// nor whether their lengths do.
pub fn equal_in_constant_time(expected: &[u8], offered: &[u8]) -> bool {
    Sha256::digest(expected).ct_eq(&Sha256::digest(offered)).into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Makes an id of twelve hex digits. It is short enough to type, and random from its first character so that a prefix
/// will do.
pub fn short_id() -> String {
    format!("{:012x}", rand::random::<u64>() >> 16)
}
