//! Transformations, their log, and the commands around them.

mod commands;
mod convergence;
mod corpora;
mod linear_algebra;
mod log;
mod memory_operands;
mod properties;
mod reduce;
mod spec_constant_op;

use spirv_fold::fuzz::{Context, Judgement, Oracle, Transformation};
use spirv_fold::interp::CheckOptions;
use spirv_fold::ir::Id;
use spirv_fold::spirv::Op;
use spirv_fold::text::Assembly;
use spirv_fold::{Module, validate};

const SHOWCASE: &str = include_str!("showcase.spvasm");

fn showcase() -> Module {
    Module::from_text(SHOWCASE).unwrap()
}

const FRAGMENT: &str = include_str!("fragment.spvasm");

fn fragment() -> Module {
    Module::from_text(FRAGMENT).unwrap()
}

fn count(module: &Module, op: Op) -> usize {
    module.instructions().filter(|&inst| module.inst(inst).op() == op).count()
}

/// Whether `other` is valid where `original` is, and computes the same.
fn judge(original: &Module, other: &Module) -> Judgement {
    Oracle::new(original, &CheckOptions::new().runs(12)).unwrap().judge(original, &other.to_words())
}

/// A valid module whose ids are known by name.
struct Subject {
    assembly: Assembly<'static>,
    module: Module,
}

impl Subject {
    fn new(text: String) -> Self {
        let assembly = Assembly::new(text.leak()).unwrap();
        let module = assembly.to_module().unwrap();
        validate::validate(&module, &validate::Options::default()).unwrap();
        Subject { assembly, module }
    }

    fn id(&self, name: &str) -> Id {
        self.assembly.id(name).unwrap_or_else(|| panic!("there is no %{name}"))
    }

    /// The valid module that `transformation` makes, if it applies.
    fn after(&self, transformation: &Transformation) -> Option<Module> {
        let mut module = self.module.clone();
        let mut context = Context::new(&mut module);
        let applies = transformation.applies(&context);
        assert_eq!(transformation.apply(&mut context), applies);
        assert_eq!(module.to_words() != self.module.to_words(), applies, "{transformation:?}");
        validate::validate(&module, &validate::Options::default()).unwrap();
        applies.then_some(module)
    }
}

/// `count` ids that no subject uses.
fn fresh(count: u32) -> Vec<Id> {
    (1000..1000 + count).map(Id::new).collect()
}
