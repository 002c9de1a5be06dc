//! The library's flags as arguments of a command. clap only finds them, and shows their help.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use spirv_fold::Flags;
use spirv_fold::flags::{Flag, Group, Takes};

/// Every flag.
pub type PipelineFlags = Given<false>;
/// Those that choose what is valid.
pub type Rules = Given<true>;

/// The flags on the command line, in their order.
pub struct Given<const ONLY_RULES: bool>(pub Flags);

/// What clap records for a flag without a value. No argument of a process can be this.
const NO_VALUE: &str = "\0";

impl<const ONLY_RULES: bool> Given<ONLY_RULES> {
    fn flags() -> impl Iterator<Item = &'static Flag> {
        Flag::all().filter(|flag| !ONLY_RULES || flag.group == Group::Rules)
    }
}

/// Each may be repeated, and records its places.
fn argument(flag: &Flag) -> Arg {
    let heading = match flag.group {
        Group::Pass => "spirv-opt's passes, which run in order and replace the default pipeline",
        Group::Validation | Group::Rules => "Validation",
        _ => "Pipeline",
    };
    let arg = Arg::new(flag.name)
        .long(flag.name)
        .short((flag.name == Flag::SPEED).then_some('O'))
        .action(ArgAction::Append)
        .help_heading(heading)
        .hide_short_help(matches!(flag.group, Group::Pass | Group::Compatibility));
    let help = flag.help().into_owned();
    let arg = match help.split_once("\n\n") {
        Some((line, _)) => arg.help(line.to_owned()).long_help(help),
        None => arg.help(help),
    };
    match flag.takes {
        Takes::Nothing => arg.num_args(0).default_missing_value(NO_VALUE),
        Takes::Value(name) => arg.value_name(name),
        Takes::Optional(name) => {
            arg.num_args(0..=1).require_equals(true).value_name(name).default_missing_value(NO_VALUE)
        }
    }
}

impl<const ONLY_RULES: bool> clap::Args for Given<ONLY_RULES> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::flags().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ONLY_RULES: bool> clap::FromArgMatches for Given<ONLY_RULES> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut placed = Vec::new();
        for flag in Self::flags() {
            let values = matches.get_many::<String>(flag.name).into_iter().flatten();
            let places = matches.indices_of(flag.name).into_iter().flatten();
            placed.extend(places.zip(values).map(|(place, value)| (place, flag, value.as_str())));
        }
        placed.sort_by_key(|&(place, ..)| place);
        let mut flags = Flags::default();
        for (_, flag, value) in placed {
            let added = flags.add(flag, Some(value).filter(|&value| value != NO_VALUE));
            added.map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, format!("{error}\n")))?;
        }
        Ok(Given(flags))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
