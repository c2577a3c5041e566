//! Scalar expressions.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::eval::count_sorted_items;
use super::{CompareOp, DataType, ExprKind, IsTest, Value, Volatility};
use crate::{ColumnId, ColumnSet};

type Inputs = SmallVec<[Expr; 2]>;

/// An immutable scalar expression: a kind, inputs and a type.
///
/// Cloning, hashing and every question about the whole tree take constant time. The constructors
/// that return a `Result` check types and add implicit casts; the others trust their caller.
///
/// ```
/// use rules::scalar::{CompareOp, DataType, Expr};
///
/// let columns = rules::Columns::default();
/// let age = columns.fresh("age", DataType::Integer);
/// let adult = Expr::compare(CompareOp::GtEq, columns.expr(age), Expr::literal(18));
/// assert!(adult.columns().contains(age));
/// assert_eq!(adult.display(&columns).to_string(), "age >= 18");
/// ```
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    hash: u64,
    kind: ExprKind,
    inputs: Inputs,
    data_type: DataType,
    columns: ColumnSet,
    size: u32,
    depth: u32,
    sorted_items: u32,
    volatility: Volatility,
    may_fail: bool,
}

impl Expr {
    /// The deepest expression that checked constructors build. Code may recurse this deep, and a
    /// rule that substitutes expressions into each other must stay below it.
    pub const MAX_DEPTH: usize = 500;

    /// An expression from its parts, unchecked. An AND or OR is flattened as by [`Expr::and`].
    pub fn new(
        kind: ExprKind,
        inputs: impl IntoIterator<Item = Self>,
        data_type: DataType,
    ) -> Self {
        match kind {
            ExprKind::And | ExprKind::Or => Self::connective(kind, inputs),
            _ => Self::node(kind, inputs.into_iter().collect(), data_type),
        }
    }

    /// Reads a column. [`Columns::expr`](crate::Columns::expr) gives the same, and knows the type.
    pub fn column(id: ColumnId, data_type: DataType) -> Self {
        Self::node(ExprKind::Column(id), Inputs::new(), data_type)
    }

    /// A constant of [its natural type](Value::data_type).
    pub fn literal(value: impl Into<Value>) -> Self {
        let value = value.into();
        let data_type = value.data_type();
        Self::typed_literal(value, data_type)
    }

    /// A constant of the given type, to which the value must belong.
    pub fn typed_literal(value: Value, data_type: DataType) -> Self {
        Self::node(ExprKind::Literal(value), Inputs::new(), data_type)
    }

    /// The NULL of a type.
    pub fn null(data_type: DataType) -> Self {
        Self::typed_literal(Value::Null, data_type)
    }

    /// `TRUE` or `FALSE`.
    pub fn boolean(value: bool) -> Self {
        static BOTH: LazyLock<[Expr; 2]> = LazyLock::new(|| [false, true].map(Expr::literal));
        BOTH[usize::from(value)].clone()
    }

    /// The flat AND of the inputs: `TRUE` for none, and the input itself for one.
    pub fn and(inputs: impl IntoIterator<Item = Self>) -> Self {
        Self::connective(ExprKind::And, inputs)
    }

    /// The flat OR of the inputs: `FALSE` for none, and the input itself for one.
    pub fn or(inputs: impl IntoIterator<Item = Self>) -> Self {
        Self::connective(ExprKind::Or, inputs)
    }

    /// `NOT self`.
    pub fn negated(self) -> Self {
        Self::new(ExprKind::Not, [self], DataType::Boolean)
    }

    /// `left op right`, unchecked.
    pub fn compare(op: CompareOp, left: Self, right: Self) -> Self {
        Self::new(ExprKind::Compare(op), [left, right], DataType::Boolean)
    }

    /// `left = right`, unchecked.
    pub fn equal(left: Self, right: Self) -> Self {
        Self::compare(CompareOp::Eq, left, right)
    }

    /// `left IS NOT DISTINCT FROM right`, unchecked.
    pub fn not_distinct(left: Self, right: Self) -> Self {
        Self::new(
            ExprKind::IsNotDistinctFrom,
            [left, right],
            DataType::Boolean,
        )
    }

    /// `self IS ...`, unchecked.
    pub fn is(self, test: IsTest) -> Self {
        Self::new(ExprKind::Is(test), [self], DataType::Boolean)
    }

    /// `CAST(self AS data_type)`, unchecked; `self` if it has that type.
    pub fn cast(self, data_type: DataType) -> Self {
        if self.data_type() == data_type {
            self
        } else {
            Self::new(ExprKind::Cast, [self], data_type)
        }
    }

    /// What the expression computes.
    #[inline]
    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    /// What it computes it from.
    #[inline]
    pub fn inputs(&self) -> &[Self] {
        &self.0.inputs
    }

    /// The type of its value.
    #[inline]
    pub fn data_type(&self) -> DataType {
        self.0.data_type
    }

    /// The columns that it reads.
    #[inline]
    pub fn columns(&self) -> &ColumnSet {
        &self.0.columns
    }

    /// The number of nodes, counting a shared one each time that it occurs.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// The number of nodes on the longest path to a leaf.
    pub fn depth(&self) -> usize {
        self.0.depth as usize
    }

