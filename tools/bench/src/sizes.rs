//! Lists of sizes on the command line.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// Sizes as in `5`, `3-8` or `3-8,12`, none below 2.
#[derive(Clone, Debug)]
pub struct Sizes<const MAX: usize>(Vec<RangeInclusive<usize>>);

impl<const MAX: usize> Sizes<MAX> {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }
}

impl<const MAX: usize> FromStr for Sizes<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (2 <= first && first <= last && last <= MAX).then_some(first..=last)
        };
        let spans = text.split(',').map(span).collect::<Option<_>>();
        spans
            .map(Self)
            .ok_or_else(|| format!("expected sizes from 2 to {MAX}, as in 5, 3-8 or 3-8,12"))
    }
}
