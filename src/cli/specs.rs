//! `spirv-fold specs`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use spirv_fold::passes::{Role, SpecConstant, constant_roles};

use super::failure::{InFile, Result};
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
    let mut constants = constant_roles(&Input::read(path)?.module()?).in_file(path)?;
    constants.sort_by_key(|(constant, _)| (constant.spec_id.is_none(), constant.spec_id));
    let in_words = |roles: Vec<Role>| roles.iter().map(Role::to_string).collect::<Vec<_>>();
    if args.json {
        let entry = |(c, roles): (SpecConstant, _)| json!({ "id": c.spec_id, "name": c.name, "type": c.ty, "default": c.default, "decides": in_words(roles) });
        output::print(constants.into_iter().map(entry).collect::<Value>())?;
    } else {
        let mut table =
            Table::new(["id", "name", "type", "default", "decides"].map(|title| (title, Align::Left)));
        for (SpecConstant { spec_id, name, ty, default, .. }, roles) in constants {
            let id = spec_id.map_or("-".into(), |id| id.to_string());
            let decides = if roles.is_empty() { "nothing".into() } else { in_words(roles).join(", ") };
            table.row([
                id,
                name.map_or("-".into(), |name| name.escape_debug().to_string()),
                ty,
                default,
                decides,
            ]);
        }
        output::print(table)?;
    }
    Ok(ExitCode::SUCCESS)
}
