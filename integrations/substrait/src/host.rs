//! What the planner carries without understanding it, kept for the way back.

use indexmap::IndexSet;
use rules::ColumnId;
use rules::scalar::{Conjuncts, DataType, Expr, ExprKind, Function, Volatility};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::functions::Functions;
use crate::message::Message;
use crate::types::{Class, Type, Types};

/// A column's id, and its type at one place in the plan.
pub(crate) type Column = (ColumnId, Type);

/// The pieces of one Substrait plan that opaque types, functions and operators stand for.
pub(crate) struct Host {
    pub(crate) functions: Functions,
    pub(crate) types: Types,
    pub(crate) templates: IndexSet<Template>,
    pub(crate) leaves: Vec<Leaf>,
    /// The exact type of each column that came from the plan.
    pub(crate) classes: FxHashMap<ColumnId, Class>,
    /// Whether the plan's groupings hold their keys, as old ones do, and whether they refer to them.
    pub(crate) has_inline_keys: bool,
    pub(crate) has_key_references: bool,
    /// Whether the plan compares integers of two widths without a cast, so that the host can.
    pub(crate) mixes_integers: bool,
}

impl Host {
    pub(crate) fn of(plan: &Message) -> Result<Self> {
        let mut extensions = plan.messages("extensions");
        Ok(Self {
            functions: Functions::of(plan)?,
            types: Types::new(extensions.any(|one| one.has("extension_type_variation"))),
            templates: IndexSet::new(),
            leaves: Vec::new(),
            classes: FxHashMap::default(),
            has_inline_keys: false,
            has_key_references: false,
            mixes_integers: false,
        })
    }
}

/// A whole expression or measure as a function of the fields that it reads. Keeping it whole also
/// keeps which of its parts are evaluated lazily, and which must be literals.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    /// Each reference has a parameter of its own, so that rules see how often a column is read.
    pub(crate) body: Message,
    pub(crate) parameters: Vec<Type>,
    /// For one that is not safe, the number of its relation. Inputs have lower numbers.
    pub(crate) pinned_to: Option<usize>,
}

const STAY: &str = "substrait.stay";

/// A condition that always holds and is never exported. As it is volatile, its join is not reordered.
pub(crate) fn stay_mark() -> Expr {
    let function = Function::opaque(STAY, u64::MAX, Volatility::Volatile).never_failing();
    Expr::new(ExprKind::Call(function), [], DataType::Boolean)
}

pub(crate) fn is_stay_mark(condition: &Expr) -> bool {
    matches!(condition.kind(), ExprKind::Call(function) if function.name() == STAY)
}

/// A read, or a relation that is kept as it is.
pub(crate) struct Leaf {
    pub(crate) rel: Message,
    /// The number of its relation. One to its right has a higher one.
    pub(crate) number: usize,
    /// For a read that can be narrowed, all columns of its table.
    pub(crate) columns: Vec<Column>,
    /// The positions of those that it outputs as written.
    pub(crate) written: Vec<usize>,
    /// The conditions that a read applies itself, and that a filter repeats for the estimates.
    pub(crate) enforced: Conjuncts,
    /// Whether its estimate is more than a guess.
    pub(crate) is_sized: bool,
}

/// The source of a table: its index among the leaves.
pub(crate) struct LeafIndex(pub(crate) usize);
