//! Secrets that the program hands out, and the digests by which it knows them again.

use sha2::{Digest, Sha256};
use uuid::Uuid;

/// 244 bits from the system's random source, in hex.
pub(crate) fn new() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub(crate) fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret.trim()))
}
