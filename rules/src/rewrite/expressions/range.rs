//! Conditions that compare one expression with literals.

use super::vocabulary::*;
use crate::scalar::CompareOp;

rule_macros::include_rules!("range.rules");
