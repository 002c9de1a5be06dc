//! What an optimizer reads but need not obey, and decorations that are stated in another way.

use spirv::{Decoration, Op};

use super::Rewrite;
use crate::fuzz::context::Home;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::grammar::Section;
use crate::ir::{Id, Inst, InstId, Module};

/// Sets the two low bits of the control mask at operand `at`. In all three masks, 1 asks for an
/// optimization and 2 asks against it, and neither has a parameter.
fn set_hint(edit: &mut Edit<'_>, inst: InstId, at: usize, hint: u32) -> Option<()> {
    let old = edit.module().inst(inst).word(at);
    require(hint < 3 && hint != old & 3)?;
    edit.module_mut().set_word(inst, at, old & !3 | hint);
    Some(())
}

record! {
    /// Gives a loop no hint (0), `Unroll` (1) or `DontUnroll` (2).
    SetLoopControl { instruction: Descriptor, hint: u32 }
}

impl Rewrite for SetLoopControl {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| inst.op() == Op::LoopMerge)?, hint: pick.below(3) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let point =
            edit.cx.find(self.instruction).filter(|&point| edit.cx.inst(point).op() == Op::LoopMerge)?;
        set_hint(edit, edit.cx.handle(point), 2, self.hint)
    }
}

record! {
    /// Gives a selection no hint (0), `Flatten` (1) or `DontFlatten` (2).
    SetSelectionControl { instruction: Descriptor, hint: u32 }
}

impl Rewrite for SetSelectionControl {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self {
            instruction: pick.instruction(|inst| inst.op() == Op::SelectionMerge)?,
            hint: pick.below(3),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let point =
            edit.cx.find(self.instruction).filter(|&point| edit.cx.inst(point).op() == Op::SelectionMerge)?;
        set_hint(edit, edit.cx.handle(point), 1, self.hint)
    }
}

record! {
    /// Gives a function no hint (0), `Inline` (1) or `DontInline` (2).
    SetFunctionControl { function: Id, hint: u32 }
}

impl Rewrite for SetFunctionControl {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let call = pick.point(|point| cx.inst(point).op() == Op::FunctionCall)?;
        Some(Self { function: cx.inst(call).id(0), hint: pick.below(3) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let module = edit.cx.module();
        require(
            edit.cx.home(self.function) == Home::Global && module.def(self.function).op() == Op::Function,
        )?;
        set_hint(edit, module.def_id(self.function), 0, self.hint)
    }
}

record! {
    /// Moves the decoration with the number `decoration` from `target` to a new group. The group
    /// applies to `target`, and to each other id that had the same decoration and parameters.
    GroupDecorations { target: Id, decoration: u32 }
}

impl GroupDecorations {
    const KINDS: &[Decoration] = {
        use Decoration::*;
        &[
            RelaxedPrecision,
            NoContraction,
            NoSignedWrap,
            NoUnsignedWrap,
            NonUniform,
            Invariant,
            DescriptorSet,
            Binding,
            Location,
            Flat,
            ArrayStride,
            SpecId,
            NonWritable,
            NonReadable,
            Restrict,
            Aliased,
            Coherent,
            Volatile,
        ]
    };

    /// Whether `inst` states one of these, and not for a group.
    fn can_move(module: &Module, inst: Inst<'_>) -> bool {
        inst.op() == Op::Decorate
            && Self::KINDS.iter().any(|&kind| kind as u32 == inst.word(1))
            && module.def(inst.id(0)).op() != Op::DecorationGroup
    }
}

impl Rewrite for GroupDecorations {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let module = pick.cx.module();
        let stated =
            pick.one_of(module.insts_in(Section::Annotations).filter(|&inst| Self::can_move(module, inst)))?;
        Some(Self { target: stated.id(0), decoration: stated.word(1) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let module = edit.cx.module();
        let direct = || module.insts_in(Section::Annotations).filter(|&inst| Self::can_move(module, inst));
        let words = &direct()
            .find(|inst| inst.id(0) == self.target && inst.word(1) == self.decoration)?
            .operands()[1..];
        let is_same = |inst: Inst<'_>| Self::can_move(module, inst) && inst.operands()[1..] == *words;
        let targets: Vec<u32> = direct().filter(|&inst| is_same(inst)).map(|inst| inst.word(0)).collect();
        require(targets.len() < Module::MAX_OPERANDS)?;
        edit.module_mut().retain_in(Section::Annotations, |_, inst| !is_same(module.inst(inst)));
        // A group's decorations come before it.
        let group = edit.fresh()?;
        edit.annotate(&[&[group.0], words].concat());
        let declaration = edit.module_mut().create(Op::DecorationGroup, Id::NONE, group, &[]);
        edit.module_mut().section_mut(Section::Annotations).push(declaration);
        edit.add_statement(Section::Annotations, Op::GroupDecorate, &[&[group.0], &targets[..]].concat());
        Some(())
    }
}
