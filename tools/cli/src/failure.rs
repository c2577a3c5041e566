//! How a command fails.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub(crate) enum Failure {
    /// A bad query, catalog or file: exit status 1.
    Input(String),
    /// A wrong call: exit status 2.
    Usage(String),
    /// A wrong call that clap has described: exit status 2.
    Arguments(clap::Error),
    /// Standard output could not be written.
    Output(io::Error),
}

impl Failure {
    pub(crate) fn input(cause: impl Display) -> Self {
        Self::Input(cause.to_string())
    }

    pub(crate) fn report(self) -> ExitCode {
        let (status, message) = match self {
            // Whoever closed the pipe has all that they want.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Arguments(error) => {
                let _ = error.print();
                return ExitCode::from(2);
            }
            Self::Output(error) => (1, format!("cannot write the output: {error}")),
            Self::Input(message) => (1, message),
            Self::Usage(message) => (2, message),
        };
        // A rendered snippet has its own heading.
        let message = message.strip_prefix("error: ").unwrap_or(&message);
        // If standard error is closed too, the status is all that is left to say it with.
        let _ = writeln!(io::stderr(), "error: {}", message.trim_end());
        ExitCode::from(status)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<ruleplan_engine::Error> for Failure {
    fn from(error: ruleplan_engine::Error) -> Self {
        Self::input(error)
    }
}
