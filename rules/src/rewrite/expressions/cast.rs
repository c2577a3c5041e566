//! Casts that change nothing, or that hide a column.

use super::vocabulary::*;
use crate::scalar::DataType;

rule_macros::include_rules!("cast.rules");
