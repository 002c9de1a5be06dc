//! What the author of a module would call its ids.

use spirv::Op;

use super::Source;
use crate::analysis::chain_indices;
use crate::ir::Id;

/// How many access chains and loads a name is followed through.
const DEEPEST: u32 = 8;

impl Source<'_> {
    /// The `OpName` of `id`. That of a function is without the types that glslang adds.
    pub(super) fn own_name(&self, id: Id) -> Option<String> {
        let mut names = self.names.of(id).map(|name| self.module.inst(name));
        let mut name = names.find(|name| name.op() == Op::Name)?.string(1);
        name.truncate(name.find('(').unwrap_or(name.len()));
        Some(name).filter(|name| !name.is_empty())
    }

    /// The name of a value, or of the variable or the part of one that it points to or is loaded from.
    pub(super) fn name_of(&self, id: Id) -> Option<String> {
        let (module, mut path, mut base) = (&*self.module, Vec::new(), id);
        for _ in 0..DEEPEST {
            let def = module.def(base);
            match chain_indices(module, def) {
                _ if self.own_name(base).is_some() => break,
                Some(indices) => path.extend(indices.iter().rev().map(|&it| module.int_constant(Id(it)))),
                None if def.op() == Op::Load && path.is_empty() => {}
                None => break,
            }
            base = def.id(0);
        }
        self.name_of_part(base, path.into_iter().rev().map(|index| u32::try_from(index?).ok()))
    }

    /// The name of what `path` leads to from `base`. An index is `None` if it is computed.
    pub(super) fn name_of_part(&self, base: Id, path: impl Iterator<Item = Option<u32>>) -> Option<String> {
        let module = &*self.module;
        let (mut text, mut ty) =
            (self.own_name(base), module.pointee(module.type_of(base)).unwrap_or(Id::NONE));
        for index in path {
            let mut names = self.names.of(ty).map(|name| module.inst(name));
            let member = names.find(|it| it.op() == Op::MemberName && Some(it.word(1)) == index);
            // The members of a block with no name go by their own.
            text = Some(match (text, member.map(|it| it.string(2))) {
                (None, member) => member?,
                (Some(text), Some(member)) => format!("{text}.{member}"),
                (Some(text), None) => format!("{text}[{}]", index.map_or("..".into(), |it| it.to_string())),
            });
            ty = module.member_type(ty, index.unwrap_or(0)).unwrap_or(Id::NONE);
        }
        text
    }
}
