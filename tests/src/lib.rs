//! The tests of this package are in its `tests` folder. As documentation tests, it also runs the
//! examples of those pages under `docs/` that are no crate's readme.

#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../../docs/algebra.md")]
    struct Algebra;

    #[doc = include_str!("../../docs/costs.md")]
    struct Costs;

    #[doc = include_str!("../../docs/embedding.md")]
    struct Embedding;

    #[doc = include_str!("../../docs/metadata.md")]
    struct Metadata;

    #[doc = include_str!("../../docs/operators.md")]
    struct Operators;

    #[doc = include_str!("../../docs/rules.md")]
    struct Rules;

    #[doc = include_str!("../../docs/sql-from-plans.md")]
    struct SqlFromPlans;

    #[doc = include_str!("../../docs/statistics.md")]
    struct Statistics;

    #[doc = include_str!("../../docs/types.md")]
    struct Types;

    #[doc = include_str!("../../docs/views.md")]
    struct Views;

    #[doc = include_str!("../../docs/vocabulary.md")]
    struct Vocabulary;
}
