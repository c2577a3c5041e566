//! `UUID`.

use std::fmt;

use crate::scalar::{CustomValue, DataType, EvalError};

/// A value of the type `UUID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub u128);

impl CustomValue for Uuid {
    const NAME: &str = "UUID";
    const IS_IDENTITY: bool = true;

    /// Braces may stand around the 32 digits, and a hyphen after any four.
    fn parse(text: &str) -> Result<Self, EvalError> {
        let braced = text
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        let groups = braced.unwrap_or(text).split('-');
        let is_group = |group: &str| !group.is_empty() && group.len().is_multiple_of(4);
        let digits = groups.clone().flat_map(str::chars);
        let is_shaped = groups.clone().all(is_group) && digits.clone().count() == 32;
        let bits = digits.map(|digit| digit.to_digit(16));
        let bits = { bits }.try_fold(0, |bits, digit| Some(bits << 4 | u128::from(digit?)));
        let bits = bits.filter(|_| is_shaped).map(Self);
        bits.ok_or_else(|| EvalError::syntax(text, DataType::of::<Self>()))
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.0 as f64)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{:032x}", self.0);
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]);
        f.write_str(&groups.join("-"))
    }
}
