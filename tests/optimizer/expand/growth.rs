//! Growth and work stay bounded. Without the bounds these would not end, or run out of memory.

use spirv_fold::passes::Builtin::{Inline, RemoveDeadFunctions};
use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options, Pipeline, Prepared, Specialization, validate};

use super::{assemble, assert_equivalent, at, count, optimize, run};

fn with_main(rest: &str, body: &str) -> Module {
    assemble(&format!(
        "{rest}%main = OpFunction %void None %main_type
        %entry = OpLabel
        %out = OpAccessChain %word_ptr %buffer %u0 %u0
        %x = OpLoad %uint %out
        {body}
        OpReturn
        OpFunctionEnd"
    ))
}

#[test]
fn one_walk_follows_a_chain_of_lookups_in_a_table() {
    let link = |n| format!("%p{n} = OpAccessChain %local_uint %v %i{n}\n%i{} = OpLoad %uint %p{n}\n", n + 1);
    let module = assemble(&format!(
        "%table = OpConstantComposite %list %u1 %u2 %u3 %u0
        %main = OpFunction %void None %main_type\n%entry = OpLabel\n%v = OpVariable %local_list Function %table
        %i0 = OpCopyObject %uint %u0\n{}%out = OpAccessChain %word_ptr %buffer %u0 %u0
        OpStore %out %i99\nOpReturn\nOpFunctionEnd",
        (0..99).map(link).collect::<String>()
    ));
    for level in [Level::Fold, Level::Speed] {
        let mut result = module.clone();
        let report = Pipeline::new(&at(level).explain(true)).run(&mut result).unwrap();
        let rules = report.explanations().iter().filter_map(|each| each.rule.as_deref());
        assert_eq!(rules.filter(|&rule| rule == "load-constant").count(), 99);
        assert_eq!(count(&result, Op::Load), 0);
        assert_equivalent(&module, &result);
    }
}

/// `%main` calls `%f{depth}`. `body(n)` makes `%r{n}` of `%p{n}`, and `%f0` stores its argument.
fn call_chain(depth: usize, body: impl Fn(usize) -> String) -> Module {
    let function = |n| {
        let leaf = || {
            "%to = OpAccessChain %word_ptr %buffer %u0 %p0\nOpStore %to %p0\n%r0 = OpLoad %uint %to".into()
        };
        let body = if n == 0 { leaf() } else { body(n) };
        format!(
            "%f{n} = OpFunction %uint None %unary_type\n%p{n} = OpFunctionParameter %uint\n%l{n} = OpLabel\n{body}\nOpReturnValue %r{n}\nOpFunctionEnd\n"
        )
    };
    with_main(
        &(0..=depth).map(function).collect::<String>(),
        &format!("%y = OpFunctionCall %uint %f{depth} %x\nOpStore %out %y"),
    )
}

/// `body` in a loop of `%trips` trips, whose ids end in `n`, and whose counter is `%i{n}`.
fn counted(n: usize, control: &str, body: &str) -> String {
    format!(
        "OpBranch %before{n}
        %before{n} = OpLabel
        OpBranch %header{n}
        %header{n} = OpLabel
        %i{n} = OpPhi %uint %u0 %before{n} %next{n} %latch{n}
        %more{n} = OpULessThan %bool %i{n} %trips
        OpLoopMerge %merge{n} %latch{n} {control}
        OpBranchConditional %more{n} %body{n} %merge{n}
        %body{n} = OpLabel
        {body}
        OpBranch %latch{n}
        %latch{n} = OpLabel
        %next{n} = OpIAdd %uint %i{n} %u1
        OpBranch %header{n}
        %merge{n} = OpLabel\n"
    )
}

/// Adds `%x` to the word at `%i{n}`.
fn update(n: usize) -> String {
    format!(
        "%to{n} = OpAccessChain %word_ptr %buffer %u0 %i{n}\n%old{n} = OpLoad %uint %to{n}\n%new{n} = OpIAdd %uint %old{n} %x\nOpStore %to{n} %new{n}"
    )
}

fn nest(depth: usize, trips: u32) -> Module {
    with_main(
        &format!("%trips = OpConstant %uint {trips}\n"),
        &(0..depth).fold(update(0), |body, n| counted(n, "Unroll", &body)),
    )
}

fn valid_result(module: &Module, options: &Options) -> Module {
    let result = optimize(module, options);
    validate::validate(&result, &validate::Options::default()).unwrap();
    result
}

