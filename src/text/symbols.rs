//! The number behind each `%name`.
//!
//! `%17` is id 17. A name whose definition ends with the comment `; %17` gets 17 too, if that is
//! free. Other names take the lowest free numbers in order of first mention, as they do with
//! `spirv-as --preserve-numeric-ids`.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::lex::Lexer;
use crate::ir::{Id, IdSet};

#[derive(Clone, Debug, Default)]
pub(super) struct Symbols<'t> {
    names: FxHashMap<&'t str, Id>,
    /// The inverse of `names`, which only messages need, once the whole text is assembled.
    by_id: OnceLock<FxHashMap<Id, &'t str>>,
    /// The numbers that the text claims, by itself or in a comment.
    claimed: IdSet,
    /// No number up to this one is free.
    last_given: u32,
    highest: u32,
}

/// The id that `name` is, if it is a number in range and as we would print it.
fn numeric(name: &str) -> Option<Id> {
    let number = name.starts_with(|c| matches!(c, '1'..='9')).then(|| name.parse().ok())??;
    (number < Id::MAX_BOUND).then_some(Id(number))
}

impl<'t> Symbols<'t> {
    /// Sets aside the numbers that `text` claims.
    pub fn new(text: &'t str) -> Self {
        let mut symbols = Symbols::default();
        let mut wishes = Vec::new();
        let (mut previous, mut defined) = (None::<&str>, None);
        for token in Lexer::new(text) {
            if let Some(id) = token.id().and_then(numeric) {
                symbols.claimed.insert(id);
            } else if token.text == "=" {
                defined = previous.filter(|name| numeric(name).is_none());
            } else if let Some(comment) = token.comment() {
                let wish = comment.strip_prefix('%').and_then(numeric).filter(|_| !token.starts_line);
                wishes.extend(defined.take().zip(wish));
            }
            previous = token.id();
        }
        for (name, id) in wishes {
            if !symbols.names.contains_key(name) && symbols.claimed.insert(id) {
                symbols.names.insert(name, id);
            }
        }
        symbols
    }

    /// The id of `name`, which gets one now if this is its first mention.
    pub fn mention(&mut self, name: &'t str) -> Id {
        let id = numeric(name).unwrap_or_else(|| {
            *self.names.entry(name).or_insert_with(|| {
                self.last_given += 1;
                while self.claimed.contains(Id(self.last_given)) {
                    self.last_given += 1;
                }
                Id(self.last_given)
            })
        });
        self.highest = self.highest.max(id.0);
        id
    }

    /// The id of `name`, if the text mentions it.
    pub fn get(&self, name: &str) -> Option<Id> {
        numeric(name).filter(|&id| self.claimed.contains(id)).or_else(|| self.names.get(name).copied())
    }

    /// The name of `id`, unless the text gives it as a number.
    pub fn name(&self, id: Id) -> Option<&'t str> {
        self.by_id
            .get_or_init(|| self.names.iter().map(|(&name, &id)| (id, name)).collect())
            .get(&id)
            .copied()
    }

    /// The lowest bound that covers every id mentioned so far.
    pub fn bound(&self) -> u32 {
        if self.highest == 0 { 0 } else { self.highest + 1 }
    }
}
