//! The checked form of a file and of everything that it imports: names are ids, and patterns are
//! operand tables and straight-line match steps.

mod operand;
mod outline;
mod program;
mod rule;
mod value;

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

pub use operand::*;
pub(crate) use outline::*;
pub use program::*;
pub use rule::*;
pub use value::*;

use crate::ast::{self, Name, RustType};
use crate::{Code, Diagnostic, Module, Span};

/// Modules are in dependency order. The last is the one being compiled.
#[derive(Debug, Default)]
pub struct Model {
    pub modules: Vec<Module>,
    pub enums: Vec<Declared<ast::Enum>>,
    pub traits: Vec<Declared<ast::Trait>>,
    pub classes: Vec<Declared<Class>>,
    pub rules: Vec<Declared<Rule>>,
    pub sets: Vec<Declared<Set>>,
    pub programs: Vec<Declared<Program>>,
    /// About the last module, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// What each name in the last module refers to.
    pub references: Vec<(Span, Symbol)>,
    /// The items that the last module can name.
    pub names: BTreeMap<String, Symbol>,
}

/// An item, with what all items have.
#[derive(Debug)]
pub struct Declared<T> {
    pub name: Name,
    pub doc: String,
    pub module: usize,
    /// The warnings that its attributes allow.
    pub(crate) allowed: Vec<String>,
    pub item: T,
}

impl<T> Declared<T> {
    pub(crate) fn allows(&self, warning: Code) -> bool {
        self.allowed
            .iter()
            .any(|lint| Some(&**lint) == warning.lint())
    }
}

impl<T> std::ops::Deref for Declared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

macro_rules! ids {
    ($($id:ident => $table:ident: $item:ty,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub usize);

        impl Index<$id> for Model {
            type Output = Declared<$item>;

            fn index(&self, id: $id) -> &Self::Output {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for Model {
            fn index_mut(&mut self, id: $id) -> &mut Self::Output {
                &mut self.$table[id.0]
            }
        }
    )*};
}

ids! {
    EnumId => enums: ast::Enum,
    TraitId => traits: ast::Trait,
    ClassId => classes: Class,
    RuleId => rules: Rule,
    SetId => sets: Set,
    ProgramId => programs: Program,
}

/// Anything that a name can refer to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol {
    Enum(EnumId),
    Variant(EnumId, usize),
    Trait(TraitId),
    Class(ClassId),
    Field(FieldId),
    Rule(RuleId),
    Set(SetId),
    Program(ProgramId),
    /// The path of a Rust function.
    Helper(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Algebra {
    Logical,
    /// The convention, and the field that holds its value.
    Physical(TraitId, Option<FieldId>),
    /// The class that names the expression type, and that type.
    Scalar(ClassId, String),
}

#[derive(Debug)]
pub struct Class {
    pub algebra: Algebra,
    pub is_abstract: bool,
    pub is_transparent: bool,
    pub parent: Option<ClassId>,
    pub inputs: Vec<ast::Input>,
    pub passes: Vec<TraitId>,
    /// Its own fields, without those that it inherits.
    pub fields: Vec<Field>,
}

impl Class {
    pub fn is_physical(&self) -> bool {
        matches!(self.algebra, Algebra::Physical(..))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.algebra, Algebra::Scalar(..))
    }

    pub fn arity(&self) -> Arity {
        let least = self.inputs.iter().filter(|input| !input.is_rest).count();
        Arity {
            least,
            open: least < self.inputs.len(),
        }
    }
}

#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub doc: String,
    pub ty: RustType,
    pub enumeration: Option<EnumId>,
    /// Only whether its expressions are true matters.
    pub is_condition: bool,
    pub default: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId {
    pub owner: ClassId,
    pub index: usize,
}

impl Index<FieldId> for Model {
    type Output = Field;

    fn index(&self, id: FieldId) -> &Field {
        &self[id.owner].fields[id.index]
    }
}

impl Model {
    /// The index of the module being compiled.
    pub fn root(&self) -> usize {
        self.modules.len() - 1
    }

    /// The class, then its parent, and so on.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self[class].parent)
    }

    /// All fields of a class, inherited ones first.
    pub fn fields(&self, class: ClassId) -> Vec<FieldId> {
        let own = |owner: ClassId| {
            (0..self[owner].fields.len()).map(move |index| FieldId { owner, index })
        };
        let lineage: Vec<ClassId> = self.lineage(class).collect();
        lineage.into_iter().rev().flat_map(own).collect()
    }

    pub fn field(&self, class: ClassId, name: &str) -> Option<FieldId> {
        self.lineage(class).find_map(|owner| {
            let index = self[owner]
                .fields
                .iter()
                .position(|field| field.name.text == name)?;
            Some(FieldId { owner, index })
        })
    }

    /// The module, name and doc comment of a symbol's declaration. `None` for a Rust function.
    pub fn declaration(&self, symbol: &Symbol) -> Option<(usize, &Name, &str)> {
        fn of<T>(item: &Declared<T>) -> (usize, &Name, &str) {
            (item.module, &item.name, &item.doc)
        }
        Some(match *symbol {
            Symbol::Enum(id) => of(&self[id]),
            Symbol::Trait(id) => of(&self[id]),
            Symbol::Class(id) => of(&self[id]),
            Symbol::Rule(id) => of(&self[id]),
            Symbol::Set(id) => of(&self[id]),
            Symbol::Program(id) => of(&self[id]),
            Symbol::Field(id) => (self[id.owner].module, &self[id].name, &self[id].doc),
            Symbol::Variant(id, index) => {
                let variant = &self[id].variants[index];
                (self[id].module, &variant.name, &variant.doc)
            }
            Symbol::Helper(_) => return None,
        })
    }
}