    /// The greatest volatility of the functions that it calls.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// Whether two evaluations on one row can differ.
    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.0.volatility == Volatility::Volatile
    }

    /// Whether evaluating it can raise an error, such as an overflow.
    pub fn may_fail(&self) -> bool {
        self.0.may_fail
    }

    /// Whether it reads no column and has the same value in every query.
    pub fn is_constant(&self) -> bool {
        self.0.columns.is_empty() && self.0.volatility == Volatility::Immutable
    }

    /// The column, if the expression is a bare column.
    #[inline]
    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(id) = self.kind() {
            Some(*id)
        } else {
            None
        }
    }

    /// The value, if the expression is a literal.
    #[inline]
    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = self.kind() {
            Some(value)
        } else {
            None
        }
    }

    /// The value, if the expression is `TRUE` or `FALSE`.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        self.as_literal()?.as_bool()
    }

    /// The parts of a comparison.
    #[inline]
    pub fn as_comparison(&self) -> Option<(CompareOp, &Self, &Self)> {
        match (self.kind(), self.inputs()) {
            (ExprKind::Compare(op), [left, right]) => Some((*op, left, right)),
            _ => None,
        }
    }

    /// The inputs of an AND, or else the expression alone.
    pub fn conjuncts(&self) -> &[Self] {
        if matches!(self.kind(), ExprKind::And) {
            self.inputs()
        } else {
            std::slice::from_ref(self)
        }
    }

    /// The inputs of an OR, or else the expression alone.
    pub fn disjuncts(&self) -> &[Self] {
        if matches!(self.kind(), ExprKind::Or) {
            self.inputs()
        } else {
            std::slice::from_ref(self)
        }
    }

    /// Whether both are clones of one expression, which is quicker to tell than equality.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The same kind and type over other inputs.
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Self>) -> Self {
        Self::new(self.kind().clone(), inputs, self.data_type())
    }

    /// Replaces each input. If none changes, the result [is the same](Self::is_same) expression.
    pub fn map_inputs(&self, map: impl FnMut(&Self) -> Self) -> Self {
        let inputs: Inputs = self.inputs().iter().map(map).collect();
        let unchanged = inputs
            .iter()
            .zip(self.inputs())
            .all(|(new, old)| new.is_same(old));
        if unchanged {
            self.clone()
        } else {
            self.with_inputs(inputs)
        }
    }

    /// Replaces the columns for which `replacement` has an expression.
    pub fn substitute(&self, replacement: &mut impl FnMut(ColumnId) -> Option<Self>) -> Self {
        match self.kind() {
            ExprKind::Column(id) => replacement(*id).unwrap_or_else(|| self.clone()),
            _ if self.columns().is_empty() => self.clone(),
            _ => self.map_inputs(|input| input.substitute(replacement)),
        }
    }

    /// A hash of the structure, which is the same in every run but may change with a release.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        self.0.hash
    }

    /// How many items at the start of an IN list are literals in ascending order.
    pub(super) fn sorted_items(&self) -> usize {
        self.0.sorted_items as usize
    }

    fn connective(kind: ExprKind, inputs: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Inputs::new();
        for input in inputs {
            if *input.kind() == kind {
                flat.extend(input.inputs().iter().cloned());
            } else {
                flat.push(input);
            }
        }
        match flat.len() {
            0 => Self::boolean(kind == ExprKind::And),
            1 => flat.remove(0),
            _ => Self::node(kind, flat, DataType::Boolean),
        }
    }

    fn node(kind: ExprKind, inputs: Inputs, data_type: DataType) -> Self {
        let tree = (&kind, &inputs, data_type);
        let mut node = Node {
            hash: FxBuildHasher.hash_one(tree),
            columns: ColumnSet::new(),
            size: 1,
            depth: 1,
            sorted_items: 0,
            volatility: Volatility::Immutable,
            may_fail: can_fail(&kind, &inputs, data_type),
            kind,
            inputs,
            data_type,
        };
        match &node.kind {
            ExprKind::Column(id) => node.columns = ColumnSet::single(*id),
            ExprKind::InList => node.sorted_items = count_sorted_items(&node.inputs),
            ExprKind::Call(function) => node.volatility = function.volatility(),
            _ => {}
        }
        for Self(input) in &node.inputs {
            node.columns.union_with(&input.columns);
            node.size = node.size.saturating_add(input.size);
            node.depth = node.depth.max(input.depth + 1);
            node.volatility = node.volatility.max(input.volatility);
            node.may_fail |= input.may_fail;
        }
        Self(Arc::new(node))
    }
}

/// Whether the node itself can fail, given inputs that do not.
fn can_fail(kind: &ExprKind, inputs: &[Expr], data_type: DataType) -> bool {
    match (kind, inputs) {
        (ExprKind::Arithmetic(_), _) => true,
        (ExprKind::Negate, _) => data_type.is_integer() || data_type == DataType::Interval,
        (ExprKind::Cast, [input]) => {
            !data_type.is_text() && input.data_type().common(data_type) != Some(data_type)
        }
        // A pattern is wrong if it ends in its escape character.
        (ExprKind::Like { .. }, [_, pattern]) => {
            let text = pattern.as_literal().and_then(Value::as_text);
            text.is_none_or(|text| text.ends_with('\\'))
        }
        (ExprKind::Call(function), _) => function.may_fail(),
        _ => false,
    }
}

impl PartialEq for Expr {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other) || (self.0.hash == other.0.hash && same_structure(&self.0, &other.0))
    }
}

#[inline(never)]
fn same_structure(a: &Node, b: &Node) -> bool {
    a.data_type == b.data_type
        && match (&a.kind, &b.kind) {
            (ExprKind::Literal(a), ExprKind::Literal(b)) => a.is_identical(b),
            _ => a.kind == b.kind && a.inputs == b.inputs,
        }
}

impl Eq for Expr {}

impl Hash for Expr {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
