//! A pass of your own, written on the public editor: it clamps each computed index into an array, a matrix or a
//! vector, so that no access through it can go out of bounds.
//!
//! ```sh
//! cargo run --example clamp_indices -- in.spv out.spv
//! ```

use spirv_fold::edit::{EditError, Editor, Point};
use spirv_fold::fold::Value;
use spirv_fold::ir::{Id, InstId, Type};
use spirv_fold::passes::{Builtin, Changed, Context, Pass};
use spirv_fold::spirv::{GlslStd450Op, Op};
use spirv_fold::{Error, Module, Options, Pipeline};

/// Clamps the indices of logical access chains. A runtime array has no length in its type, and is left alone.
pub struct ClampIndices;

impl Pass for ClampIndices {
    fn name(&self) -> &str {
        "clamp-indices"
    }

    fn run(&self, module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
        let mut editor = Editor::new(module);
        for chain in [Op::AccessChain, Op::InBoundsAccessChain].map(|op| editor.find(op)).concat() {
            clamp_chain(&mut editor, chain).map_err(|error| Error::in_pass(self.name(), error))?;
        }
        Ok(editor.changed())
    }
}

fn clamp_chain(editor: &mut Editor<'_>, chain: InstId) -> Result<(), EditError> {
    let inst = editor.module().inst(chain);
    let (op, mut operands) = (inst.op(), inst.ids().collect::<Vec<Id>>());
    let Some(Type::Pointer { pointee: Some(mut ty), .. }) =
        editor.type_of(operands[0]).map(|it| editor.ty(it))
    else {
        return Ok(());
    };
    let given = operands.clone();
    for index in &mut operands[1..] {
        let known = editor.integer(*index);
        let (member, count) = match editor.ty(ty) {
            Type::Vector { component: member, count } | Type::Matrix { column: member, count } => {
                (member, Some(count.into()))
            }
            Type::Array { element, length } => (element, editor.integer(length)),
            Type::RuntimeArray { element } => (element, None),
            Type::Struct(members) => match known.and_then(|known| members.get(known as usize)) {
                Some(&member) => (Id::new(member), None),
                None => break,
            },
            _ => break,
        };
        if let (None, Some(count)) = (known, count) {
            *index = clamp(editor, chain, *index, count as u64 - 1)?;
        }
        ty = member;
    }
    if operands != given {
        editor.rewrite(chain, op, &operands.into_iter().map(Id::word).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// The lesser of `index` and `last`, computed before `user`. A negative index reads as a large one.
fn clamp(editor: &mut Editor<'_>, user: InstId, index: Id, last: u64) -> Result<Id, EditError> {
    let ty = editor.type_of(index).ok_or(EditError::Undefined(index))?;
    let Type::Int { width, .. } = editor.ty(ty) else { return Ok(index) };
    let last = Value::Bits(last.min(u64::MAX >> (65 - width)));
    let (last, glsl) = (editor.constant(ty, &last).unwrap_or(index), editor.import("GLSL.std.450"));
    let operands = [glsl.word(), GlslStd450Op::UMin as u32, index.word(), last.word()];
    let clamped = editor.insert_value(Point::Before(user), Op::ExtInst, ty, &operands)?;
    let non_uniform = spirv_fold::spirv::Decoration::NonUniform;
    if editor.decorations(index).iter().any(|it| it.kind == Some(non_uniform)) {
        editor.decorate(clamped, non_uniform, &[])?;
    }
    Ok(clamped)
}

/// Folds first, so that only what is still computed is clamped, and again after, for the clamps that cannot bite.
pub fn pipeline() -> Pipeline {
    Pipeline::new(&Options::new()).then_custom(ClampIndices).then(Builtin::Fold)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &paths[..] else { return Err("usage: clamp_indices IN OUT".into()) };
    let mut module = Module::from_bytes(&std::fs::read(input)?)?;
    pipeline().run(&mut module)?;
    Ok(std::fs::write(output, module.to_bytes())?)
}
