//! Tensors, and the graphs that compute with them (SPV_ARM_tensors, SPV_ARM_graph).

use rustc_hash::FxHashSet;
use spirv::{Capability, Op, StorageClass, TensorOperands};

use super::checker::Checker;
use super::error::{Checked, at};
use super::ids::Sites;
use super::operation::Operation;
use super::pattern::{INT, INT32, SCALAR, declared_by};
use crate::ir::{Id, Inst, InstId, Type};

/// The inputs or outputs of a graph that have been named: an index, and perhaps an element.
type Named = FxHashSet<(u64, Option<u64>)>;

/// The graph that is being read.
struct Graph<'m> {
    inputs: &'m [u32],
    outputs: &'m [u32],
    read: Named,
    written: Named,
    /// The part that has been reached: inputs, then operations, then outputs.
    part: u8,
}

impl<'m> Checker<'m> {
    pub(super) fn check_arm_tensor_type(&self, inst: Inst<'_>) -> Checked {
        self.expect_type(inst.id(0), SCALAR, "the element type")?;
        let mut rest = inst.ids().skip(1);
        let Some(rank) = rest.next() else { return Ok(()) };
        self.expect(rank, INT.constant(), "the rank")?;
        ensure!(self.rank(inst.result()) != Some(0), "the rank must be above 0");
        let Some(shape) = rest.next() else { return Ok(()) };
        self.expect(shape, INT.array().constant(), "the shape")?;
        self.expect_one_per_dimension(shape, inst.result())?;
        ensure!(
            self.module.def(shape).ids().all(|size| self.module.int_constant(size) != Some(0)),
            "each size of the shape must be above 0"
        );
        Ok(())
    }

    /// The rank of a tensor type, if it is settled.
    fn rank(&self, tensor: Id) -> Option<u64> {
        self.module.int_constant(self.module.def(tensor).ids().nth(1)?)
    }

    fn expect_one_per_dimension(&self, array: Id, tensor: Id) -> Checked {
        let length = self.module.member_count(self.module.type_of(array));
        ensure!(
            length.zip(self.rank(tensor)).is_none_or(|(length, rank)| length == rank),
            "{array} must have one element for each dimension of the tensor"
        );
        Ok(())
    }

    /// A tensor is made of tensors of one rank less, and in the end of elements.
    pub(super) fn check_tensor_constituents(&self, it: Operation<'_>, is_replicated: bool) -> Checked {
        let &[element, _, shape] = self.module.def(it.ty).operands() else {
            fail!("only a tensor with a shape is a composite")
        };
        let size = self.module.def(Id(shape)).ids().next().and_then(|size| self.module.int_constant(size));
        ensure!(
            is_replicated || size.is_none_or(|size| size == it.operands.len() as u64),
            "the constituents must be as many as the shape says"
        );
        let Some(rank) = self.rank(it.ty) else { return Ok(()) };
        for id in it.ids_from(0) {
            let given = self.module.def(self.module.type_of(id));
            let is_slice = given.op() == Op::TypeTensorARM
                && given.word(0) == element
                && self.rank(given.result()).is_none_or(|less| less + 1 == rank);
            ensure!(
                if rank == 1 { given.result() == Id(element) } else { is_slice },
                "{id} must be an element, or a tensor of one rank less"
            );
        }
        Ok(())
    }

    pub(super) fn check_tensor_access(&self, it: Operation<'_>) -> Checked {
        let tensor = self.module.type_of(it.id(0));
        ensure!(self.module.def(tensor).operands().len() > 1, "the tensor must have a rank");
        if it.op == Op::TensorQuerySizeARM {
            let dimension = self.module.int_constant(it.id(1));
            ensure!(
                dimension.zip(self.rank(tensor)).is_none_or(|(dimension, rank)| dimension < rank),
                "the dimension must be below the rank"
            );
            return Ok(());
        }
        self.expect_one_per_dimension(it.id(1), tensor)?;
        let (is_read, element) = (it.op == Op::TensorReadARM, self.module.def(tensor).id(0));
        let moved = if is_read { it.ty } else { self.module.type_of(it.id(2)) };
        ensure!(
            moved == element
                || matches!(self.module.ty(moved), Type::Array { element: each, .. } if each == element),
            "what is read or written must be an element of the tensor, or an array of them"
        );
        let rest = &it.operands[if is_read { 2 } else { 3 }..];
        let mask = TensorOperands::from_bits_retain(rest.first().copied().unwrap_or(0));
        let (available, visible) =
            (TensorOperands::MAKE_ELEMENT_AVAILABLE_ARM, TensorOperands::MAKE_ELEMENT_VISIBLE_ARM);
        let foreign = if is_read { available } else { visible | TensorOperands::OUT_OF_BOUNDS_VALUE_ARM };
        ensure!(!mask.intersects(foreign), "a tensor operand is not for this instruction");
        ensure!(
            !mask.intersects(available | visible) || mask.contains(TensorOperands::NON_PRIVATE_ELEMENT_ARM),
            "making an element available or visible needs NonPrivateElementARM"
        );
        ensure!(
            !mask.contains(TensorOperands::OUT_OF_BOUNDS_VALUE_ARM)
                || self.module.type_of(Id(rest[1])) == element,
            "the value for what is out of bounds must have the element type"
        );
        Ok(())
    }

    pub(super) fn check_graph_type(&self, inst: Inst<'_>) -> Checked {
        ensure!(
            (inst.word(0) as usize) < inst.operands().len() - 1,
            "a graph needs its inputs and an output"
        );
        for ty in inst.ids() {
            self.expect_type(
                self.types[ty].element,
                declared_by(Op::TypeTensorARM),
                "each input and output",
            )?;
        }
        Ok(())
    }

