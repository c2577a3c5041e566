//! Substrait's types, and ours for them.

use indexmap::IndexSet;
use rules::scalar::DataType;

use crate::message::{Message, Value};

const NULLABLE: i64 = 1;
const REQUIRED: i64 = 2;
pub(crate) const VARIATION: &str = "type_variation_reference";
/// The most digits that one of our decimals holds.
const DECIMAL_DIGITS: i64 = 28;

/// The type of a column or an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub(crate) class: Class,
    pub(crate) nullable: bool,
}

/// A type apart from its nullability.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// The name of a field of Substrait's `Type`, and the parameters in it.
    Stated(&'static str, Message),
    /// Some number, as a sum is whose producer states no type.
    Number,
    Unknown,
}

impl Type {
    pub(crate) const UNKNOWN: Self = Self::new(Class::Unknown, true);

    pub(crate) const fn new(class: Class, nullable: bool) -> Self {
        Self { class, nullable }
    }

    pub(crate) fn boolean(nullable: bool) -> Self {
        Self::new(Class::simple("bool"), nullable)
    }

    pub(crate) fn read(message: Option<&Message>) -> Self {
        match message.and_then(Message::choice) {
            Some((name, parameters)) if name != "unbound" => Self::new(
                Class::stated(name, parameters.clone().without("nullability")),
                parameters.int("nullability") != REQUIRED,
            ),
            _ => Self::UNKNOWN,
        }
    }

    pub(crate) fn write(&self) -> Option<Message> {
        let Class::Stated(name, parameters) = &self.class else {
            return None;
        };
        let nullability = if self.nullable { NULLABLE } else { REQUIRED };
        Some(Message::of(
            name,
            parameters.clone().with("nullability", nullability),
        ))
    }

    /// The same type, which also holds NULL if `condition` does.
    pub(crate) fn or_null_if(&self, condition: bool) -> Self {
        Self::new(self.class.clone(), self.nullable || condition)
    }
}

impl Class {
    pub(crate) fn simple(name: &'static str) -> Self {
        Self::Stated(name, Message::default())
    }

    /// Writers differ in whether they spell out a zero, so it is left out.
    pub(crate) fn stated(name: &'static str, mut parameters: Message) -> Self {
        for parameter in [VARIATION, "scale", "precision"] {
            // This one precision is 6 where it is absent.
            if parameters.int(parameter) == 0 && (name, parameter) != ("interval_day", "precision")
            {
                parameters = parameters.without(parameter);
            }
        }
        Self::Stated(name, parameters)
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Stated(name, _) => name,
            _ => "",
        }
    }

    pub(crate) fn parameter(&self, name: &str) -> i64 {
        match self {
            Self::Stated(_, parameters) => parameters.int(name),
            _ => 0,
        }
    }

    /// Whether both are known to be one type.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        matches!(self, Self::Stated(..)) && self == other
    }

    /// The most digits before and after the point, for an integer or a decimal.
    pub(crate) fn digits(&self) -> Option<(i64, i64)> {
        let (precision, scale) = (self.parameter("precision"), self.parameter("scale"));
        match self.name() {
            _ if self.parameter(VARIATION) != 0 => None,
            "i8" => Some((3, 0)),
            "i16" => Some((5, 0)),
            "i32" => Some((10, 0)),
            "i64" => Some((19, 0)),
            "decimal" => Some((precision - scale, scale)),
            _ => None,
        }
    }

    /// The most characters, for a kind of string.
    pub(crate) fn length(&self) -> Option<i64> {
        match self.name() {
            "string" => Some(i64::MAX),
            "varchar" | "fixed_char" => Some(self.parameter("length")),
            _ => None,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        *self == Self::Number || self.digits().is_some() || matches!(self.name(), "fp32" | "fp64")
    }

    /// Whether every engine compares its values in one total order. They differ on NaN, signed
    /// zeros, intervals, and NULL inside a value.
    pub(crate) fn is_totally_ordered(&self) -> bool {
        let name = self.name();
        self.length().is_some()
            || name.contains("time")
            || matches!(
                name,
                "bool" | "i8" | "i16" | "i32" | "i64" | "decimal" | "date"
            )
            || matches!(name, "binary" | "fixed_binary" | "uuid")
    }

    /// How many names the fields of the structs in it take, if that is known.
    pub(crate) fn inner_names(&self) -> Option<usize> {
        let Self::Stated(name, parameters) = self else {
            return (*self == Self::Number).then_some(0);
        };
        let (fields, own): (&[&str], _) = match *name {
            "struct" => (&["types"], 1),
            "list" => (&["type"], 0),
            "map" => (&["key", "value"], 0),
            "alias" | "user_defined" => return None,
            _ => (&[], 0),
        };
        let inner = fields.iter().flat_map(|field| parameters.messages(field));
        inner
            .map(|inner| Some(own + Type::read(Some(inner)).class.inner_names()?))
            .sum()
    }

    /// Our type with the same values in the same order, if there is one. A variation of a string
    /// is taken for a way to store it.
    pub(crate) fn native(&self) -> Option<DataType> {
        let (precision, scale) = (self.parameter("precision"), self.parameter("scale"));
        Some(match self.name() {
            "string" | "varchar" => DataType::TEXT,
            _ if self.parameter(VARIATION) != 0 => return None,
            "bool" => DataType::Boolean,
            "i16" => DataType::SmallInt,
            "i32" => DataType::Integer,
            "i64" => DataType::BigInt,
            "date" => DataType::Date,
            "precision_timestamp" if precision == 6 => DataType::Timestamp,
            "decimal"
                if (1..=DECIMAL_DIGITS).contains(&precision)
                    && (0..=precision).contains(&scale) =>
            {
                DataType::decimal(precision as u8, scale as u8)
            }
            _ => return None,
        })
    }
}

