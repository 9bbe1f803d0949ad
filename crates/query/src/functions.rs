//! What the intrinsic functions and AWS's additions to JSONata both offer.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sha2::Digest as _;

use crate::Str;

/// Writes padded Base64, and reads it with or without the padding.
pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// An algorithm of `States.Hash` and `$hash`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Digest(fn(&[u8]) -> String);

impl Digest {
    /// The algorithm of that name. AWS matches names case-sensitively.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "MD5" => |bytes| hex::encode(md5::Md5::digest(bytes)),
            "SHA-1" => |bytes| hex::encode(sha1::Sha1::digest(bytes)),
            "SHA-256" => |bytes| hex::encode(sha2::Sha256::digest(bytes)),
            "SHA-384" => |bytes| hex::encode(sha2::Sha384::digest(bytes)),
            "SHA-512" => |bytes| hex::encode(sha2::Sha512::digest(bytes)),
            _ => return None,
        }))
    }

    /// The hash of `bytes`, in lower-case hexadecimal.
    pub(crate) fn hex(self, bytes: &[u8]) -> String {
        self.0(bytes)
    }
}

/// A version 4 UUID drawn from `random`.
pub fn random_uuid(random: &mut fastrand::Rng) -> Str {
    version_4(random.u128(..).to_le_bytes())
}

/// A UUID that looks like a random one, but is always the same for the same `seed`.
pub fn uuid_of(seed: &[u8]) -> Str {
    let hash = sha2::Sha256::digest(seed);
    version_4(std::array::from_fn(|index| hash[index]))
}

fn version_4(bytes: [u8; 16]) -> Str {
    let uuid = uuid::Builder::from_random_bytes(bytes).into_uuid();
    Str::from(&*uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// `java.util.Random`, which AWS draws from when it is given a seed.
pub(crate) struct SeededRandom(i64);

impl SeededRandom {
    const MULTIPLIER: i64 = 0x5_DEEC_E66D;

    pub(crate) fn new(seed: i64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    /// The next `count` bits.
    pub(crate) fn bits(&mut self, count: u32) -> i64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        self.0 >> (48 - count)
    }

    /// `nextDouble()`
    pub(crate) fn double(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1_i64 << 53) as f64
    }
}
