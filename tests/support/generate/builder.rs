//! The module under construction, and how instructions get into it.

use std::collections::{BTreeSet, HashMap};
use std::slice::Chunks;

use spirv_fold::ir::TargetEnv;
use spirv_fold::spirv::{
    self, AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op,
    MemoryModel, Op, StorageClass,
};

use super::calls::{Callee, Function};
use super::choices::Choices;
use super::debug::DebugInfo;
use super::memory::Pointer;
use super::operands::Leaves;
use super::resources::Resources;
use super::types::{F32, Kind, Type, U32};
use super::{DENSE, Floats, INVOCATIONS, Program, ROW, SPECIAL, STEP, SpecBytes};

pub type Id = u32;

pub const GLSL: Id = 1;
pub const BUFFER: Id = 2;
pub const FILE: Id = 3;
pub const INVOCATION: Id = 4;

#[derive(Clone)]
pub struct Value {
    pub id: Id,
    pub ty: Type,
}

/// A run of instructions.
#[derive(Default)]
pub struct Code(pub Vec<u32>);

impl Code {
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.0.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.0.extend(operands);
    }
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub struct Builder<'a> {
    pub steps: Chunks<'a, u8>,
    /// What is left of the current step.
    pub choose: Choices<'a>,
    pub floats: Floats,
    pub env: TargetEnv,
    /// Whether it has nothing but idioms, in one block. Most rules show a fault on few of those.
    pub is_idiomatic: bool,
    /// Whether it has several invocations.
    pub has_several: bool,
    /// The group for each decoration, if the module applies them through groups.
    groups: Option<HashMap<Vec<u32>, Id>>,
    pub debug: Option<DebugInfo>,
    /// Those that only some modules have.
    pub capabilities: BTreeSet<Capability>,
    pub resources: Resources,

    bound: Id,
    pub names: Code,
    decorations: Code,
    globals: Code,
    pub functions: Code,
    declared: HashMap<(Op, Vec<u32>), Id>,
    pub interface: Vec<Id>,

    pub specs: Vec<SpecBytes>,
    pub spec_values: Vec<Value>,
    /// The Private variables that have an initializer.
    pub privates: Vec<Pointer>,
    pub callees: Vec<Callee>,
    pub function: Function,

    /// What the current expression is made of.
    pub leaves: Leaves,
    /// How many expressions are open.
    pub depth: u32,
    /// The bits of the last number, which the next may repeat or nearly so.
    pub last_bits: u64,
}

impl<'a> Builder<'a> {
    pub fn new(bytes: &'a [u8], floats: Floats) -> Self {
        let mut steps = bytes.chunks(STEP);
        let mut choose = Choices(steps.next().unwrap_or_default());
        let env = choose.pick(&[TargetEnv::Vulkan1_2, TargetEnv::Vulkan1_3, TargetEnv::Vulkan1_1]);
        // A driver takes long to compile these, and has none of our rules.
        let is_idiomatic = choose.one_in(6) && floats == Floats::All;
        Builder {
            env,
            is_idiomatic,
            has_several: choose.one_in(3) && !is_idiomatic,
            groups: choose.one_in(5).then(HashMap::new),
            debug: None,
            capabilities: BTreeSet::new(),
            resources: Resources::default(),
            steps,
            choose,
            floats,
            bound: INVOCATION + 1,
            names: Code::default(),
            decorations: Code::default(),
            globals: Code::default(),
            functions: Code::default(),
            declared: HashMap::new(),
            interface: Vec::new(),
            specs: Vec::new(),
            spec_values: Vec::new(),
            privates: Vec::new(),
            callees: Vec::new(),
            function: Function::default(),
            leaves: Leaves::Any,
            depth: 0,
            last_bits: 0,
        }
    }

