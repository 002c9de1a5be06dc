//! Conversion from and to `rspirv::dr::Module`.
//!
//! rspirv's loader refuses many real modules, so the value is built directly. It assembles to the
//! words that the module has, and where rspirv has no way to hold them the conversion fails.

use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::grammar::INSTRUCTION_TABLE;
use rustc_hash::FxHashMap;
use spirv::Op;

use super::ReadError;
use crate::grammar::{self, Kind, Operand, Section, enumerants};
use crate::ir::{Id, InstId, Module, Version};

/// An opcode that `rspirv::dr::Module` has no way to hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rspirv cannot hold opcode {opcode}, which is newer than its grammar")]
pub struct ExchangeError {
    opcode: u16,
}

impl TryFrom<&dr::Module> for Module {
    type Error = ReadError;

    /// Reads a module that rspirv holds. One without a header is taken for SPIR-V 1.6, and a bound
    /// that has fallen behind the ids is raised.
    fn try_from(module: &dr::Module) -> Result<Module, ReadError> {
        let mut words = Vec::new();
        if module.header.is_none() {
            words.extend([spirv::MAGIC_NUMBER, Version::new(1, 6).0, 0, 0, 0]);
        }
        module.assemble_into(&mut words);
        words[3] = words[3].max(bound_of(module));
        Module::from_words(&words)
    }
}

impl TryFrom<&Module> for dr::Module {
    type Error = ExchangeError;

    /// Gives the module to rspirv.
    ///
    /// rspirv has no place for an instruction outside a block, mostly an `OpLine`, so each goes where
    /// it is written back in order: to the end of the block before it, among the parameters, or, between
    /// two functions, among the parameters of a function that has no `def`. An operand that is newer than
    /// the grammar, and a string that is not UTF-8, become `LiteralBit32` words.
    fn try_from(module: &Module) -> Result<dr::Module, ExchangeError> {
        let mut converter = Converter { module, classes: FxHashMap::default() };
        let mut section = |section| converter.all(module.section(section));
        let mut out = dr::Module {
            capabilities: section(Section::Capabilities)?,
            extensions: section(Section::Extensions)?,
            ext_inst_imports: section(Section::Imports)?,
            // There is room for one instruction of this section. Any other joins the next.
            entry_points: [section(Section::MemoryModel)?, section(Section::EntryPoints)?].concat(),
            execution_modes: section(Section::ExecutionModes)?,
            debug_string_source: section(Section::Sources)?,
            debug_names: section(Section::Names)?,
            debug_module_processed: section(Section::Processes)?,
            annotations: section(Section::Annotations)?,
            types_global_values: section(Section::Globals)?,
            ..dr::Module::new()
        };
        out.memory_model = Some(out.entry_points.remove(0));
        for inst in module.instructions().skip(module.sections.iter().map(Vec::len).sum()) {
            file(&mut out, converter.instruction(inst)?);
        }
        let header = module.header;
        let bound = header.bound.max(bound_of(&out));
        out.header = Some(dr::ModuleHeader {
            magic_number: spirv::MAGIC_NUMBER,
            version: header.version.0,
            generator: header.generator,
            bound,
            reserved_word: header.schema,
        });
        Ok(out)
    }
}

/// The lowest bound that covers the results in `module`.
fn bound_of(module: &dr::Module) -> u32 {
    module.all_inst_iter().filter_map(|inst| inst.result_id).max().map_or(0, |id| id.saturating_add(1))
}

/// Adds an instruction that follows the globals to the end of `out`.
fn file(out: &mut dr::Module, inst: dr::Instruction) {
    let op = inst.class.opcode;
    match out.functions.last_mut() {
        _ if op == Op::Function => {
            out.functions.push(dr::Function { def: Some(inst), ..dr::Function::new() })
        }
        None => out.types_global_values.push(inst),
        Some(dr::Function { end: Some(_), .. }) => {
            out.functions.push(dr::Function { parameters: vec![inst], ..dr::Function::new() })
        }
        Some(function) => match function.blocks.last_mut() {
            _ if op == Op::FunctionEnd => function.end = Some(inst),
            _ if op == Op::Label => {
                function.blocks.push(dr::Block { label: Some(inst), instructions: Vec::new() })
            }
            Some(block) => block.instructions.push(inst),
            None => function.parameters.push(inst),
        },
    }
}

struct Converter<'m> {
    module: &'m Module,
    /// rspirv's own lookup is linear.
    classes: FxHashMap<Op, &'static rspirv::grammar::Instruction<'static>>,
}

impl Converter<'_> {
    fn all(&mut self, insts: &[InstId]) -> Result<Vec<dr::Instruction>, ExchangeError> {
        insts.iter().map(|&inst| self.instruction(inst)).collect()
    }

    fn instruction(&mut self, handle: InstId) -> Result<dr::Instruction, ExchangeError> {
        let inst = self.module.inst(handle);
        let opcode = inst.opcode();
        let info = inst.info().filter(|info| !info.is_newer).ok_or(ExchangeError { opcode })?;
        let (words, mut operands, mut end) = (inst.operands(), Vec::new(), 0);
        let walked = grammar::walk(info, words, self.module.layout_context(info.op, words), |operand| {
            end = operand.at + operand.words.len();
            match typed(operand) {
                Some(typed) => operands.push(typed),
                None => operands.extend(literals(operand.words)),
            }
        });
        if walked.is_err() {
            operands.extend(literals(&words[end..]));
        }
        Ok(dr::Instruction {
            class: self.classes.entry(info.op).or_insert_with(|| INSTRUCTION_TABLE.get(info.op)),
            result_type: inst.result_type().map(Id::word),
            result_id: inst.result_id().map(Id::word),
            operands,
        })
    }
}

fn literals(words: &[u32]) -> impl Iterator<Item = dr::Operand> {
    words.iter().copied().map(dr::Operand::LiteralBit32)
}

/// The operand that rspirv's loader would give, unless that is plain words.
fn typed(Operand { kind, words, .. }: Operand<'_>) -> Option<dr::Operand> {
    Some(match (kind, words) {
        (Kind::IdRef, &[id]) => dr::Operand::IdRef(id),
        (Kind::IdScope, &[id]) => dr::Operand::IdScope(id),
        (Kind::IdMemorySemantics, &[id]) => dr::Operand::IdMemorySemantics(id),
        (Kind::LiteralString, _) => dr::Operand::LiteralString(grammar::exact_string(words)?),
        (Kind::LiteralContextDependentNumber, &[low, high]) => {
            dr::Operand::LiteralBit64(u64::from(high) << 32 | u64::from(low))
        }
        (Kind::LiteralExtInstInteger, &[number]) => dr::Operand::LiteralExtInstInteger(number),
        (Kind::LiteralSpecConstantOpInteger, &[op]) => {
            dr::Operand::LiteralSpecConstantOpInteger(Op::from_u32(op)?)
        }
        _ => enumerants::typed(kind, words[0])?,
    })
}
