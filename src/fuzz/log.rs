//! The log: a list of transformations, as versioned JSON. docs/fuzzing.md describes the format.

use serde::Deserialize;

use super::{Context, Transformation};
use crate::ir::Module;
use crate::passes::{self, Changed, Pass};
use crate::text::{self, DecodeError};

/// The version that we write. Every earlier one must stay readable.
const VERSION: u64 = 1;

/// Transformations in the order in which they were applied. Any subset of a log is a log.
///
/// As a [`Pass`], it replays itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log(Vec<Transformation>);

/// Why bytes are not a log.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LogError(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("not a log of transformations: {0}")]
    Encoding(#[from] DecodeError),
    #[error("not a log of transformations: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the log has version {0}, and this release of spirv-fold reads version {VERSION}")]
    Version(u64),
}

impl Log {
    /// Reads a log from JSON, in any encoding that [`text::decode`] takes.
    ///
    /// # Errors
    ///
    /// If it is malformed, or from a later release. Records that fit no module are no error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Log, LogError> {
        Self::read(bytes).map_err(LogError)
    }

    fn read(bytes: &[u8]) -> Result<Log, Cause> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `version` and `transformations`")]
        struct Head {
            version: u64,
        }
        #[derive(Deserialize)]
        struct Body {
            transformations: Vec<Transformation>,
        }
        let text = text::decode(bytes)?;
        match serde_json::from_str::<Head>(&text)?.version {
            VERSION => Ok(Log(serde_json::from_str::<Body>(&text)?.transformations)),
            other => Err(Cause::Version(other)),
        }
    }

    /// The log as JSON, with one record on each line.
    pub fn to_json(&self) -> String {
        let line = |record| format!("\n  {}", serde_json::to_string(record).expect("a record is plain data"));
        let lines: Vec<String> = self.0.iter().map(line).collect();
        format!("{{\"version\": {VERSION}, \"transformations\": [{}\n]}}\n", lines.join(","))
    }

    /// The records, in order.
    pub fn transformations(&self) -> &[Transformation] {
        &self.0
    }

    /// Applies each record that applies in its turn, and gives the log of those.
    pub fn replay(&self, module: &mut Module) -> Log {
        let mut context = Context::new(module);
        self.0.iter().filter(|record| record.apply(&mut context)).cloned().collect()
    }
}

impl FromIterator<Transformation> for Log {
    fn from_iter<I: IntoIterator<Item = Transformation>>(records: I) -> Self {
        Log(records.into_iter().collect())
    }
}

impl Pass for Log {
    fn name(&self) -> &str {
        "replay"
    }

    fn run(&self, module: &mut Module, _: &mut passes::Context<'_>) -> Result<Changed, passes::Error> {
        Ok(Changed::count(self.replay(module).0.len()))
    }
}
