//! What `check` allows, each beside a near miss that it must find.

use spirv_fold::Module;
use spirv_fold::interp::CheckOptions;
use spirv_fold::interp::Verdict::{Different, Same, Unknown};
use spirv_fold::passes::Specialization;

use super::execution::exchange;
use super::shader::{assert_modules, assert_verdict, shader};

#[test]
fn a_difference_comes_with_its_input() {
    let comparison = assert_verdict(
        "%r = OpIAdd %uint %x %y; store %u2 %r",
        "%r = OpISub %uint %x %y; store %u2 %r",
        Different,
    );
    let difference = comparison.difference().unwrap();
    assert!(difference.starts_with("binding 0:0, byte 8 is "), "{difference}");
    assert!(difference.contains("\n  binding 0:0, byte 4: "), "{difference}");
}

#[test]
fn a_comparison_with_a_rare_constant_is_met() {
    let lines = |value| {
        format!(
            "%c = OpConstant %uint 77123; %is = OpIEqual %bool %x %c; %r = OpSelect %uint %is {value} %u0; store %u1 %r"
        )
    };
    assert_verdict(&lines("%u1"), &lines("%u2"), Different);
}

#[test]
fn only_the_first_module_may_be_undefined() {
    let (vague, definite) = ("store %u0 %undef; store %u1 %x", "store %u0 %u3; store %u1 %x");
    assert_verdict(vague, definite, Same);
    assert_verdict(definite, vague, Different);
    assert_verdict("store %u0 %u0", "%r = OpBitwiseAnd %uint %undef %u0; store %u0 %r", Same);
    let dividing = "%r = OpUDiv %uint %u1 %y; store %u0 %x; store %u1 %u4";
    assert_verdict(dividing, "store %u1 %u4", Same);
    assert_verdict("store %u1 %u4", dividing, Different);
}

#[test]
fn runs_that_prove_nothing_give_no_answer() {
    for lines in [
        "%r = OpUDiv %uint %x %u0; store %u0 %r",
        "store %u0 %undef",
        "OpBranch %l; %l = OpLabel; OpBranch %l; %end = OpLabel",
    ] {
        let comparison =
            assert_modules(&shader(lines), &shader("store %u0 %u1"), &CheckOptions::new().runs(4), Unknown);
        assert_eq!(comparison.inconclusive_runs(), comparison.runs());
    }
    assert_verdict("", "", Same);
    assert_verdict("", "store %u0 %u4", Different);
}

/// `rest` follows sin(1), or the float that many places above it, in `%s`.
fn sine(places: Option<i32>, rest: &str) -> String {
    let Some(places) = places else { return format!("%s = OpExtInst %float %glsl Sin %f1; {rest}") };
    format!("%bits = OpConstant %uint {}; %s = OpBitcast %float %bits; {rest}", 0x3f57_6aa4 + places)
}

#[test]
fn the_last_place_of_an_elementary_function_is_free() {
    let amplified =
        "%k = OpConstant %float 0.84147; %d = OpFSub %float %s %k; %r = OpFDiv %float %f1 %d; store %u0 %r";
    for rest in ["store %u0 %s", amplified] {
        assert_verdict(&sine(None, rest), &sine(Some(1), rest), Same);
        assert_verdict(&sine(None, rest), &sine(Some(-1), rest), Same);
        assert_verdict(&sine(None, rest), &sine(Some(100), rest), Different);
    }
    // Nothing is free where there is no such function.
    assert_verdict(&sine(Some(0), "store %u0 %s"), &sine(Some(1), "store %u0 %s"), Different);
}

#[test]
fn a_branch_on_the_last_place_is_no_difference() {
    let rest = "%next = OpConstant %uint 0x3f576aa5; %word = OpBitcast %uint %s; %is = OpIEqual %bool %word %next
                store %u0 %u0; OpBranchConditional %is %then %end; %then = OpLabel; store %u0 %u1; OpBranch %end; %end = OpLabel";
    assert_verdict(&sine(None, rest), &sine(Some(1), rest), Unknown);
}