#[test]
fn a_call_tree_that_doubles_keeps_its_calls() {
    let twice = |n| {
        format!(
            "%t{n} = OpFunctionCall %uint %f{m} %p{n}\n%square{n} = OpIMul %uint %t{n} %t{n}
            %r{n} = OpFunctionCall %uint %f{m} %square{n}",
            m = n - 1
        )
    };
    let module = call_chain(30, twice);
    let result = valid_result(&module, &at(Level::Speed));
    // Once the budget is spent, the copies that have been begun are finished, and the callees stay.
    assert!(
        count(&result, Op::FunctionCall) >= 2 && result.code_size() <= 8192 + (9 + 2) * module.code_size()
    );
    assert!(valid_result(&module, &at(Level::Size)).code_size() <= module.code_size());
}

#[test]
fn a_result_comes_back_through_more_calls_than_there_are_sure_rounds() {
    let function = |n| {
        format!(
            "%f{n} = OpFunction %uint None %unary_type\n%p{n} = OpFunctionParameter %uint\n%l{n} = OpLabel
            %to{n} = OpAccessChain %word_ptr %buffer %u0 %p{n}\nOpStore %to{n} %p{n}\n%t{n} = {}
            %r{n} = OpIAdd %uint %t{n} %u1\nOpReturnValue %r{n}\nOpFunctionEnd\n",
            if n == 0 {
                "OpCopyObject %uint %u0".into()
            } else {
                format!("OpFunctionCall %uint %f{} %p{n}", n - 1)
            }
        )
    };
    let module = with_main(
        &(0..40).map(function).collect::<String>(),
        "%y = OpFunctionCall %uint %f39 %x\nOpStore %out %y",
    );
    let result = valid_result(&module, &at(Level::Fold));
    assert_eq!(count(&result, Op::IAdd), 0);
    assert!(result.to_text().contains("OpConstant %uint 40"));
}

#[test]
fn an_insert_hides_thousands_of_earlier_ones() {
    let insert = |n| format!("%w{} = OpCompositeInsert %wrapper %x %w{n} 0 {}\n", n + 1, n % 4);
    let module = with_main(
        "%wrapper = OpTypeStruct %list %uint\n%zeros = OpConstantNull %list
        %wrapper_ptr = OpTypePointer Workgroup %wrapper\n%shared = OpVariable %wrapper_ptr Workgroup
        %shared_uint = OpTypePointer Workgroup %uint\n",
        &format!(
            "%w0 = OpLoad %wrapper %shared\n{}%last = OpCompositeInsert %wrapper %zeros %w3000 0\nOpStore %shared %last
            %from = OpAccessChain %shared_uint %shared %u1\n%y = OpLoad %uint %from\nOpStore %out %y",
            (0..3000).map(insert).collect::<String>()
        ),
    );
    assert_eq!(count(&optimize(&module, &at(Level::Fold)), Op::CompositeInsert), 1);
}

#[test]
fn a_long_chain_of_calls_collapses() {
    let module = call_chain(3000, |n| {
        format!("%t{n} = OpFunctionCall %uint %f{} %p{n}\n%r{n} = OpBitwiseXor %uint %t{n} %p{n}", n - 1)
    });
    assert_eq!(valid_result(&module, &at(Level::Size)).functions().len(), 1);
}

#[test]
fn calls_that_stay_leave_fuel_for_the_chain_behind_them() {
    let link = |n| {
        format!(
            "%f{n} = OpFunction %uint None %unary_type\n%p{n} = OpFunctionParameter %uint\n%l{n} = OpLabel
            %s{n} = OpIMul %uint %p{n} %p{n}\n%r{n} = {} %s{n}\nOpReturnValue %r{n}\nOpFunctionEnd\n",
            if n == 0 { "OpNot %uint".into() } else { format!("OpFunctionCall %uint %f{}", n - 1) }
        )
    };
    let call = |n| {
        format!(
            "OpBranch %b{n}\n%b{n} = OpLabel\n%y{n} = OpFunctionCall %uint %f600 %x\nOpStore %out %y{n}\n"
        )
    };
    let module = with_main(&(0..=600).map(link).collect::<String>(), &(0..600).map(call).collect::<String>());
    let one_walk = Pipeline::empty(&at(Level::Size)).then(Inline).then(RemoveDeadFunctions);
    assert_eq!(run(&module, &one_walk).functions().len(), 2);
}

