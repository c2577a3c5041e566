//! Turns the mark and single joins of subqueries into simpler joins.

use super::vocabulary::*;
use crate::scalar::{AggregateCall, CompareOp, DataType, IsTest, WindowCall};

rule_macros::include_rules!("subquery.rules");
