//! Three-valued logic.

use super::vocabulary::*;
use crate::scalar::{Expr, IsTest, Value};

rule_macros::include_rules!("logic.rules");
