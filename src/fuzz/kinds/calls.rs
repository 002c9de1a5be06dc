//! Code that moves into a function, or out of one.
//!
//! The invocations that make a call together return from it together. So a call is as a region that
//! all leave at its end, and either may hold barriers and subgroup operations.

use std::collections::BTreeSet;

use spirv::{Op, StorageClass};

use super::Rewrite;
use super::region::Region;
use super::returns::{gather_returns, is_return, wrap_in_breakable};
use crate::analysis::BlockIndex;
use crate::fuzz::behaviour::is_debug_info;
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, Renaming, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::ir::{Block, Id, InstId, Type};

record! {
    /// Moves the code from before one instruction to before another into a new function. What it
    /// uses become parameters, and what later code uses is returned, in a struct if there is much.
    OutlineRegion { from: Descriptor, to: Descriptor }
}

impl OutlineRegion {
    /// Whether `value` can be an argument. A pointer must be a whole variable (§2.16.1).
    fn can_pass(cx: &Context<'_>, value: Id) -> bool {
        let def = cx.module.def(value);
        let is_local = matches!(cx.module.ty(def.ty()), Type::Pointer { class: StorageClass::Function, .. });
        cx.is_movable(value)
            || is_local
                && matches!(def.op(), Op::Variable | Op::FunctionParameter)
                && cx.is_undecorated(value)
    }
}

impl Rewrite for OutlineRegion {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Region::pick_short(pick).map(|(from, to)| Self { from, to })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let region = Region::find(cx, self.from, self.to)?;
        let (debug, code): (Vec<Point>, Vec<Point>) =
            region.points(cx).partition(|&point| is_debug_info(cx.inst(point)));
        require(!code.is_empty() && !code.iter().any(|&point| is_return(cx.inst(point).op())))?;
        let is_input = |&id: &Id| match cx.home(id) {
            Home::Code(def) => !region.contains(def),
            home => matches!(home, Home::Parameter(_)),
        };
        let inputs: BTreeSet<Id> =
            code.iter().flat_map(|&point| cx.inst(point).ids()).filter(is_input).collect();
        let outputs = region.escaping(cx);
        require(
            inputs.iter().all(|&value| Self::can_pass(cx, value))
                && outputs.keys().all(|&value| cx.is_movable(value)),
        )?;
        let cut = region.isolate(edit)?;
        debug.iter().try_for_each(|&point| edit.unlink(cx.handle(point)))?;
        edit.discard(debug.iter().map(|&point| cx.inst(point).result()))?;

        let (values, types): (Vec<u32>, Vec<u32>) =
            outputs.keys().map(|&value| (value.0, cx.module.type_of(value).0)).unzip();
        edit.seek_end(cut.last)?;
        let (returned, result) = match (&types[..], &values[..]) {
            ([], _) => (edit.void()?, None),
            (&[ty], &[value]) => (Id(ty), Some(value)),
            _ => {
                let record = edit.declare(Op::TypeStruct, Id::NONE, &types)?;
                (record, Some(edit.value(Op::CompositeConstruct, record, &values)?.0))
            }
        };
        edit.terminate(
            cut.last,
            if result.is_some() { Op::ReturnValue } else { Op::Return },
            result.as_slice(),
        )?;
        let (mut params, mut inside) = (Vec::new(), Renaming::default());
        for &input in &inputs {
            let (param, value) = edit.parameter(cx.module.type_of(input))?;
            params.push(param);
            inside.insert(input, value);
        }
        edit.rename(code.iter().map(|&point| cx.handle(point)), &inside);
        let blocks = edit.take_blocks(&cut.blocks);
        let function = edit.add_function(returned, params, blocks)?;

        edit.terminate(cut.before, Op::Branch, &[cut.after.0])?;
        edit.seek_end(cut.before)?;
        let operands: Vec<u32> = [function].iter().chain(&inputs).map(|id| id.0).collect();
        let call = edit.value(Op::FunctionCall, returned, &operands)?;
        let mut outside = Renaming::default();
        for (index, &value) in (0..).zip(&values) {
            outside.insert(Id(value), if values.len() == 1 { call } else { edit.extract(call, index)? });
        }
        edit.rename(outputs.into_values().flatten(), &outside);
        Some(())
    }
}