#[test]
fn an_index_from_the_last_place_is_no_difference() {
    let rest = "%word = OpBitcast %uint %s; %last = OpBitwiseAnd %uint %word %u7; %u7 = OpConstant %uint 7";
    let [first, second] = [None, Some(3)].map(|places| sine(places, &format!("{rest}; store %last %word")));
    assert_verdict(&first, &second, Unknown);
}

#[test]
fn a_hash_of_what_noise_moves_may_be_anything() {
    let hashed = |value: &str| {
        shader(&format!(
            "{value}; %word = OpBitcast %uint %v; %prime = OpConstant %uint 16777619
             %hash = OpIMul %uint %word %prime; store %u0 %hash"
        ))
    };
    let cancelling = hashed("%d = OpFSub %float %fx %fy; %v = OpFSub %float %d %fx");
    let (negated, fast) =
        (hashed("%v = OpFNegate %float %fy"), CheckOptions::new().fast_math(true).runs(400));
    assert_modules(&cancelling, &negated, &fast, Same);
    assert_modules(&cancelling, &negated, &CheckOptions::new(), Different);
    assert_modules(&hashed("%v = OpCopyObject %float %fx"), &negated, &fast, Different);
}

#[test]
fn any_nan_stands_for_another() {
    assert_verdict("%r = OpFMul %float %fx %f1; store %u1 %r", "store %u1 %x", Same);
    let nan = "%f0 = OpConstant %float 0; %r = OpFDiv %float %f0 %f0; store %u1 %r";
    assert_verdict(nan, "%r = OpConstant %uint 0xffc00001; store %u1 %r", Same);
    assert_verdict(nan, "%r = OpConstant %uint 0x7f800000; store %u1 %r", Different);
}

#[test]
fn fast_math_has_a_tolerance() {
    let divide = shader("%c = OpConstant %float 3; %r = OpFDiv %float %fx %c; store %u1 %r");
    let multiply =
        |factor| shader(&format!("%c = OpConstant %float {factor}; %r = OpFMul %float %fx %c; store %u1 %r"));
    let fast = CheckOptions::new().fast_math(true);
    assert_modules(&divide, &multiply(0.333_333_34), &CheckOptions::new(), Different);
    assert_modules(&divide, &multiply(0.333_333_34), &fast, Same);
    assert_modules(&divide, &multiply(0.33), &fast, Different);
}

#[test]
fn the_unmodelled_is_a_function_of_its_operands() {
    let twice = "%dead = OpDPdy %float %fy; %a = OpDPdx %float %fx; %b = OpDPdx %float %fx; store %u0 %a; store %u1 %b";
    assert_verdict(twice, "%a = OpDPdx %float %fx; store %u1 %a; store %u0 %a", Same);
    assert_verdict(twice, "%a = OpDPdx %float %fy; store %u1 %a; store %u0 %a", Different);
    assert_verdict(twice, "%a = OpDPdy %float %fx; store %u1 %a; store %u0 %a", Different);
}

#[test]
fn what_noise_moves_through_the_unmodelled_is_unknown() {
    let derivative = |value: &str, other| {
        shader(&format!(
            "%k = OpConstant %float 0.1; %n = OpConvertUToF %float %x; {value}
             %d = OpDPdx %float %v; %r = OpFAdd %float %d %f1; store %u0 %r; store %u1 {other}"
        ))
    };
    let apart = derivative("%p = OpFMul %float %n %k; %v = OpFAdd %float %p %k", "%u1");
    let (fused, fast) = ("%v = OpExtInst %float %glsl Fma %n %k %k", CheckOptions::new().fast_math(true));
    assert_modules(&apart, &derivative(fused, "%u1"), &fast, Same);
    assert_modules(&apart, &derivative(fused, "%u2"), &fast, Different);
    assert_modules(&apart, &derivative(fused, "%u1"), &CheckOptions::new(), Different);
    // An operand that is only loaded has no noise in it.
    let [x, y] = ["%fx", "%fy"].map(|value| derivative(&format!("%v = OpCopyObject %float {value}"), "%u1"));
    assert_modules(&x, &y, &fast, Different);
}

#[test]
fn a_hint_is_no_effect() {
    assert_verdict(
        "store %u0 %u4; OpLoopControlINTEL 2; OpBranch %next; %next = OpLabel",
        "store %u0 %u4",
        Same,
    );
}