    /// Checks the graphs, which follow the functions.
    pub(super) fn check_graphs(&self, sites: &Sites<'_>) -> Checked {
        if !self.features.has(Capability::GraphARM) {
            return Ok(());
        }
        let mut constants = FxHashSet::default();
        for &handle in self
            .module
            .globals()
            .iter()
            .filter(|&&handle| self.module.inst(handle).op() == Op::GraphConstantARM)
        {
            at(handle, || {
                ensure!(
                    constants.insert(self.module.inst(handle).word(0)),
                    "another graph constant has this number"
                );
                Ok(())
            })?;
        }
        let (mut open, mut names) = (None, FxHashSet::default());
        for &handle in self.module.strays.get(&InstId::NONE).into_iter().flatten() {
            let inst = self.module.inst(handle);
            at(handle, || match (inst.op(), &mut open) {
                (Op::GraphEntryPointARM, None) => {
                    ensure!(names.insert(inst.string(1)), "another graph entry point has this name");
                    self.check_graph_entry_point(inst)
                }
                (Op::GraphARM, None) => {
                    self.expect_result(inst.into(), declared_by(Op::TypeGraphARM))?;
                    let ty = self.module.def(inst.ty());
                    let (inputs, outputs) = ty.operands()[1..].split_at(ty.word(0) as usize);
                    open = Some((
                        handle,
                        Graph { inputs, outputs, read: Named::default(), written: Named::default(), part: 0 },
                    ));
                    Ok(())
                }
                (Op::GraphEndARM, Some((_, graph))) => {
                    ensure!(graph.part == 2, "a graph must set an output");
                    open = None;
                    Ok(())
                }
                (_, Some((start, graph))) => {
                    let is_foreign = |&id: &Id| {
                        let def = self.module.def_id(id);
                        sites.place(def) < sites.place(*start) && sites.is_after_globals(def)
                    };
                    match inst.ids().find(is_foreign) {
                        Some(id) => fail!("{id} belongs to another graph"),
                        None => self.check_in_graph(inst, graph),
                    }
                }
                (Op::Line | Op::NoLine | Op::Nop, None) => Ok(()),
                (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, None) => {
                    self.check_extended_outside_block(inst)
                }
                (_, None) => fail!("the instruction must be in a graph"),
            })?;
        }
        ensure!(open.is_none(), "a graph must end with OpGraphEndARM");
        ensure!(!names.is_empty(), "the capability GraphARM needs an OpGraphEntryPointARM");
        Ok(())
    }

    fn check_graph_entry_point(&self, inst: Inst<'_>) -> Checked {
        ensure!(self.op_of(inst.id(0)) == Op::GraphARM, "{} must be a graph", inst.id(0));
        self.expect(inst.id(0), declared_by(Op::TypeGraphARM), "the graph")?;
        let types = self.module.def(self.module.type_of(inst.id(0))).ids();
        let held = inst.ids().skip(1).map(|id| {
            let variable = self.variable(self.module.def(id));
            variable
                .filter(|variable| variable.class == StorageClass::UniformConstant)
                .and_then(|variable| variable.data)
        });
        ensure!(
            held.eq(types.map(Some)),
            "the interface must be a UniformConstant variable for each input and output"
        );
        Ok(())
    }

    fn check_in_graph(&self, inst: Inst<'_>, graph: &mut Graph<'_>) -> Checked {
        let part = match inst.op() {
            Op::GraphInputARM => 0,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::CompositeExtract => 1,
            Op::GraphSetOutputARM => 2,
            Op::Line | Op::NoLine | Op::Nop => return Ok(()),
            _ => fail!("the instruction cannot stand in a graph"),
        };
        ensure!(
            std::mem::replace(&mut graph.part, part) <= part,
            "a graph has its inputs first and its outputs last"
        );
        match inst.op() {
            Op::GraphInputARM => {
                self.check_graph_port(inst.ty(), inst.operands(), graph.inputs, &mut graph.read)
            }
            Op::GraphSetOutputARM => {
                let ty = self.module.type_of(inst.id(0));
                self.check_graph_port(ty, &inst.operands()[1..], graph.outputs, &mut graph.written)
            }
            _ => self.check_operation(inst.into()),
        }
    }

    /// Checks that `indices` name one of `ports`, or an element of one, that has the type `ty`.
    fn check_graph_port(&self, ty: Id, indices: &[u32], ports: &[u32], named: &mut Named) -> Checked {
        indices.iter().try_for_each(|&index| self.expect(Id(index), INT32, "each index"))?;
        let value = |at: usize| self.module.int_constant(Id(*indices.get(at)?));
        let Some(index) = value(0) else { return Ok(()) };
        let Some(mut port) = ports.get(index as usize).copied().map(Id) else {
            fail!("the graph's type has no input or output {index}")
        };
        if indices.len() > 1 {
            let length = self.module.member_count(port);
            ensure!(
                value(1).zip(length).is_none_or(|(element, length)| element < length),
                "there is no such element"
            );
            ensure!(self.types[port].element != port, "only an array has elements");
            port = self.member(port, 0)?;
        }
        ensure!(ty == port, "the type must be {port}, as in the graph's type");
        ensure!(
            indices.len() > 1 && value(1).is_none() || named.insert((index, value(1))),
            "the graph names this input or output twice"
        );
        Ok(())
    }
}