record! {
    /// Puts a copy of the callee's code in the place of a call. It must not return from inside a loop.
    InlineCall { instruction: Descriptor }
}

impl InlineCall {
    /// Moves the variables of the block `start` to the entry block. An initializer becomes a store.
    fn hoist_variables(edit: &mut Edit<'_>, start: Id) -> Option<()> {
        let insts = edit.block(start)?.insts.iter().copied();
        let variables: Vec<InstId> =
            insts.filter(|&inst| edit.module().inst(inst).op() == Op::Variable).collect();
        for variable in variables {
            let (id, operands) =
                (edit.module().inst(variable).result(), edit.module().inst(variable).operands().to_vec());
            edit.unlink(variable)?;
            if let [class, initializer] = operands[..] {
                edit.statement(Op::Store, &[id.0, initializer])?;
                edit.rewrite(variable, Op::Variable, &[class])?;
            }
            edit.seek_phis(edit.function().blocks[0].label)?;
            edit.place(variable);
        }
        Some(())
    }
}

impl Rewrite for InlineCall {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| inst.op() == Op::FunctionCall)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, module) = (edit.cx, edit.cx.module());
        let point = cx
            .find(self.instruction)
            .filter(|&point| cx.inst(point).op() == Op::FunctionCall && cx.can_cut(point))?;
        let call = cx.inst(point);
        let index = module
            .functions()
            .iter()
            .position(|function| function.id == call.id(0) && function.is_editable())?;
        let (callee, is_void) = (&module.functions()[index], module.ty(call.ty()) == Type::Void);
        require(
            index != point.function && (is_void || cx.is_plain(call.ty())) && cx.is_undecorated(callee.id),
        )?;
        let mut copy = Renaming::default();
        for (&param, argument) in callee.params.iter().zip(call.ids().skip(1)) {
            copy.insert(
                Some(module.inst(param).result()).filter(|&param| cx.is_undecorated(param))?,
                argument,
            );
        }
        let flow = cx.flow(Point { function: index, block: BlockIndex::ENTRY, at: 0 });
        let returns = BlockIndex::all()
            .zip(&callee.blocks)
            .filter(|(_, block)| is_return(module.inst(block.terminator()).op()));
        let nesting: Vec<_> = returns.map(|(block, _)| flow.structure.enclosing(block)).collect();
        require(!nesting.is_empty())?;

        edit.seek(point);
        let (before, after) = (edit.label(), edit.fresh()?);
        edit.fall_into(after)?;
        let blocks = edit.copy(&callee.blocks, &mut copy)?;
        let labels: Vec<Id> = blocks.iter().map(Block::label).collect();
        edit.insert_blocks(edit.position(after)?, blocks);
        edit.terminate(before, Op::Branch, &[labels[0].0])?;
        Self::hoist_variables(edit, labels[0])?;
        let results = gather_returns(edit, &labels, after)?;
        if nesting != [None] {
            wrap_in_breakable(edit, before, labels[0], after)?;
        }
        if is_void {
            edit.unlink(cx.handle(point))?;
            edit.discard([call.result()])
        } else {
            edit.set_incoming(cx.handle(point), results)
        }
    }
}

record! {
    /// Moves a terminator that ends the invocation, such as `OpKill`, into a function of its own.
    WrapTerminator { instruction: Descriptor }
}

fn ends_invocation(op: Op) -> bool {
    matches!(op, Op::Kill | Op::TerminateInvocation | Op::IgnoreIntersectionKHR | Op::TerminateRayKHR)
}

impl Rewrite for WrapTerminator {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| ends_invocation(inst.op()))? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction).filter(|&point| ends_invocation(cx.inst(point).op()))?;
        let (void, label) = (edit.void()?, edit.fresh()?);
        edit.module_mut().create(Op::Label, Id::NONE, label, &[]);
        let ending = edit.module_mut().create_statement(cx.inst(point).op(), &[]);
        let function = edit.add_function(void, Vec::new(), vec![Block { label, insts: vec![ending] }])?;
        edit.seek(point);
        edit.value(Op::FunctionCall, void, &[function.0])?;
        edit.rewrite(cx.handle(point), Op::Unreachable, &[])
    }
}
