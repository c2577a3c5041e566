//! Turns applies into joins where that computes nothing twice.

use super::lift::{lift_conditions, lift_groups};
use super::vocabulary::*;
use crate::cost::is_better_repeated;

rule_macros::include_rules!("decorrelate.rules");
