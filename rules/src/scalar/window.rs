//! Window functions, their frames and their calls.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use super::{AggregateCall, AggregateFunction, DataType, Expr, Value};
use crate::List;

/// A function of a row and the others of its partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WindowFunction {
    /// `row_number()`
    RowNumber,
    /// `rank()`
    Rank,
    /// `dense_rank()`
    DenseRank,
    /// `percent_rank()`
    PercentRank,
    /// `cume_dist()`
    CumeDist,
    /// `ntile(buckets)`
    Ntile,
    /// `lag(value [, offset [, default]])`
    Lag,
    /// `lead(value [, offset [, default]])`
    Lead,
    /// `first_value(value)`, in the frame.
    FirstValue,
    /// `last_value(value)`, in the frame.
    LastValue,
    /// `nth_value(value, n)`, in the frame.
    NthValue,
    /// An aggregate over the frame.
    Aggregate(AggregateFunction),
}

impl WindowFunction {
    /// The name in SQL.
    pub fn name(&self) -> &str {
        match self {
            Self::RowNumber => "row_number",
            Self::Rank => "rank",
            Self::DenseRank => "dense_rank",
            Self::PercentRank => "percent_rank",
            Self::CumeDist => "cume_dist",
            Self::Ntile => "ntile",
            Self::Lag => "lag",
            Self::Lead => "lead",
            Self::FirstValue => "first_value",
            Self::LastValue => "last_value",
            Self::NthValue => "nth_value",
            Self::Aggregate(function) => function.name(),
        }
    }

    /// Whether the result depends on the frame.
    pub fn uses_frame(&self) -> bool {
        matches!(
            self,
            Self::FirstValue | Self::LastValue | Self::NthValue | Self::Aggregate(_)
        )
    }
}

/// What the offsets of a frame count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameUnits {
    /// Rows.
    Rows,
    /// The distance in the one sort key.
    Range,
    /// Groups of rows with equal sort keys.
    Groups,
}

/// One end of a frame. An offset is an integer for `ROWS` and `GROUPS`; for `RANGE` it is of the
/// sort key's type, or an interval if that is a time.
#[derive(Clone, Debug)]
pub enum FrameBound {
    /// The partition's first row.
    UnboundedPreceding,
    /// So far before the current row.
    Preceding(Value),
    /// The current row, and unless the units are rows, those that tie with it.
    CurrentRow,
    /// So far after the current row.
    Following(Value),
    /// The partition's last row.
    UnboundedFollowing,
}

/// Offsets must be identical: `1 month` reaches other rows than `30 days` does.
impl PartialEq for FrameBound {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Preceding(a), Self::Preceding(b)) | (Self::Following(a), Self::Following(b)) => {
                a.is_identical(b)
            }
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Eq for FrameBound {}

impl Hash for FrameBound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        if let Self::Preceding(offset) | Self::Following(offset) = self {
            offset.hash(state);
        }
    }
}

/// The rows between a frame's ends that it leaves out. Peers are rows that tie in the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FrameExclusion {
    /// None.
    #[default]
    NoOthers,
    /// The current row.
    CurrentRow,
    /// The current row and its peers.
    Group,
    /// The current row's peers, but not the row itself.
    Ties,
}

/// As it is written after `EXCLUDE`.
impl fmt::Display for FrameExclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoOthers => "NO OTHERS",
            Self::CurrentRow => "CURRENT ROW",
            Self::Group => "GROUP",
            Self::Ties => "TIES",
        })
    }
}

/// The rows of its partition that a window function sees, for each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// What the offsets count.
    pub units: FrameUnits,
    /// The first row.
    pub start: FrameBound,
    /// The last row.
    pub end: FrameBound,
    /// What is left out. An engine that cannot leave rows out must refuse all but `NoOthers`.
    pub exclusion: FrameExclusion,
    /// For the start and the end, an offset that only the run knows, such as a parameter. It stands for
    /// the bound's own, which then shows only its type.
    pub computed: [Option<Expr>; 2],
}