    pub fn build(mut self) -> Program {
        if self.choose.one_in(5) {
            self.start_debug_info();
        }
        let mode = self.choose.weighted(&[
            (8, None),
            (1, Some((ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve))),
            (1, Some((ExecutionMode::RoundingModeRTZ, Capability::RoundingModeRTZ))),
            (1, Some((ExecutionMode::DenormFlushToZero, Capability::DenormFlushToZero))),
        ]);
        let rte = (ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE);
        let mode = if self.is_portable() { Some(rte) } else { mode };
        // These are the floats that near-identities get wrong: -0, a NaN, a denormal, infinity.
        let (extreme, noise) = (self.choose.pick(&[None, Some(1), Some(0x7f80_0000)]), self.choose.noise());
        let mut inputs: [Vec<u32>; 3] = std::array::from_fn(|_| self.input_buffer());
        let [zero, nan] = SPECIAL.map(|index| index as usize);
        (inputs[2][zero], inputs[2][nan]) = (0x8000_0000, 0x7fc0_0000);
        inputs[1][nan] = extreme.unwrap_or(inputs[1][nan]);
        for (input, dense) in inputs.iter_mut().zip([noise, !noise, noise >> 32]) {
            input[DENSE as usize] = dense as u32;
        }
        if self.has_several {
            // The fourth invocation is like the first, so that some agree where others do not.
            inputs = [0, 1, 2].map(|run| [0, 1, 2, 0, 1].map(|row| &inputs[(run + row) % 3][..]).concat());
        }
        self.declare_buffer();
        let main = self.define_main();

        let mut head = self.preamble(main, mode);
        head.push(Op::String, &[vec![FILE], string("generated")].concat());
        let header = vec![spirv::MAGIC_NUMBER, self.env.version().word(), 0, self.bound, 0];
        let words = [header, head.0, self.names.0, self.decorations.0, self.globals.0, self.functions.0];
        Program { words: words.concat(), env: self.env, inputs, specs: self.specs, floats: self.floats }
    }

    fn input_buffer(&mut self) -> Vec<u32> {
        let mut words = vec![0; ROW as usize];
        for (word, shape) in words[1..].iter_mut().zip([U32, U32, U32, U32, U32, F32, F32]) {
            *word = self.bits(shape) as u32;
        }
        words
    }

    fn declare_buffer(&mut self) {
        let word = self.type_id(U32);
        let (element, words) =
            if self.has_several { (self.strided_array(word, ROW, 1), ROW) } else { (word, 1) };
        let array = self.new_type(Op::TypeRuntimeArray, &[element]);
        self.decorate(array, Decoration::ArrayStride, &[4 * words]);
        let block = self.block(array);
        let pointer = self.declare_type(Op::TypePointer, &[StorageClass::StorageBuffer as u32, block]);
        self.globals.push(Op::Variable, &[pointer, BUFFER, StorageClass::StorageBuffer as u32]);
        self.bind(BUFFER, 0);
        if self.has_several {
            let pointer = self.pointer_type(StorageClass::Input, U32);
            self.globals.push(Op::Variable, &[pointer, INVOCATION, StorageClass::Input as u32]);
            let built_in = [INVOCATION, Decoration::BuiltIn as u32, BuiltIn::LocalInvocationIndex as u32];
            self.decorations.push(Op::Decorate, &built_in);
        }
    }

    /// The width that `LocalSize` states. A constant that nothing uses may override it.
    fn local_size(&mut self) -> u32 {
        if !self.has_several {
            return 1;
        }
        if self.env == TargetEnv::Vulkan1_3 || self.groups.is_some() && self.is_portable() {
            return INVOCATIONS;
        }
        let [width, one] = [INVOCATIONS, 1].map(|length| self.splat(U32, length.into()));
        let ty = self.type_id(U32.of_lanes(3));
        let size = self.global(Op::ConstantComposite, ty, &[width, one, one]);
        self.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
        // spirv-val lets no group make a built-in under Vulkan's rules.
        if self.groups.is_some() {
            self.env = if self.has_1_4() { TargetEnv::Universal1_5 } else { TargetEnv::Universal1_3 };
        }
        1
    }

