//! How a command fails or warns.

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

    /// Bad input in a file or the like.
    pub(crate) fn at(place: impl Display, cause: impl Display) -> Self {
        Self::Input(format!("{place}: {cause}"))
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
        tell(format_args!("error: {}", message.trim_end()));
        ExitCode::from(status)
    }
}

/// Writes a line to standard error: in one piece, so that a script never reads half of it. That the
/// stream is closed is no reason to stop.
pub(crate) fn tell(message: impl Display) {
    io::stderr()
        .write_all(format!("{message}\n").as_bytes())
        .ok();
}

pub(crate) fn warn(message: impl Display) {
    tell(format_args!("warning: {message}"));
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
