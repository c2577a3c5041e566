//! Compiles Ruleplan's rule language to Rust, for the planners of `planner-runtime`.
//!
//! ```
//! use planner_runtime::{Cx, Hep, Planner, Traits};
//!
//! rule_macros::rules! {
//!     logical Number() { value: i64 }
//!     logical Negate(input)
//!
//!     rewrite fold: Negate(Number() { value }) => Number() { value: negated(value) }
//! }
//!
//! fn negated(_: &Cx, value: &i64) -> i64 {
//!     -value
//! }
//!
//! fn main() -> Result<(), planner_runtime::Error> {
//!     let planner = Planner::builder(Hep::new(&FOLD)).build()?;
//!     let mut cx = planner.context();
//!     let plan = cx.add(Negate::new(), [cx.add(Number::new(3), [])]);
//!     let best = planner.run(&mut cx, plan, Traits::NONE)?.plan();
//!     assert_eq!(best, cx.add(Number::new(-3), []));
//!     Ok(())
//! }
//! ```
//!
//! `docs/language.md` describes the language and what is generated.

mod emit;
mod imports;
mod origin;
mod warning;

use proc_macro::TokenStream;
use proc_macro2::{Delimiter, Group};

/// Compiles a `.rules` file, whose path is relative to the calling file.
///
/// Call it among the items of a module. It sees what earlier calls in that module declare.
#[proc_macro]
pub fn include_rules(path: TokenStream) -> TokenStream {
    imports::start(Group::new(Delimiter::Parenthesis, path.into())).into()
}

/// Compiles rules that are written in place.
///
/// Call it among the items of a module. It sees what earlier calls in that module declare.
#[proc_macro]
pub fn rules(text: TokenStream) -> TokenStream {
    imports::start(Group::new(Delimiter::Brace, text.into())).into()
}

/// Goes on with a compilation once its imports have been collected.
#[doc(hidden)]
#[proc_macro]
pub fn resume(state: TokenStream) -> TokenStream {
    imports::resume(state.into()).into()
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct LanguageReference;
