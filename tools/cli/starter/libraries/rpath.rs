//! A build script. It lets a debug build find its shared libraries when Cargo does not start it.

use std::env;
use std::process::Command;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=libraries/rpath.rs");
    if env::var("TARGET")?.contains("linux-gnu") && env::var("CARGO_CFG_DEBUG_ASSERTIONS").is_ok() {
        let mut rustc = Command::new(env::var("RUSTC")?);
        let standard = String::from_utf8(rustc.arg("--print=target-libdir").output()?.stdout)?;
        let folders = format!("$ORIGIN:$ORIGIN/deps:{}", standard.trim());
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folders}");
    }
    Ok(())
}
