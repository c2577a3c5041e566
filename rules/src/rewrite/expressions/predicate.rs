//! Simplifies expressions of which it only matters whether they are TRUE.

use super::vocabulary::*;
use crate::scalar::{CompareOp, Expr, IsTest, Value};

rule_macros::include_rules!("predicate.rules");