impl Frame {
    /// `units BETWEEN start AND end`.
    pub fn new(units: FrameUnits, start: FrameBound, end: FrameBound) -> Self {
        Self {
            units,
            start,
            end,
            exclusion: FrameExclusion::NoOthers,
            computed: [None, None],
        }
    }

    /// Sets what is left out.
    pub fn excluding(self, exclusion: FrameExclusion) -> Self {
        Self { exclusion, ..self }
    }

    /// The frame with the `value` of each [computed](Self::computed) offset in its bound. It is still to be
    /// [checked](super::check::frame).
    pub fn resolved<E>(&self, mut value: impl FnMut(&Expr) -> Result<Value, E>) -> Result<Self, E> {
        let mut frame = self.clone();
        for (bound, computed) in [&mut frame.start, &mut frame.end]
            .into_iter()
            .zip(&mut frame.computed)
        {
            if let (FrameBound::Preceding(by) | FrameBound::Following(by), Some(expr)) =
                (bound, computed.take())
            {
                *by = value(&expr)?;
            }
        }
        Ok(frame)
    }
}

/// SQL's default: `RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW`.
impl Default for Frame {
    fn default() -> Self {
        Self::new(
            FrameUnits::Range,
            FrameBound::UnboundedPreceding,
            FrameBound::CurrentRow,
        )
    }
}

/// A window function's call. Its operator has the partition and the order.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowCall {
    /// The function.
    pub function: WindowFunction,
    /// Its arguments.
    pub args: List<Expr>,
    /// For an aggregate, whether equal arguments count once.
    pub distinct: bool,
    /// For an aggregate, which rows count; all, if `None`.
    pub filter: Option<Expr>,
    /// The rows that the function sees.
    pub frame: Frame,
    /// The type of the result.
    pub data_type: DataType,
}

impl WindowCall {
    /// A call with the default frame, unchecked.
    pub fn new(
        function: WindowFunction,
        args: impl IntoIterator<Item = Expr>,
        data_type: DataType,
    ) -> Self {
        let (args, frame) = (args.into_iter().collect(), Frame::default());
        Self {
            function,
            args,
            distinct: false,
            filter: None,
            frame,
            data_type,
        }
    }

    /// Sets the frame.
    pub fn with_frame(self, frame: Frame) -> Self {
        Self { frame, ..self }
    }

    /// What is computed over each frame, if the function is an aggregate.
    pub fn as_aggregate(&self) -> Option<AggregateCall> {
        let WindowFunction::Aggregate(function) = self.function.clone() else {
            return None;
        };
        let Self {
            args,
            distinct,
            filter,
            data_type,
            ..
        } = self.clone();
        Some(AggregateCall {
            function,
            args,
            distinct,
            filter,
            data_type,
        })
    }

    /// The arguments, the filter, and the frame's computed offsets.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let offsets = self.frame.computed.iter().flatten();
        self.args.iter().chain(&self.filter).chain(offsets)
    }

    /// Replaces each of its [expressions](Self::exprs).
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        let args = self.args.iter().map(&mut map).collect();
        let mut frame = self.frame.clone();
        for offset in frame.computed.iter_mut().flatten() {
            *offset = map(offset);
        }
        Self {
            args,
            frame,
            filter: self.filter.as_ref().map(map),
            ..self.clone()
        }
    }

    /// Whether two evaluations over the same rows can differ.
    pub fn is_volatile(&self) -> bool {
        self.exprs().any(Expr::is_volatile)
            || self.as_aggregate().is_some_and(|call| call.is_volatile())
    }
}

/// The aggregate over the default frame.
impl From<AggregateCall> for WindowCall {
    fn from(call: AggregateCall) -> Self {
        let AggregateCall {
            function,
            args,
            distinct,
            filter,
            data_type,
        } = call;
        let function = WindowFunction::Aggregate(function);
        Self {
            function,
            args,
            distinct,
            filter,
            frame: Frame::default(),
            data_type,
        }
    }
}