#[test]
fn stores_keep_their_side_of_an_effect() {
    let (before, after) =
        ("store %u0 %u4; OpMemoryBarrier %u1 %u0", "OpMemoryBarrier %u1 %u0; store %u0 %u4");
    assert_verdict(before, after, Different);
    assert_verdict(before, "store %u0 %u4", Different);
    assert_verdict(before, &format!("store %u0 %u1; store %u1 %y; {before}"), Same);
}

#[test]
fn shared_memory_may_be_arranged_differently() {
    assert_verdict(&exchange("%u0"), &exchange("%u7"), Same);
    assert_verdict(&exchange("%u0"), &exchange("%u0").replace("%own %u1", "%own %u2"), Different);
}

/// [`exchange`] in a large workgroup, after each invocation has counted to `count`.
fn slow_exchange(slot: &str, count: u32) -> String {
    let counting = counting("%n", "%u1");
    format!("%n = OpConstant %uint {count}; {counting}; {}", exchange(slot))
        .replace("LocalSize 8", "LocalSize 1024")
        .replace("%u8_ = OpConstant %uint 8", "%u8_ = OpConstant %uint 1024")
}

#[test]
fn a_workgroup_that_takes_too_long_leaves_a_doubt() {
    let (options, [a, b]) =
        (CheckOptions::new().runs(2), ["%u0", "%u7"].map(|slot| shader(&slow_exchange(slot, 2000))));
    assert_modules(&a, &a, &options, Same);
    assert_modules(&a, &b, &options, Unknown);
}

#[test]
fn a_cooperative_matrix_may_lie_anywhere_in_shared_memory() {
    // Each invocation writes an element, `distance` words from the last, and all load the matrix.
    let lines = |distance, stride| {
        format!(
            "OpExecutionMode %main LocalSize 4 1 1
             %u12 = OpConstant %uint 12; %tile = OpTypeArray %uint %u12
             %tile_ptr = OpTypePointer Workgroup %tile; %cell_ptr = OpTypePointer Workgroup %uint
             %shared = OpVariable %tile_ptr Workgroup
             %matrix = OpTypeCooperativeMatrixKHR %uint %u3 %u4 %u1 %u0
             %own = OpIMul %uint %i {distance}; %own_at = OpAccessChain %cell_ptr %shared %own
             %value = OpIAdd %uint %i %x; OpStore %own_at %value
             OpControlBarrier %u2 %u2 %u0
             %start = OpAccessChain %cell_ptr %shared %u0
             %m = OpCooperativeMatrixLoadKHR %matrix %start %u0 {stride}
             %r = OpCompositeExtract %uint %m 0; store %u3 %r"
        )
    };
    assert_verdict(&lines("%u1", "%u1"), &lines("%u2", "%u2"), Same);
    assert_verdict(&lines("%u1", "%u1"), &lines("%u1", "%u0"), Different);
}

/// A loop that goes up to `limit` in steps of `step`, and sums into `%sum` on the way.
fn counting(limit: &str, step: &str) -> String {
    format!(
        "OpBranch %head; %head = OpLabel
         %k = OpPhi %uint %u0 %entry %next %body; %sum = OpPhi %uint %u0 %entry %more %body
         %goes_on = OpULessThan %bool %k {limit}; OpLoopMerge %done %body None
         OpBranchConditional %goes_on %body %done; %body = OpLabel
         %more = OpIAdd %uint %sum %u3; %next = OpIAdd %uint %k {step}; OpBranch %head; %done = OpLabel"
    )
}

#[test]
fn an_endless_loop_is_a_difference_but_a_long_one_is_not() {
    let lines =
        |limit, step| format!("%far = OpConstant %uint 4000000000; {}; store %u0 %u1", counting(limit, step));
    let endless = assert_verdict(&lines("%u4", "%u1"), &lines("%u4", "%u0"), Different);
    assert!(endless.difference().unwrap().contains("B has an endless loop"), "{endless}");
    let (short, long) = (shader(&lines("%u4", "%u1")), shader(&lines("%far", "%u1")));
    assert_modules(&short, &long, &CheckOptions::new().runs(2), Unknown);
}

