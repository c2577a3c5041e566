//! The spellings that programs use to query PostgreSQL's own catalogs.

use rules::scalar::{DataType, Expr};
use sqlparser::ast::{self, BinaryOperator as B};

use super::Binder;
use crate::error::{Error, Result, refuse};
use crate::name::Name;

/// The operators that the binder knows by more than their symbol.
const STANDARD_OPERATORS: [B; 28] = [
    B::Plus,
    B::Minus,
    B::Multiply,
    B::Divide,
    B::Modulo,
    B::PGExp,
    B::StringConcat,
    B::Eq,
    B::NotEq,
    B::Lt,
    B::LtEq,
    B::Gt,
    B::GtEq,
    B::BitwiseAnd,
    B::BitwiseOr,
    B::PGBitwiseXor,
    B::PGBitwiseShiftLeft,
    B::PGBitwiseShiftRight,
    B::PGRegexMatch,
    B::PGRegexIMatch,
    B::PGRegexNotMatch,
    B::PGRegexNotIMatch,
    B::PGLikeMatch,
    B::PGILikeMatch,
    B::PGNotLikeMatch,
    B::PGNotILikeMatch,
    B::PGStartsWith,
    B::PGOverlap,
];

/// The `~` of `OPERATOR(pg_catalog.~)`.
pub(super) fn named_operator(path: &[String]) -> Result<B> {
    let symbol = match path {
        [symbol] => symbol,
        [schema, symbol] if schema.eq_ignore_ascii_case("pg_catalog") => symbol,
        _ => return Err(Error::unsupported("a schema before an operator")),
    };
    let standard = STANDARD_OPERATORS
        .into_iter()
        .find(|known| known.to_string() == *symbol);
    Ok(standard.unwrap_or_else(|| B::Custom(symbol.clone())))
}

/// A function's name as the catalog has it. Those of `information_schema` have their schema in it.
pub(super) fn function_name(path: &ast::ObjectName) -> Result<Name> {
    let (qualifiers, mut name) = Name::path(path)?;
    match &qualifiers[..] {
        [schema] if schema.matches("information_schema") => {
            name.text = format!("information_schema.{}", name.text).into();
        }
        schemas => refuse([(
            schemas.iter().any(|schema| !schema.matches("pg_catalog")),
            "a schema before a function's name",
        )])?,
    }
    Ok(name)
}

/// `name` and `"char"`, which are strings here.
pub(super) fn string_type(written: &ast::DataType) -> Option<DataType> {
    let ast::DataType::Custom(path, modifiers) = written else {
        return None;
    };
    match &*Name::path(path)
        .ok()
        .filter(|_| modifiers.is_empty())?
        .1
        .text
    {
        "name" => Some(DataType::TEXT),
        "char" => Some(DataType::Text(Some(1))),
        _ => None,
    }
}

impl Binder<'_> {
    /// A value that `ANY` or `unnest` is to take apart. A custom type says how with the function `[*]`.
    pub(super) fn elements(&self, value: Expr) -> Expr {
        if !matches!(value.data_type(), DataType::Custom(_)) {
            return value;
        }
        let array = self.catalog.functions().call("[*]", vec![value.clone()]);
        array.unwrap_or(value)
    }

    /// `(value).name`, which a custom type defines as the function `.name`.
    pub(super) fn field_of(&mut self, value: Expr, name: &Name) -> Result<Expr> {
        let function = format!(".{}", name.text);
        if self.catalog.functions().scalar(&function).is_none() {
            let owner = crate::error::type_name(value.data_type());
            return Err(name.error(format!("the type {owner} has no field {name}")));
        }
        self.overload(&function, vec![value])
    }
}
