//! Conditions that compare one expression with literals.

use super::vocabulary::*;

rule_macros::include_rules!("range.rules");
