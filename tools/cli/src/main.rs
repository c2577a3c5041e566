//! Ruleplan's command line, with the standard rules.

/// Planning makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ruleplan::CommandLine::new().run()
}
