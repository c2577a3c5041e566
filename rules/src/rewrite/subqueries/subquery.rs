//! Turns the mark and single joins of subqueries into simpler joins.

use super::vocabulary::*;
use crate::scalar::{AggregateCall, CompareOp, IsTest, WindowCall};

rule_macros::include_rules!("subquery.rules");
