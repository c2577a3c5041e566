//! Reads the public API in a file of rustdoc's JSON.
//!
//! `list-api JSON` prints it, one item a line. With `--shapes` it prints what additions must not
//! change. With `--keeps FILE` it fails unless it keeps what the file has of both.

mod listing;
mod promises;
mod shapes;

use std::error::Error;
use std::fs;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let (json, options) = args.split_first().ok_or("expected a JSON file")?;
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .build()?;
    let listing = listing::listing(&api);
    let shapes = shapes::shapes(&api, &serde_json::from_slice(&fs::read(json)?)?);
    match options {
        [] => listing.iter().for_each(|line| println!("{line}")),
        [option] if option == "--shapes" => shapes.iter().for_each(|line| println!("{line}")),
        [option, file] if option == "--keeps" => {
            let broken = promises::broken(&fs::read_to_string(file)?, &[listing, shapes].concat());
            for promise in &broken {
                eprintln!("{file}: removed or changed: {promise}");
            }
            return Ok(u8::from(!broken.is_empty()).into());
        }
        _ => return Err("expected --shapes, or --keeps FILE".into()),
    }
    Ok(ExitCode::SUCCESS)
}
