//! The hash that samples are drawn by. Stored samples depend on it, so it must never change.

use std::hash::Hasher;

use chrono::Datelike;

use crate::scalar::Value;

/// A hash that equal values share, on every machine and in every release.
pub fn stable_hash(value: &Value) -> u64 {
    let of_text = |text: &str| Fnv::of(|state| state.write(text.as_bytes()));
    mixed(match value {
        Value::Null => 0x6e75_6c6c_6e75_6c6c,
        Value::Boolean(value) => u64::from(*value),
        Value::Int(value) => *value as u64,
        Value::Decimal(value) if value.is_zero() => 0,
        Value::Decimal(value) => {
            let value = value.normalize();
            let digits = value.mantissa();
            digits as u64 ^ mixed((digits >> 64) as u64 ^ u64::from(value.scale()) << 40)
        }
        Value::Double(value) if value.is_nan() => u64::MAX,
        Value::Double(value) => (value + 0.0).to_bits(),
        Value::Text(text) => of_text(text),
        Value::Date(date) => date.num_days_from_ce() as u64,
        Value::Timestamp(at) => at.and_utc().timestamp_micros() as u64,
        Value::Interval(span) => span.total_micros() as u64,
        Value::Array(elements) => elements
            .iter()
            .fold(0, |hash, element| mixed(hash) ^ stable_hash(element)),
        Value::Custom(custom) if custom.is_identity() => of_text(&custom.to_string()),
        // Its text would part equal values, so this is only as stable as the type's own hash.
        Value::Custom(custom) => Fnv::of(|state| custom.feed(state)),
    })
}

/// FNV-1a.
struct Fnv(u64);

impl Fnv {
    fn of(feed: impl FnOnce(&mut Self)) -> u64 {
        let mut state = Self(0xcbf2_9ce4_8422_2325);
        feed(&mut state);
        state.finish()
    }
}

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
        self.0 = bytes.iter().fold(self.0, step);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The output function of SplitMix64.
pub(crate) fn mixed(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A hash as a number from 0 up to, but without, 1.
pub(super) fn fraction(hash: u64) -> f32 {
    (hash >> 11) as f32 / (1_u64 << 53) as f32 * (1.0 - f32::EPSILON)
}