#[test]
fn the_search_gets_through_one_condition_after_another() {
    let lines = |value| {
        let guard = |(name, least)| {
            format!(
                "%low_{name} = OpConstant %uint {least}; %high_{name} = OpConstant %uint 100
                 %above_{name} = OpISub %uint %{name} %low_{name}
                 %is_{name} = OpULessThan %bool %above_{name} %high_{name}
                 OpBranchConditional %is_{name} %past_{name} %end; %past_{name} = OpLabel\n"
            )
        };
        let guards = [("x", 7001), ("y", 90_001), ("z", 555)].map(guard).concat();
        format!("store %u3 %u0; {guards}; store %u4 {value}; OpBranch %end; %end = OpLabel")
    };
    assert_verdict(&lines("%u1"), &lines("%u2"), Different);
}

#[test]
fn the_workgroup_size_counts() {
    assert_verdict("OpExecutionMode %main LocalSize 2 1 1; store %u0 %u1", "store %u0 %u1", Different);
}

#[test]
fn constants_that_stay_specializable_are_varied() {
    let lines = |value| format!("OpDecorate %c SpecId 5; %c = OpSpecConstant %uint 3; store %u0 {value}");
    assert_verdict(&lines("%c"), &lines("%u3"), Different);
    assert_verdict(&lines("%c"), "store %u0 %u3", Same);
    let options = CheckOptions::new().specialization(Specialization::new().set(5, 4));
    assert_modules(&shader(&lines("%c")), &shader("store %u0 %u4"), &options, Same);
    assert_modules(&shader(&lines("%c")), &shader("store %u0 %u3"), &options, Different);
}

#[test]
fn stage_variables_are_matched_by_location() {
    let stage = |first, second| {
        Module::from_text(&format!(
            r#"OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %main "main" %a %b %color
            OpDecorate {first} Location 0
            OpDecorate {second} Location 1
            OpDecorate %color Location 0
            %void = OpTypeVoid
            %float = OpTypeFloat 32
            %in = OpTypePointer Input %float
            %out = OpTypePointer Output %float
            %a = OpVariable %in Input
            %b = OpVariable %in Input
            %color = OpVariable %out Output
            %type = OpTypeFunction %void
            %main = OpFunction %void None %type
            %entry = OpLabel
            %value = OpLoad %float %a
            OpStore %color %value
            OpReturn
            OpFunctionEnd"#
        ))
        .unwrap()
    };
    assert_modules(&stage("%a", "%b"), &stage("%a", "%b"), &CheckOptions::new(), Same);
    assert_modules(&stage("%a", "%b"), &stage("%b", "%a"), &CheckOptions::new(), Different);
}

#[test]
fn exports_are_matched_by_name() {
    let library = |name: &str, body: &str| {
        Module::from_text(&format!(
            r#"OpCapability Kernel
            %cl = OpExtInstImport "OpenCL.std"
            OpMemoryModel Physical64 OpenCL
            OpDecorate %f LinkageAttributes "{name}" Export
            %uint = OpTypeInt 32 0
            %u64 = OpTypeInt 64 0
            %pair = OpTypeVector %uint 2
            %one = OpConstant %u64 1
            %local_pair = OpTypePointer Function %pair
            %local_uint = OpTypePointer Function %uint
            %global = OpTypePointer CrossWorkgroup %uint
            %type = OpTypeFunction %uint %global
            %f = OpFunction %uint None %type
            %p = OpFunctionParameter %global
            %entry = OpLabel
            %local = OpVariable %local_pair Function
            %v = OpExtInst %pair %cl vloadn %one %p 2
            {body}
            OpReturnValue %r
            OpFunctionEnd"#
        ))
        .unwrap()
    };
    let through_memory = library(
        "high",
        "OpStore %local %v
         %cast = OpBitcast %local_uint %local
         %at = OpInBoundsPtrAccessChain %local_uint %cast %one
         %r = OpLoad %uint %at",
    );
    let options = CheckOptions::new();
    assert_modules(&through_memory, &library("high", "%r = OpCompositeExtract %uint %v 1"), &options, Same);
    assert_modules(
        &through_memory,
        &library("high", "%r = OpCompositeExtract %uint %v 0"),
        &options,
        Different,
    );
    assert_modules(
        &through_memory,
        &library("other", "%r = OpCompositeExtract %uint %v 1"),
        &options,
        Different,
    );
}
