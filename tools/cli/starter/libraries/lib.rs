//! Ruleplan as one shared library, so that a debug build does not link it again after each edit.

use ruleplan as _;
use ruleplan_testkit as _;
