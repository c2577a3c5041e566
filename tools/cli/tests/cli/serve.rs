//! `ruleplan serve`. The protocol has its tests in `ruleplan-serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use crate::piped;

struct Served(Child);

impl Drop for Served {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// All that a new server answers to a login and then to `messages`.
fn converse(options: &[&str], password: Option<&str>, messages: &[u8]) -> String {
    let mut command = piped(&["serve", "--catalog", "tpch:0.01", "--listen", "127.0.0.1:0"]);
    command.args(options).env_remove("RULEPLAN_PASSWORD");
    command.envs(password.map(|password| ("RULEPLAN_PASSWORD", password)));
    let (mut server, mut line) = (Served(command.spawn().unwrap()), String::new());
    BufReader::new(server.0.stderr.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let address = line.strip_prefix("listening on ").expect(&line).trim_end();

    let (mut socket, mut answers) = (TcpStream::connect(address).unwrap(), Vec::new());
    socket
        .write_all(
            &[
                b"\0\0\0\x12\0\x03\0\0user\0ada\0\0",
                messages,
                b"X\0\0\0\x04",
            ]
            .concat(),
        )
        .unwrap();
    socket.read_to_end(&mut answers).unwrap();
    String::from_utf8_lossy(&answers).into_owned()
}

fn query(sql: &str) -> Vec<u8> {
    [
        b"Q",
        &(sql.len() as u32 + 5).to_be_bytes()[..],
        sql.as_bytes(),
        b"\0",
    ]
    .concat()
}

#[test]
fn it_serves_the_catalog_within_the_given_limits() {
    let sql = "select r_name from region where r_regionkey = 2; select * from generate_series(1, 1e12) order by 1 desc";
    let answers = converse(&["--max-memory-mb", "1"], None, &query(sql));
    assert!(
        answers.contains("ASIA") && answers.contains("limit of 1048576 bytes"),
        "{answers:?}"
    );
}

#[test]
fn the_password_comes_from_the_environment_or_a_file() {
    assert!(converse(&[], Some("secret"), &[]).contains("SCRAM-SHA-256"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "secret\r\n").unwrap();
    let options = ["--password-file", file.path().to_str().unwrap()];
    assert!(converse(&options, None, &[]).contains("SCRAM-SHA-256"));
}

#[test]
fn a_wrong_call_is_refused() {
    for (options, message) in [
        (["--listen", "0.0.0.0:0"], "needs a password"),
        (["--listen", "5432"], "an address and a port"),
        (["--password", "secret"], "unexpected argument"),
        (["--tls-key", "key.pem"], "--tls-cert"),
    ] {
        let mut command = piped(&["serve", "--catalog", "tpch:0.01"]);
        let output = command
            .args(options)
            .env_remove("RULEPLAN_PASSWORD")
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && errors.contains(message),
            "{errors}"
        );
    }
}
