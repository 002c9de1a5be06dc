//! `spirv-fold specs`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use spirv_fold::passes::{SpecConstant, specialization_constants};

use super::failure::Result;
use super::input::{self, Input};
use super::output;
use super::table::{Align, Table};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold specs shader.spv")]
pub struct Args {
    /// The module [default: standard input, which is also -]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,

    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result {
    let path = input::named_or_piped(args.input.as_deref())?;
    let mut constants = specialization_constants(&Input::read(path)?.module()?);
    constants.sort_by_key(|constant| (constant.spec_id.is_none(), constant.spec_id));
    if args.json {
        let entry =
            |c: SpecConstant| json!({ "id": c.spec_id, "name": c.name, "type": c.ty, "default": c.default });
        output::print(constants.into_iter().map(entry).collect::<Value>())?;
    } else {
        let mut table = Table::new(["id", "name", "type", "default"].map(|title| (title, Align::Left)));
        for SpecConstant { spec_id, name, ty, default, .. } in constants {
            let id = spec_id.map_or("-".into(), |id| id.to_string());
            table.row([id, name.map_or("-".into(), |name| name.escape_debug().to_string()), ty, default]);
        }
        output::print(table)?;
    }
    Ok(ExitCode::SUCCESS)
}
