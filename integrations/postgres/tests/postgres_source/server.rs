//! A PostgreSQL server for one test, whose default collation is not by bytes.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use postgres::{Client, NoTls};
use ruleplan_engine::Database;
use tempfile::TempDir;

/// The server refuses to run as root.
const NOBODY: u32 = 65534;

pub struct TestServer {
    pub port: u16,
    folder: TempDir,
}

impl TestServer {
    pub fn start(script: &str) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, folder) = (free.local_addr().unwrap().port(), TempDir::new().unwrap());
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self { port, folder };
        let locale = [
            "--locale=C.UTF-8",
            "--locale-provider=icu",
            "--icu-locale=en-US",
        ];
        server.command(
            "initdb",
            &[&["-Upostgres", "-Atrust", "--no-sync"][..], &locale].concat(),
        );
        let rules =
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
        std::fs::write(server.path("data/pg_hba.conf"), rules).unwrap();
        drop(free);
        server.control("start");
        server.client().batch_execute(script).unwrap();
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Starts, restarts or stops it.
    pub fn control(&self, action: &str) {
        let options = format!(
            "-h 127.0.0.1 -p {} -k '' -F -c autovacuum=off -c jit=off",
            self.port
        );
        self.command("pg_ctl", &[action, "-mfast", "-llog", "-o", &options]);
    }

    /// Runs a program as the server's user, in its folder.
    pub fn command(&self, program: &str, args: &[&str]) {
        let output = self.prepare(program).args(args).output();
        let output =
            output.unwrap_or_else(|cause| panic!("{program} must be on the PATH: {cause}"));
        assert!(output.status.success(), "{output:?}");
    }

    fn prepare(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("PGDATA", self.path("data"));
        if self.folder.path().metadata().unwrap().uid() == NOBODY {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn address(&self, login: &str, rest: &str) -> String {
        format!("postgres://{login}@127.0.0.1:{}/postgres{rest}", self.port)
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.address("postgres", ""), NoTls).unwrap()
    }

    pub fn open(&self) -> Database {
        crate::open(&self.address("postgres", "")).unwrap()
    }

    pub fn count(&self, sql: &str) -> i64 {
        self.client().query_one(sql, &[]).unwrap().get(0)
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.prepare("pg_ctl")
            .args(["stop", "-mimmediate"])
            .output()
            .ok();
    }
}
