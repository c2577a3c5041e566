//! Finds functions by name.

mod overloads;
mod type_names;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{
    AggregateFunction, CustomAggregate, DataType, Function, TableFunction, WindowFunction,
    builtins, ordered_aggregate, types,
};

#[derive(Clone, Debug)]
enum Entry {
    Scalar(Function),
    Aggregate(AggregateFunction),
    Window(WindowFunction),
    Table(TableFunction),
}

/// The functions, operators and custom types that queries can use, by name in any letter case. The
/// default has the built-in ones. A function replaces any other of its name, unless it is added as
/// an [overload](Self::add_overload).
///
/// ```
/// use rules::scalar::{DataType, Function, Functions, Signature, Volatility};
///
/// let mut functions = Functions::default();
/// let dice = Function::new("dice", [Signature::new([], DataType::Integer)], |_| Ok(4.into()));
/// functions.add_scalar(dice.with_volatility(Volatility::Volatile));
/// assert!(functions.scalar("DICE").is_some() && functions.aggregate("sum").is_some());
/// ```
#[derive(Clone, Debug)]
pub struct Functions {
    entries: BTreeMap<String, Entry>,
    /// The scalar functions that share their name with an entry.
    overloads: BTreeMap<String, Vec<Function>>,
    types: BTreeMap<String, DataType>,
}

impl Default for Functions {
    fn default() -> Self {
        Self::builtin().clone()
    }
}

impl Functions {
    /// The built-in functions.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Functions> = LazyLock::new(Functions::collect_builtin);
        &BUILTIN
    }

    /// Adds a scalar function.
    pub fn add_scalar(&mut self, function: Function) {
        self.overloads.remove(&function.name().to_lowercase());
        self.entries
            .insert(function.name().to_lowercase(), Entry::Scalar(function));
    }

    /// Adds an aggregate function, which can be used over windows too.
    pub fn add_aggregate(&mut self, function: CustomAggregate) {
        let function = AggregateFunction::Custom(function);
        self.entries
            .insert(function.name().to_lowercase(), Entry::Aggregate(function));
    }

    /// The first scalar function of this name. [`call`](Self::call) also sees its overloads.
    pub fn scalar(&self, name: &str) -> Option<&Function> {
        if let Entry::Scalar(function) = self.entry(name)? {
            Some(function)
        } else {
            None
        }
    }

    /// The aggregate function of this name.
    pub fn aggregate(&self, name: &str) -> Option<AggregateFunction> {
        match self.entry(name) {
            Some(Entry::Aggregate(function)) => Some(function.clone()),
            Some(_) => None,
            None => ordered_aggregate::named(name, |inner| self.aggregate(inner)),
        }
    }

    /// The window or aggregate function of this name.
    pub fn window(&self, name: &str) -> Option<WindowFunction> {
        match self.entry(name)? {
            Entry::Scalar(_) | Entry::Table(_) => None,
            Entry::Aggregate(function) => Some(WindowFunction::Aggregate(function.clone())),
            Entry::Window(function) => Some(function.clone()),
        }
    }

    /// Adds a function that gives rows.
    pub fn add_table(&mut self, function: TableFunction) {
        self.entries
            .insert(function.name().to_lowercase(), Entry::Table(function));
    }

    /// The table function of this name.
    pub fn table(&self, name: &str) -> Option<&TableFunction> {
        match self.entry(name)? {
            Entry::Table(function) => Some(function),
            _ => None,
        }
    }

    /// All names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries
            .get(name)
            .or_else(|| self.entries.get(&name.to_lowercase()))
    }

    fn collect_builtin() -> Self {
        use {AggregateFunction as A, WindowFunction as W};
        let mut entries = BTreeMap::new();
        for function in builtins::all() {
            entries.insert(function.name().to_owned(), Entry::Scalar(function));
        }
        let basic = [A::Count, A::Sum, A::Avg, A::Min, A::Max, A::AnyValue];
        let logical = [A::BoolAnd, A::BoolOr, A::BitAnd, A::BitOr, A::BitXor];
        let spreads = [A::VarPop, A::VarSamp, A::StddevPop, A::StddevSamp];
        let others = builtins::aggregates().map(A::Custom);
        for function in basic
            .into_iter()
            .chain(logical)
            .chain(spreads)
            .chain(others)
        {
            entries.insert(function.name().to_owned(), Entry::Aggregate(function));
        }
        let ranks = [
            W::RowNumber,
            W::Rank,
            W::DenseRank,
            W::PercentRank,
            W::CumeDist,
            W::Ntile,
        ];
        let offsets = [W::Lag, W::Lead, W::FirstValue, W::LastValue, W::NthValue];
        for function in ranks.into_iter().chain(offsets) {
            entries.insert(function.name().to_owned(), Entry::Window(function));
        }
        let series = super::series::generate_series();
        entries.insert(series.name().to_owned(), Entry::Table(series));
        for (alias, name) in ALIASES {
            entries.insert((*alias).to_owned(), entries[*name].clone());
        }
        let mut functions = Self {
            entries,
            overloads: BTreeMap::new(),
            types: BTreeMap::new(),
        };
        types::register(&mut functions);
        functions
    }
}

const ALIASES: &[(&str, &str)] = &[
    ("btrim", "trim"),
    ("ceiling", "ceil"),
    ("char_length", "length"),
    ("character_length", "length"),
    ("current_timestamp", "now"),
    ("every", "bool_and"),
    ("localtimestamp", "now"),
    ("log10", "log"),
    ("pow", "power"),
    ("stddev", "stddev_samp"),
    ("substr", "substring"),
    ("variance", "var_samp"),
];
