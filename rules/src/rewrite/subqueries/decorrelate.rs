//! Turns applies into joins where that computes nothing twice.

use super::lift::{lift_conditions, lift_groups};
use super::vocabulary::*;

rule_macros::include_rules!("decorrelate.rules");
