//! The commands, and the module that runs each.

use std::io::Write;

use crate::{
    CommandLine, Failure, advise, analyze, explain, list_rules, new, query, rule_files, verify,
};

/// Plans and runs SQL with Ruleplan's optimizer, and works with its rules.
#[derive(clap::Parser)]
#[command(name = "ruleplan", version)]
pub(crate) enum Command {
    /// Print the plan for a query
    Explain(explain::Args),
    /// Run a query and print its rows
    Query(query::Args),
    /// Serve a catalog to PostgreSQL's clients
    #[cfg(feature = "serve")]
    Serve(crate::serve::Args),
    /// Measure a catalog's data and write its stats.json
    Analyze(analyze::Args),
    /// Propose materialized views for a folder of queries
    Advise(advise::Args),
    /// Optimize a Substrait plan
    #[cfg(feature = "substrait")]
    Optimize(crate::optimize::Args),
    /// List the rules
    Rules(list_rules::Args),
    /// Check .rules files without compiling their crates
    Check(rule_files::CheckArgs),
    /// Format .rules files
    Fmt(rule_files::FormatArgs),
    /// Run the language server for .rules files on standard input and output
    Lsp(rule_files::ServeArgs),
    /// Check that rules keep the results of generated plans
    Verify(verify::Args),
    /// Make a crate with one rule, its tests, and a command line that knows it
    New(new::Args),
}

impl Command {
    pub(crate) fn run(&self, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
        match self {
            Self::Explain(args) => explain::run(args, setup, out),
            Self::Query(args) => query::run(args, setup, out),
            #[cfg(feature = "serve")]
            Self::Serve(args) => crate::serve::run(args, setup),
            Self::Analyze(args) => analyze::run(args, out),
            Self::Advise(args) => advise::run(args, setup, out),
            #[cfg(feature = "substrait")]
            Self::Optimize(args) => crate::optimize::run(args, setup, out),
            Self::Rules(args) => list_rules::run(args, setup, out),
            Self::Check(args) => rule_files::check(args, out),
            Self::Fmt(args) => rule_files::format(args),
            Self::Lsp(_) => rule_files::serve(out),
            Self::New(args) => new::run(args, out),
            Self::Verify(args) => verify::run(args, setup, out),
        }
    }
}