    fn preamble(&mut self, main: Id, mode: Option<(ExecutionMode, Capability)>) -> Code {
        use Capability::*;
        let mut code = Code::default();
        self.capabilities.extend([
            Shader,
            Int8,
            Int16,
            Int64,
            Float16,
            Float64,
            DotProduct,
            DotProductInputAll,
        ]);
        self.capabilities
            .extend(mode.map(|mode| mode.1).into_iter().chain(self.is_portable().then_some(FloatControls2)));
        for &capability in &self.capabilities {
            code.push(Op::Capability, &[capability as u32]);
        }
        let is_physical = self.capabilities.contains(&PhysicalStorageBufferAddresses);
        let extensions = [
            ("SPV_KHR_integer_dot_product", true),
            ("SPV_KHR_float_controls", true),
            ("SPV_KHR_float_controls2", self.is_portable()),
            ("SPV_KHR_maximal_reconvergence", self.has_several),
            ("SPV_KHR_physical_storage_buffer", is_physical),
            ("SPV_KHR_non_semantic_info", self.debug.is_some()),
            (
                "SPV_EXT_descriptor_indexing",
                self.capabilities.contains(&StorageTexelBufferArrayDynamicIndexing),
            ),
        ];
        for (extension, _) in extensions.into_iter().filter(|(_, is_used)| *is_used) {
            code.push(Op::Extension, &string(extension));
        }
        code.push(Op::ExtInstImport, &[vec![GLSL], string("GLSL.std.450")].concat());
        if let Some(debug) = self.debug {
            code.push(
                Op::ExtInstImport,
                &[vec![debug.set], string("NonSemantic.Shader.DebugInfo.100")].concat(),
            );
        }
        let addressing =
            if is_physical { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        code.push(Op::MemoryModel, &[addressing as u32, MemoryModel::GLSL450 as u32]);
        let others = if self.has_1_4() { &self.interface[..] } else { &[] };
        let input = self.has_several.then_some(INVOCATION);
        let entry = [ExecutionModel::GLCompute as u32, main];
        code.push(Op::EntryPoint, &[&entry[..], &string("main"), input.as_slice(), others].concat());
        code.push(Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, self.local_size(), 1, 1]);
        if self.has_several {
            code.push(Op::ExecutionMode, &[main, ExecutionMode::MaximallyReconvergesKHR as u32]);
        }
        for width in [16, 32, 64] {
            if let Some((mode, _)) = mode {
                code.push(Op::ExecutionMode, &[main, mode as u32, width]);
            }
            if self.is_portable() {
                let (ty, no_flags) = (self.type_id(F32.of_width(width)), self.splat(U32, 0));
                let mode = ExecutionMode::FPFastMathDefault as u32;
                code.push(Op::ExecutionModeId, &[main, mode, ty, no_flags]);
            }
        }
        code
    }

    pub fn is_portable(&self) -> bool {
        self.floats == Floats::Portable
    }

    pub fn has_1_4(&self) -> bool {
        self.env.version() > TargetEnv::Vulkan1_1.version()
    }

    /// Goes on with the bytes of the next step, for a statement that needs more than its own.
    pub fn next_step(&mut self) {
        self.choose = Choices(self.steps.next().unwrap_or_default());
    }

