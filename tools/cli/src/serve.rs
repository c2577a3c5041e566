//! `ruleplan serve`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use ruleplan_serve::{Error, Limits, Server};

use crate::catalog::{CatalogOptions, print_warnings};
use crate::failure::{tell, warn};
use crate::files::read_text;
use crate::{CommandLine, Failure};

/// A password on the command line would show in the list of processes.
const PASSWORD_VARIABLE: &str = "RULEPLAN_PASSWORD";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    catalog: CatalogOptions,
    /// Where to listen; port 0 picks a free one, and an address that is not loopback needs a password
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:5432", value_parser = address)]
    listen: String,
    /// A file whose first line is the password [default: the variable RULEPLAN_PASSWORD, or none]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Offer TLS, with the certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM file with the certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Refuse clients that do not use TLS
    #[arg(long, requires = "tls_cert")]
    require_tls: bool,
    /// The most clients at once [default: 200]
    #[arg(long, value_name = "N", value_parser = positive())]
    max_connections: Option<usize>,
    /// The size of a client's message, in MiB [default: 4]
    #[arg(long, value_name = "N", value_parser = positive())]
    max_message_mb: Option<usize>,
    /// The memory for the rows that a query holds, in MiB [default: 512]
    #[arg(long, value_name = "N", value_parser = positive())]
    max_memory_mb: Option<usize>,
    /// The time of a statement; 0 is no limit [default: 300000]
    #[arg(long, value_name = "N")]
    statement_timeout_ms: Option<u64>,
    /// How long a session may be idle; 0 is no limit [default: 3600000]
    #[arg(long, value_name = "N")]
    idle_timeout_ms: Option<u64>,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn address(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => {
            Ok(text.to_owned())
        }
        _ => Err("expected an address and a port, as in 127.0.0.1:5432"),
    }
}

impl Args {
    fn password(&self) -> Result<Option<String>, Failure> {
        if let Some(path) = &self.password_file {
            return Ok(Some(
                read_text(path)?
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            ));
        }
        let password = std::env::var_os(PASSWORD_VARIABLE).map(|own| own.into_string());
        password
            .transpose()
            .map_err(|_| Failure::input(format_args!("{PASSWORD_VARIABLE} is not UTF-8")))
    }

    fn limits(&self) -> Limits {
        let bytes = |megabytes: Option<usize>| megabytes.map(|count| count.saturating_mul(1 << 20));
        let time = |milliseconds: Option<u64>| milliseconds.map(Duration::from_millis);
        let limits = self
            .max_connections
            .into_iter()
            .fold(Limits::default(), Limits::connections);
        let limits = bytes(self.max_message_mb)
            .into_iter()
            .fold(limits, Limits::message_bytes);
        let limits = bytes(self.max_memory_mb)
            .into_iter()
            .fold(limits, Limits::memory_bytes);
        let limits = time(self.statement_timeout_ms)
            .into_iter()
            .fold(limits, Limits::statement_time);
        time(self.idle_timeout_ms)
            .into_iter()
            .fold(limits, Limits::idle_time)
    }
}

pub(crate) fn run(args: &Args, setup: &CommandLine) -> Result<(), Failure> {
    let database = setup.extend_database(args.catalog.open()?);
    let planner = setup
        .extend_planner(database.planner()?)
        .build()
        .map_err(Failure::input)?;
    let executor = setup.extend_executor(database.executor());
    print_warnings(&database);
    let mut server = Server::new(database)
        .with_planner(planner)
        .with_executor(executor)
        .with_limits(args.limits())
        .with_log(|warning| warn(warning));
    if let Some(password) = args.password()? {
        server = server.with_password(&password).map_err(Failure::input)?;
    }
    if let (Some(certificates), Some(key)) = (&args.tls_cert, &args.tls_key) {
        let (certificates, key) = (read_text(certificates)?, read_text(key)?);
        server = server
            .with_tls(certificates.as_bytes(), key.as_bytes())
            .map_err(Failure::input)?;
    }
    if args.require_tls {
        server = server.requiring_tls();
    }
    let listening = server.listen(&args.listen).map_err(|error| match error {
        Error::NeedsPassword(_) => Failure::Usage(format!(
            "{error}: set {PASSWORD_VARIABLE}, or give --password-file"
        )),
        _ => Failure::input(format_args!("cannot listen on {}: {error}", args.listen)),
    })?;
    tell(format_args!("listening on {}", listening.address()));
    if args.tls_cert.is_none() && !listening.address().ip().to_canonical().is_loopback() {
        warn("without --tls-cert, statements and rows cross the network unencrypted");
    }
    listening.wait();
    Ok(())
}
