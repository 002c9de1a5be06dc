//! Folding the stages of one graphics pipeline together.
//!
//! Each stage is folded alone. Then each boundary between two is looked at: constants go forward over it, and what
//! is not read is no longer written. Stages that have changed are folded again, until none does.

mod boundary;
mod locations;
mod stage_accesses;

use std::borrow::Cow;

use spirv::ExecutionModel;

use super::runner::{Current, Runner};
use super::spec::Known;
use super::{Error, Pipeline, Report, Specialization};
use crate::grammar::Section;
use crate::ir::Module;

/// Why stages could not be linked.
#[derive(Debug, thiserror::Error)]
#[error("{source}")]
#[non_exhaustive]
pub struct LinkError {
    /// The position of the stage at fault. Of two that do not match, it is the later.
    pub stage: usize,
    /// What is wrong.
    pub source: Error,
}

/// A stage, as far as it has been folded.
struct Shader {
    module: Module,
    model: ExecutionModel,
    known: Known,
    report: Report,
    /// Whether it has been edited since.
    is_edited: bool,
}

impl Pipeline {
    /// Folds the stages of one graphics pipeline, which are given in order, and gives the words of each.
    ///
    /// An output that is always one constant becomes that constant in the next stage. One that the next stage does
    /// not read goes, with its computation. Built-ins, transform feedback and outputs that their own stage reads
    /// stay, and so do the inputs of the first stage and the outputs of the last. The results only work together.
    ///
    /// Each value in the options applies to the stages that have its name or place.
    ///
    /// # Errors
    ///
    /// If the stages are not in the order of a pipeline, or one reads a location that the one before does not
    /// declare with the same type; and as for [`Pipeline::run`].
    pub fn link(&self, stages: Vec<Module>) -> Result<Vec<(Vec<u32>, Report)>, LinkError> {
        let at = |stage| move |source| LinkError { stage, source };
        let values = self.options.specialization.shared_by(&stages).map_err(Error::from).map_err(at(0))?;
        let mut shaders: Vec<Shader> = Vec::new();
        for (position, module) in stages.into_iter().enumerate() {
            let shader = self.fold_stage(module, &values).map_err(at(position))?;
            check_order(shaders.last().map(|last| last.model), shader.model).map_err(at(position))?;
            shaders.push(shader);
        }
        // Each edit removes a load, a store or a variable of an interface, and folding adds none.
        loop {
            for later in (1..shaders.len()).rev() {
                let [writer, reader] =
                    shaders.get_disjoint_mut([later - 1, later]).expect("they are neighbours");
                boundary::tighten(writer, reader).map_err(|why| at(later)(Error::Link(why)))?;
            }
            if !shaders.iter().any(|shader| shader.is_edited) {
                break;
            }
            for (position, shader) in shaders.iter_mut().enumerate().filter(|(_, shader)| shader.is_edited) {
                self.fold_again(shader).map_err(at(position))?;
            }
        }
        let finish = |(position, Shader { module, report, .. })| {
            let words = module.to_words();
            self.check_output(|| &words).map_err(at(position))?;
            Ok((words, report))
        };
        shaders.into_iter().enumerate().map(finish).collect()
    }

    fn fold_stage(&self, mut module: Module, values: &Specialization) -> Result<Shader, Error> {
        let report = self.check_input(&module)?;
        let (mut runner, mut current) =
            (Runner::new(self.registry(), &self.options, values), Current::new(&mut module));
        runner.report = report;
        runner.start(&mut current)?;
        runner.run_stages(&self.stages, &mut current)?;
        let model = match current.module()?.insts_in(Section::EntryPoints).collect::<Vec<_>>()[..] {
            [entry] if entry.op() == spirv::Op::EntryPoint && !entry.is_opaque() => {
                ExecutionModel::from_u32(entry.word(0))
            }
            _ => None,
        };
        let model = model.ok_or_else(|| Error::Link("a stage must have exactly one entry point".into()))?;
        Ok(Shader {
            module,
            model,
            known: runner.known.into_owned(),
            report: runner.report,
            is_edited: false,
        })
    }

    fn fold_again(&self, shader: &mut Shader) -> Result<(), Error> {
        let (values, mut module) = (Specialization::new(), Module::from_words(&shader.module.to_words())?);
        let (mut runner, mut current) =
            (Runner::new(self.registry(), &self.options, &values), Current::new(&mut module));
        runner.known = Cow::Borrowed(&shader.known);
        runner.inspect_input(current.module()?)?;
        runner.run_stages(&self.stages, &mut current)?;
        current.module()?;
        // What it has to say of the module as a whole has been said.
        runner.report.warnings.retain(|warning| warning.result.is_some());
        shader.report.forget_what_stays(None);
        shader.report.absorb(runner.report);
        (shader.module, shader.is_edited) = (module, false);
        Ok(())
    }
}

fn check_order(before: Option<ExecutionModel>, model: ExecutionModel) -> Result<(), Error> {
    use ExecutionModel::*;
    let may_follow: &[ExecutionModel] = match model {
        Vertex | TaskEXT | TaskNV => &[],
        TessellationControl => &[Vertex],
        TessellationEvaluation => &[TessellationControl],
        Geometry => &[Vertex, TessellationEvaluation],
        MeshEXT => &[TaskEXT],
        MeshNV => &[TaskNV],
        Fragment => &[Vertex, TessellationEvaluation, Geometry, MeshEXT, MeshNV],
        _ => return Err(Error::Link(format!("a {model:?} shader is no stage of a graphics pipeline"))),
    };
    match before.filter(|before| !may_follow.contains(before)) {
        Some(before) => Err(Error::Link(format!("a {model:?} shader cannot follow a {before:?} shader"))),
        None => Ok(()),
    }
}
