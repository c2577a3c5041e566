//! The stored forms of types, values, expressions and calls.

use serde_json::{Value as Json, json};

use super::fields::{
    Result, entry, items, read_each, storable_as_parts, storable_by_name, unexpected, write_each,
};
use super::{KeepError, Reader, Storable, Stored, Writer};
use crate::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, CompareOp, Conjuncts, DataType, Expr, ExprKind,
    Frame, FrameBound, FrameExclusion, FrameUnits, Function, IsTest, TableCall, Value, Volatility,
    WindowCall, WindowFunction, check,
};

fn missing(what: &str, name: &str) -> KeepError {
    KeepError::Outdated(format!("there is no {what} {name}"))
}

storable_by_name! {
    CompareOp: Eq | NotEq | Lt | LtEq | Gt | GtEq;
    IsTest: Null | NotNull | True | NotTrue | False | NotFalse;
    ArithmeticOp: Add | Subtract | Multiply | Divide | Remainder;
    FrameExclusion: NoOthers | CurrentRow | Group | Ties;
    FrameUnits: Rows | Range | Groups;
    Volatility: Immutable | Stable | Volatile;
}

storable_as_parts! {
    Frame { units, start, end, exclusion, computed } => Self {
        units, start, end, exclusion, computed,
    };
    AggregateCall { function, args, distinct, filter, data_type } => Self {
        function, args, distinct, filter, data_type,
    };
    WindowCall { function, args, distinct, filter, frame, data_type } => Self {
        function, args, distinct, filter, frame, data_type,
    };
}

/// Its name in SQL.
impl Storable for DataType {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored(self.to_string().into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let name = String::read(stored, reader)?;
        let data_type = reader.catalog.functions().data_type(&name);
        data_type.ok_or_else(|| missing("type", &name))
    }
}

/// Its type and its text, which keeps every digit. An array does not know its type.
impl Storable for Value {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        match self {
            Self::Null => Ok(Stored(Json::Null)),
            _ if let Some(elements) = self.as_array() => {
                Ok(Stored(json!({ "array": write_each(elements, writer)? })))
            }
            _ => (self.data_type(), self.to_string()).write(writer),
        }
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        if stored.0.is_null() {
            return Ok(Self::Null);
        } else if stored.0.get("array").is_some() {
            return Vec::read(&stored.get("array"), reader).map(Self::array);
        }
        let (data_type, text): (_, String) = Storable::read(stored, reader)?;
        Self::parse(&text, data_type).map_err(|cause| KeepError::Damaged(cause.to_string()))
    }
}

/// Its name, and for an opaque one its handle and volatility.
fn write_function(function: &Function, writer: &mut Writer) -> Result<Stored> {
    let opaque = function
        .handle()
        .map(|handle| (handle, function.volatility()));
    (function.name().to_owned(), opaque).write(writer)
}

fn read_function(stored: &Stored, args: &[Expr], reader: &Reader<'_>) -> Result<Function> {
    let (name, opaque): (String, Option<_>) = Storable::read(stored, reader)?;
    if let Some((handle, volatility)) = opaque {
        return Ok(Function::opaque(&name, handle, volatility));
    }
    let types: Vec<_> = args.iter().map(Expr::data_type).collect();
    let function = reader.catalog.functions().scalar_for(&name, &types);
    function.ok_or_else(|| missing("function", &name))
}

impl Storable for AggregateFunction {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored(self.name().into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let name = String::read(stored, reader)?;
        let function = reader.catalog.functions().aggregate(&name);
        function.ok_or_else(|| missing("aggregate", &name))
    }
}

impl Storable for WindowFunction {
    fn write(&self, _: &mut Writer) -> Result<Stored> {
        Ok(Stored(self.name().into()))
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let name = String::read(stored, reader)?;
        match reader.catalog.functions().window(&name) {
            Some(function) => Ok(function),
            None => AggregateFunction::read(stored, reader).map(Self::Aggregate),
        }
    }
}

impl Storable for TableCall {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        (self.function().name().to_owned(), self.args().to_vec()).write(writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        let (name, args): (String, _) = Storable::read(stored, reader)?;
        let function = reader.catalog.functions().table(&name);
        let call = function.and_then(|function| check::table_call(function, args).ok());
        call.ok_or_else(|| missing("table function", &name))
    }
}

/// Which side of the current row it is on, and how far unless it is unbounded.
impl Storable for FrameBound {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        let (side, offset) = match self {
            Self::UnboundedPreceding => (-1_i64, None),
            Self::Preceding(offset) => (-1, Some(offset.clone())),
            Self::CurrentRow => (0, None),
            Self::Following(offset) => (1, Some(offset.clone())),
            Self::UnboundedFollowing => (1, None),
        };
        (side, offset).write(writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        Ok(match Storable::read(stored, reader)? {
            (-1_i64, None) => Self::UnboundedPreceding,
            (-1, Some(offset)) => Self::Preceding(offset),
            (0, None) => Self::CurrentRow,
            (1, Some(offset)) => Self::Following(offset),
            (1, None) => Self::UnboundedFollowing,
            _ => return Err(unexpected("the bound of a frame", stored)),
        })
    }
}