#[test]
fn a_long_row_of_calls_in_one_block_folds() {
    let call = |n| format!("%r{} = OpFunctionCall %uint %next %r{n}\n", n + 1);
    let module = with_main(
        "%next = OpFunction %uint None %unary_type\n%p = OpFunctionParameter %uint\n%l = OpLabel
        %sum = OpIAdd %uint %p %u1\nOpReturnValue %sum\nOpFunctionEnd\n",
        &format!(
            "%r0 = OpCopyObject %uint %u0\n{}OpStore %out %r3000",
            (0..3000).map(call).collect::<String>()
        ),
    );
    for level in [Level::Fold, Level::Size, Level::Speed] {
        let result = valid_result(&module, &at(level));
        assert_eq!(count(&result, Op::FunctionCall), 0);
        assert!(result.to_text().contains("OpConstant %uint 3000"));
    }
}

#[test]
fn inlining_keeps_to_the_nesting_limit() {
    let module = call_chain(1100, |n| {
        format!(
            "%c{n} = OpINotEqual %bool %p{n} %u0
            OpSelectionMerge %m{n} None
            OpBranchConditional %c{n} %y{n} %m{n}
            %y{n} = OpLabel
            %a{n} = OpIMul %uint %p{n} %p{n}
            %t{n} = OpFunctionCall %uint %f{} %a{n}
            OpBranch %m{n}
            %m{n} = OpLabel
            %r{n} = OpPhi %uint %p{n} %l{n} %t{n} %y{n}",
            n - 1
        )
    });
    assert!((2..10).contains(&valid_result(&module, &at(Level::Speed)).functions().len()));
}

#[test]
fn recursion_stays() {
    let module = call_chain(3, |n| {
        format!("%t{n} = OpFunctionCall %uint %f{} %p{n}\n%r{n} = OpFunctionCall %uint %f3 %t{n}", n - 1)
    });
    assert_eq!(count(&optimize(&module, &at(Level::Speed)), Op::FunctionCall), 4);
}

#[test]
fn nested_loops_of_a_million_trips_stay() {
    let module = nest(3, 1_000_000);
    let result = valid_result(&module, &at(Level::Speed));
    assert_eq!(count(&result, Op::LoopMerge), 3);
    assert!(result.code_size() <= module.code_size());
}

#[test]
fn a_deep_nest_of_short_loops_keeps_to_the_budget() {
    let module = nest(500, 2);
    assert!(
        valid_result(&module, &at(Level::Speed)).code_size()
            <= module.code_size() + Options::DEFAULT_UNROLL_BUDGET
    );
}

#[test]
fn lines_do_not_use_up_what_a_loop_may_visit() {
    for lines in [0, 40] {
        let add = "%old = OpLoad %uint %sum\n%new = OpIAdd %uint %old %i0\nOpStore %sum %new\n";
        let module = with_main(
            "%file = OpString \"a.comp\"\n%trips = OpConstant %uint 400\n%sum = OpVariable %private_uint Private %u0\n",
            &(counted(0, "None", &("OpLine %file 1 1\n".repeat(lines) + add))
                + "%total = OpLoad %uint %sum\nOpStore %out %total"),
        );
        assert!(
            optimize(&module, &at(Level::Speed)).to_text().contains("OpConstant %uint 79800"),
            "{lines} lines"
        );
    }
}

#[test]
fn the_budget_is_for_the_whole_module() {
    let module = with_main(
        "%trips = OpConstant %uint 20\n",
        &(0..10).map(|n| counted(n, "Unroll", &update(n))).collect::<String>(),
    );
    let folded = optimize(&module, &Options::new()).code_size();
    let loops_left = [0, 200, 10_000].map(|budget| {
        let result = optimize(&module, &at(Level::Speed).unroll_budget(budget));
        assert_equivalent(&module, &result);
        assert!(result.code_size() <= folded + budget);
        count(&result, Op::LoopMerge)
    });
    assert!(matches!(loops_left, [10, 1..=9, 0]), "{loops_left:?}");
    assert_eq!(count(&optimize(&module, &at(Level::Speed).unroll_budget(usize::MAX)), Op::LoopMerge), 0);
}

#[test]
fn a_prepared_module_unrolls_for_each_variant() {
    let module = with_main(
        "OpDecorate %trips SpecId 0\n%trips = OpSpecConstant %uint 1\n",
        &counted(0, "Unroll", &update(0)),
    );
    let prepared = Prepared::new(&module.to_words(), &at(Level::Speed)).unwrap();
    for trips in [0_u32, 1, 9] {
        let variant =
            Module::from_words(&prepared.specialize(&Specialization::new().set(0, trips)).unwrap()).unwrap();
        assert_eq!([Op::LoopMerge, Op::Store].map(|op| count(&variant, op)), [0, trips as usize]);
    }
}