/// The types of the columns of a `NamedStruct`.
pub(crate) fn columns_of(schema: &Message) -> Vec<Type> {
    let types = schema
        .message("struct")
        .into_iter()
        .flat_map(|all| all.messages("types"));
    types.map(|one| Type::read(Some(one))).collect()
}

/// A `NamedStruct` with made-up names.
pub(crate) fn schema_of(columns: &[Type], prefix: &str) -> Option<Message> {
    let count: Option<usize> = columns
        .iter()
        .map(|one| Some(1 + one.class.inner_names()?))
        .sum();
    let names = (0..count?).map(|at| Value::from(&*format!("{prefix}_{at}")));
    let types: Option<Vec<_>> = columns.iter().map(Type::write).collect();
    let all = Message::of("types", Value::list(types?)).with("nullability", REQUIRED);
    Some(Message::of("names", Value::list(names)).with("struct", all))
}

/// Maps the types of one plan to ours, and back.
pub(crate) struct Types {
    opaque: IndexSet<Class>,
    /// A variation that the plan declares may compare in its own way, as a collation does.
    declares_variations: bool,
}

impl Types {
    pub(crate) fn new(declares_variations: bool) -> Self {
        Self {
            opaque: IndexSet::new(),
            declares_variations,
        }
    }

    pub(crate) fn is_custom(&self, class: &Class) -> bool {
        self.declares_variations && class.parameter(VARIATION) != 0
    }

    pub(crate) fn import(&mut self, class: &Class) -> DataType {
        let native = class.native().filter(|_| !self.is_custom(class));
        native.unwrap_or_else(|| DataType::Opaque(self.opaque.insert_full(class.clone()).0 as u32))
    }

    pub(crate) fn export(&self, data_type: DataType) -> Class {
        match data_type {
            DataType::Boolean => Class::simple("bool"),
            DataType::SmallInt => Class::simple("i16"),
            DataType::Integer => Class::simple("i32"),
            DataType::BigInt => Class::simple("i64"),
            DataType::Text(_) => Class::simple("string"),
            DataType::Date => Class::simple("date"),
            DataType::Timestamp => {
                Class::stated("precision_timestamp", Message::of("precision", 6_i64))
            }
            DataType::Decimal(Some(size)) => {
                let precision = Message::of("precision", i64::from(size.precision));
                Class::stated("decimal", precision.with("scale", i64::from(size.scale)))
            }
            DataType::Opaque(number) => self
                .opaque
                .get_index(number as usize)
                .cloned()
                .unwrap_or(Class::Unknown),
            _ => Class::Unknown,
        }
    }
}