impl Storable for Conjuncts {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        write_each(self.iter(), writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        read_each::<Expr, _>(stored, reader)
    }
}

/// Its position in the plan's list of expressions. A flat list keeps deep ones within the nesting
/// that formats allow, and shared ones shared.
impl Storable for Expr {
    fn write(&self, writer: &mut Writer) -> Result<Stored> {
        if let Some(&position) = writer.expression_positions.get(self) {
            return position.write(writer);
        }
        let inputs = stacker::maybe_grow(64 << 10, 1 << 20, || write_each(self.inputs(), writer))?;
        let (kind, detail) = match (self.as_parameter(), self.kind()) {
            (Some(position), _) => ("Parameter", position.write(writer)?),
            (_, ExprKind::Column(id)) => ("Column", id.write(writer)?),
            (_, ExprKind::Literal(value)) => ("Literal", value.write(writer)?),
            (_, ExprKind::Compare(op)) => ("Compare", op.write(writer)?),
            (_, ExprKind::Is(test)) => ("Is", test.write(writer)?),
            (_, ExprKind::Arithmetic(op)) => ("Arithmetic", op.write(writer)?),
            (_, ExprKind::Like { ignore_case }) => ("Like", ignore_case.write(writer)?),
            (_, ExprKind::Call(function)) => ("Call", write_function(function, writer)?),
            (_, kind) => {
                let plain = PLAIN_KINDS.iter().find(|(_, own)| own == kind);
                let unknown = || KeepError::Unstorable(format!("the expression {self:?}"));
                (plain.ok_or_else(unknown)?.0, Stored(Json::Null))
            }
        };
        let (data_type, position) = (self.data_type().write(writer)?, writer.expressions.len());
        let stored = Stored::list([Stored(kind.into()), detail, inputs, data_type]);
        writer.expressions.push(stored);
        writer.expression_positions.insert(self.clone(), position);
        position.write(writer)
    }

    fn read(stored: &Stored, reader: &Reader<'_>) -> Result<Self> {
        entry(&reader.expressions, "an expression", stored)
    }
}

static PLAIN_KINDS: [(&str, ExprKind); 10] = [
    ("And", ExprKind::And),
    ("Or", ExprKind::Or),
    ("Not", ExprKind::Not),
    ("IsDistinctFrom", ExprKind::IsDistinctFrom),
    ("IsNotDistinctFrom", ExprKind::IsNotDistinctFrom),
    ("Negate", ExprKind::Negate),
    ("Case", ExprKind::Case),
    ("Coalesce", ExprKind::Coalesce),
    ("Cast", ExprKind::Cast),
    ("InList", ExprKind::InList),
];

/// An entry of the list of expressions, whose inputs are earlier ones.
pub(super) fn read_expression(stored: &Stored, reader: &Reader<'_>) -> Result<Expr> {
    let damaged = || unexpected("an expression", stored);
    let [Stored(Json::String(kind)), detail, inputs, data_type] = &items(stored)?[..] else {
        return Err(damaged());
    };
    let inputs: Vec<Expr> = Storable::read(inputs, reader)?;
    let data_type = DataType::read(data_type, reader)?;
    let kind = match &**kind {
        "Parameter" => return Ok(Expr::parameter(u32::read(detail, reader)? as _, data_type)),
        "Column" => ExprKind::Column(Storable::read(detail, reader)?),
        "Literal" => ExprKind::Literal(Storable::read(detail, reader)?),
        "Compare" => ExprKind::Compare(Storable::read(detail, reader)?),
        "Is" => ExprKind::Is(Storable::read(detail, reader)?),
        "Arithmetic" => ExprKind::Arithmetic(Storable::read(detail, reader)?),
        "Like" => ExprKind::Like {
            ignore_case: Storable::read(detail, reader)?,
        },
        "Call" => ExprKind::Call(read_function(detail, &inputs, reader)?),
        name => {
            let plain = PLAIN_KINDS.iter().find(|(own, _)| *own == name);
            plain.ok_or_else(damaged)?.1.clone()
        }
    };
    let is_whole = match kind {
        ExprKind::Column(_) | ExprKind::Literal(_) => inputs.is_empty(),
        ExprKind::Not | ExprKind::Is(_) | ExprKind::Negate | ExprKind::Cast => inputs.len() == 1,
        ExprKind::Case => inputs.len() % 2 == 1,
        ExprKind::And | ExprKind::Or | ExprKind::Coalesce | ExprKind::InList => !inputs.is_empty(),
        ExprKind::Call(_) => true,
        _ => inputs.len() == 2,
    };
    let expr = is_whole.then(|| Expr::new(kind, inputs, data_type));
    // Rules may add a few levels to what the binder allows.
    expr.filter(|expr| expr.depth() <= 2 * Expr::MAX_DEPTH)
        .ok_or_else(damaged)
}