    pub fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, parameters: &[u32]) {
        let words = [&[decoration as u32], parameters].concat();
        let Some(mut groups) = self.groups.take() else {
            return self.decorations.push(Op::Decorate, &[vec![target], words].concat());
        };
        let group = *groups.entry(words).or_insert_with_key(|words| {
            let group = self.fresh();
            self.decorations.push(Op::Decorate, &[&[group], &words[..]].concat());
            self.decorations.push(Op::DecorationGroup, &[group]);
            group
        });
        self.decorations.push(Op::GroupDecorate, &[group, target]);
        self.groups = Some(groups);
    }

    /// A type that is not shared with those like it, so that it can have a layout.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.globals.push(op, &[&[id], operands].concat());
        id
    }

    /// An array type whose elements lie `words` apart.
    pub fn strided_array(&mut self, element: Id, length: u32, words: u32) -> Id {
        let length = self.splat(U32, length.into());
        let array = self.new_type(Op::TypeArray, &[element, length]);
        self.decorate(array, Decoration::ArrayStride, &[4 * words]);
        array
    }

    pub fn place_members(&mut self, ty: Id, offsets: &[u32]) {
        for (member, &offset) in (0..).zip(offsets) {
            self.decorations.push(Op::MemberDecorate, &[ty, member, Decoration::Offset as u32, offset]);
        }
    }

    /// The type of a buffer that has one member.
    pub fn block(&mut self, member: Id) -> Id {
        let block = self.new_type(Op::TypeStruct, &[member]);
        self.decorate(block, Decoration::Block, &[]);
        self.place_members(block, &[0]);
        block
    }

    pub fn bind(&mut self, variable: Id, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        self.interface.push(variable);
    }

    /// The one declaration of a type.
    pub fn declare_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_type(op, operands);
            self.declared.insert(key, id);
            id
        })
    }

    pub fn type_id(&mut self, ty: impl Into<Type>) -> Id {
        let (op, operands) = match ty.into() {
            Type::Lanes(shape) if shape.lanes > 1 => {
                (Op::TypeVector, vec![self.type_id(shape.scalar()), shape.lanes])
            }
            Type::Lanes(shape) => match shape.kind {
                Kind::Bool => (Op::TypeBool, Vec::new()),
                Kind::Float => (Op::TypeFloat, vec![shape.width]),
                kind => (Op::TypeInt, vec![shape.width, (kind == Kind::Signed).into()]),
            },
            Type::Matrix(column, count) => (Op::TypeMatrix, vec![self.type_id(column), count]),
            Type::Array(element, length) => {
                (Op::TypeArray, vec![self.type_id(*element), self.splat(U32, length.into())])
            }
            Type::Struct(members) => (Op::TypeStruct, members.iter().map(|ty| self.type_id(ty)).collect()),
        };
        self.declare_type(op, &operands)
    }

    /// A new instruction at module scope.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.globals.push(op, &[&[ty, id], operands].concat());
        id
    }

    /// A constant, shared with those like it.
    pub fn declare(&mut self, op: Op, ty: impl Into<Type>, operands: &[u32]) -> Id {
        let ty = self.type_id(ty);
        let key = (op, [&[ty], operands].concat());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.global(op, ty, operands);
            self.declared.insert(key, id);
            id
        })
    }

    /// Adds an instruction with no result to the current block.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        if matches!(op, Op::SelectionMerge | Op::LoopMerge) {
            self.define_described();
        }
        self.function.cost += self.function.repeats;
        self.function.code.push(op, operands);
    }

    /// Adds an instruction with a result of the type `ty` to the current block.
    pub fn emit_typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.fresh();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    /// Computes a value: in the current block, or at specialization if that is what the leaves are.
    pub fn op(&mut self, op: Op, ty: impl Into<Type>, operands: &[u32]) -> Id {
        let ty = self.type_id(ty);
        match (self.leaves, op) {
            (Leaves::Specialized, Op::CompositeConstruct) => {
                self.global(Op::SpecConstantComposite, ty, operands)
            }
            (Leaves::Specialized, _) => {
                self.global(Op::SpecConstantOp, ty, &[&[op as u32], operands].concat())
            }
            _ => self.emit_typed(op, ty, operands),
        }
    }

    pub fn glsl(&mut self, op: GlslStd450Op, ty: impl Into<Type>, operands: &[Id]) -> Id {
        self.op(Op::ExtInst, ty, &[&[GLSL, op as u32], operands].concat())
    }
}
