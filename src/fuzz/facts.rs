//! What earlier transformations know about the module, and a folder would have to prove.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::Id;

/// One thing that a transformation has established.
pub(super) enum Fact {
    /// The new value `synonym` has the type and bits of `value` wherever both are available.
    Synonym { synonym: Id, value: Id },
    /// This value is now computed in another place, or more often, and may equal its synonyms no longer.
    Moved(Id),
    /// The block with this label never runs.
    Dead(Id),
    /// No use of this value affects what the module computes.
    Irrelevant(Id),
    /// The buffer at a descriptor set and binding starts with these words.
    Input { set: u32, binding: u32, words: Vec<u32> },
}

#[derive(Default)]
pub(super) struct Facts {
    /// The position in `classes` of each value that has synonyms.
    class_of: BTreeMap<Id, usize>,
    classes: Vec<Vec<Id>>,
    pub dead: BTreeSet<Id>,
    pub irrelevant: BTreeSet<Id>,
    pub inputs: BTreeMap<(u32, u32), Vec<u32>>,
}

impl Facts {
    pub fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Synonym { synonym, value } => {
                let class = *self.class_of.entry(value).or_insert_with(|| {
                    self.classes.push(vec![value]);
                    self.classes.len() - 1
                });
                self.classes[class].push(synonym);
                self.class_of.insert(synonym, class);
            }
            Fact::Moved(value) => {
                if let Some(class) = self.class_of.remove(&value) {
                    self.classes[class].retain(|&other| other != value);
                }
            }
            Fact::Dead(label) => _ = self.dead.insert(label),
            Fact::Irrelevant(value) => _ = self.irrelevant.insert(value),
            Fact::Input { set, binding, words } => _ = self.inputs.insert((set, binding), words),
        }
    }

    /// Drops what was known of an id that had gone, and now names something else.
    pub fn forget(&mut self, id: Id) {
        self.add(Fact::Moved(id));
        self.dead.remove(&id);
        self.irrelevant.remove(&id);
    }

    /// The other values that equal `value`, oldest first.
    pub fn synonyms(&self, value: Id) -> impl Iterator<Item = Id> {
        let class = self.class_of.get(&value).map_or(&[][..], |&class| &self.classes[class]);
        class.iter().copied().filter(move |&other| other != value)
    }
}
