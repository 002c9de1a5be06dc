//! Functions, branches and calls.

use rustc_hash::FxHashMap;
use spirv::Op;

use super::{Decoder, Result, Summary, fitting, require, single};
use crate::interp::program::{Edge, EdgeIndex, Move, Step};
use crate::interp::stop::Cause;
use crate::interp::value::{Register, Scalar};
use crate::ir::{Function, Id, Inst};

/// The edges of one function, by the labels that they lead from and to. An edge fails if a phi does.
type Edges = FxHashMap<(Id, Id), Result<EdgeIndex>>;

impl<'m> Decoder<'m> {
    pub(super) fn function(&mut self, function: &'m Function) -> Summary {
        self.summary = Summary::default();
        self.find_spent_inserts(function);
        let mut edges = Edges::default();
        for block in function.blocks() {
            for phi in block.phis(self.module).map(|phi| self.module.inst(phi)) {
                for (value, parent) in phi.incoming() {
                    if let Err(cause) =
                        self.enter_phi(&mut edges, (parent, block.label()), phi.result(), value)
                    {
                        edges.insert((parent, block.label()), Err(cause));
                    }
                }
            }
        }
        for block in function.blocks() {
            let index = self.block(block.label());
            self.program.blocks[index as usize] = self.program.steps.len() as u32;
            for &handle in block.instructions() {
                self.origin = handle;
                let inst = self.module.inst(handle);
                if inst.op() == Op::Select {
                    self.summary.selects.push(handle);
                }
                let outcome = if handle == block.terminator() {
                    self.terminator(inst, block.label(), &mut edges)
                } else {
                    self.instruction(inst).and_then(|()| self.uniform_result(inst))
                };
                outcome.unwrap_or_else(|cause| self.emit(Step::Fail(cause)));
            }
            if let Some(merge) = block.merge(self.module).map(|merge| self.module.inst(merge)) {
                let count = if merge.op() == Op::LoopMerge { 2 } else { 1 };
                let joins = (0..count).map(|at| self.block(merge.id(at))).collect();
                self.program.joins.insert(self.program.steps.len() as u32 - 1, joins);
            }
            if self.module.inst(block.terminator()).op() != Op::Unreachable {
                self.summary.blocks.push(index);
            }
        }
        std::mem::take(&mut self.summary)
    }

    /// The index of the block with this label, which it gets when it is first named.
    fn block(&mut self, label: Id) -> u32 {
        *self.blocks[label].get_or_insert_with(|| {
            self.program.blocks.push(0);
            self.program.blocks.len() as u32 - 1
        })
    }

    fn new_edge(&mut self, label: Id, moves: Vec<Move>) -> EdgeIndex {
        let block = self.block(label);
        self.program.edges.push(Edge { block, moves, fork: None });
        self.program.edges.len() as EdgeIndex - 1
    }

    fn edge(&mut self, edges: &mut Edges, ends: (Id, Id)) -> Result<EdgeIndex> {
        *edges.entry(ends).or_insert_with(|| Ok(self.new_edge(ends.1, Vec::new())))
    }

    fn assignment(&mut self, to: Id, from: Register) -> Result<Move> {
        let to = self.register(to)?;
        require(to.cells == from.cells).map(|()| Move { to: to.slot, from })
    }

    fn enter_phi(&mut self, edges: &mut Edges, ends: (Id, Id), phi: Id, value: Id) -> Result {
        let (edge, from) = (self.edge(edges, ends)?, self.register(value)?);
        let assignment = self.assignment(phi, from)?;
        self.program.edges[edge as usize].moves.push(assignment);
        Ok(())
    }

    fn terminator(&mut self, inst: Inst<'m>, label: Id, edges: &mut Edges) -> Result {
        let operands = inst.operands();
        let step = match inst.op() {
            _ if inst.is_opaque() || inst.is_unnamed() => return self.instruction(inst),
            Op::Branch => Step::Branch(self.edge(edges, (label, inst.id(0)))?),
            Op::BranchConditional => Step::BranchConditional {
                condition: self.slot(operands, 0)?,
                edges: [self.edge(edges, (label, inst.id(2)))?, self.edge(edges, (label, inst.id(1)))?],
            },
            Op::Switch => {
                let selector = self.operand(operands, 0)?;
                let case = |(literal, target)| {
                    Ok((literal & selector.scalar.mask(), self.edge(edges, (label, target))?))
                };
                let mut cases = inst.cases().map(case).collect::<Result<Box<[_]>>>()?;
                cases.sort_unstable();
                Step::Switch {
                    selector: single(selector)?,
                    cases,
                    default: self.edge(edges, (label, inst.id(1)))?,
                }
            }
            Op::Return => Step::Return(None),
            Op::ReturnValue => Step::Return(Some(self.operand(operands, 0)?)),
            Op::Unreachable => Step::Fail(Cause::Undefined("it was reached")),
            _ => self.unmodelled(inst).map(|()| Step::Exit)?,
        };
        for edge in step.ways() {
            self.program.edges[edge as usize].fork = Some(self.program.steps.len() as u32);
        }
        self.emit(step);
        Ok(())
    }

    pub(super) fn call(&mut self, inst: Inst<'m>) -> Result {
        if fitting(self.functions.get(&inst.id(0)))?.blocks().is_empty() {
            return self.import(inst);
        }
        let arguments = inst.ids().skip(1).map(|id| self.register(id)).collect::<Result<Vec<_>>>()?;
        let result = self.register(inst.result())?;
        self.invoke(inst.id(0), &arguments, result)
    }

    /// Calls a function that has a body.
    pub(super) fn invoke(&mut self, callee: Id, arguments: &[Register], result: Register) -> Result {
        let function = *fitting(self.functions.get(&callee))?;
        require(arguments.len() == function.parameters().len())?;
        let parameters = function.parameters().iter().map(|&inst| self.module.inst(inst).result());
        let moves =
            parameters.zip(arguments).map(|(to, &from)| self.assignment(to, from)).collect::<Result<_>>()?;
        let edge = self.new_edge(fitting(function.blocks().first())?.label(), moves);
        self.summary.callees.push(callee);
        let busy = match self.busy.get(&callee) {
            Some(&busy) => busy,
            None => self.literal(Scalar::Bool, 0)?.slot,
        };
        self.busy.insert(callee, busy);
        self.emit(Step::Call { edge, result, busy });
        Ok(())
    }
}
