//! Comparisons, IN lists and LIKE.

use std::cmp::Ordering;

use super::vocabulary::*;
use crate::scalar::{CompareOp, DataType, Expr, IsTest, Value};

rule_macros::include_rules!("comparison.rules");
