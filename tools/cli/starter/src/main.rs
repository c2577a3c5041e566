//! Ruleplan's command line, with the rules of `own.rules` beside the standard ones.

use ruleplan::CommandLine;

// The functions that the rules call go in this module too.
rule_macros::include_rules!("own.rules");

fn command_line() -> CommandLine {
    CommandLine::new().with_rules(&RULES)
}

fn main() -> std::process::ExitCode {
    command_line().run()
}

#[test]
fn plans_are_as_the_test_files_say() {
    use ruleplan_testkit::{Sql, Suite};

    let suite = Suite::new(Sql::new(), || command_line().planner());
    suite.run("src").assert_passed();
}

#[test]
fn each_rule_keeps_the_rows_of_generated_plans() {
    let verifier = command_line().verifier().cases(20);
    for rule in RULES.iter() {
        verifier.check_rule(rule).assert_passed();
    }
}
