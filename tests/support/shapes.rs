//! Modules that are extreme in one direction, at any size.

use spirv_fold::Module;

/// A family of modules.
pub struct Shape {
    pub name: &'static str,
    /// The largest size that is promised.
    pub size: usize,
    /// The variables and the code of `%main`, which follows `%x`, `%c`, `%out` and the variable `%v`.
    code: fn(usize) -> (String, String),
}

pub const SHAPES: &[Shape] = &[
    Shape { name: "branches in a row", size: 30_000, code: |n| plain(n, |i| branch(i, "%x")) },
    Shape {
        name: "branches that each decide the next",
        size: 30_000,
        code: |n| plain(n, |i| branch(i, "%u0")),
    },
    Shape { name: "breaks in one loop", size: 30_000, code: breaks },
    Shape { name: "loops of no trips in a row", size: 10_000, code: |n| plain(n, skipped_loop) },
    Shape { name: "loops that each decide the next", size: 10_000, code: |n| plain(n, summing_loop) },
    Shape { name: "variables, each set in a branch", size: 30_000, code: |n| variables(n, ["", ""]) },
    Shape { name: "the same in one loop", size: 30_000, code: |n| variables(n, TWO_TRIPS) },
    Shape {
        name: "chain of constants",
        size: 250_000,
        code: |n| chain(n, "%u1", "OpIMul %uint PREVIOUS %u3"),
    },
    Shape { name: "chain of sums", size: 250_000, code: |n| chain(n, "%x", "OpIAdd %uint PREVIOUS %u3") },
    Shape {
        name: "chain that does not fold",
        size: 250_000,
        code: |n| chain(n, "%x", "OpIMul %uint PREVIOUS %x"),
    },
    Shape { name: "nested selections", size: 1_020, code: |n| selections(n, "%c") },
    Shape { name: "nested selections, decided", size: 1_020, code: |n| selections(n, "%true") },
    Shape { name: "nested loops", size: 1_020, code: loops },
];

impl Shape {
    pub fn words(&self, size: usize) -> Vec<u32> {
        let (variables, code) = (self.code)(size);
        let text = format!(
            "; Version: 1.3\n{}%main = OpFunction %void None %main_type\n%entry = OpLabel\n\
             %v = OpVariable %local_uint Function %u0\n{variables}\
             %out = OpAccessChain %word_ptr %buffer %u0 %u0\n%x = OpLoad %uint %out\n%c = OpULessThan %bool %x %u7\n\
             {code}%result = OpLoad %uint %v\nOpStore %out %result\nOpReturn\nOpFunctionEnd\n",
            include_str!("prelude.spvasm")
        );
        Module::from_text(&text).unwrap().to_words()
    }
}

fn each(n: usize, part: impl Fn(usize) -> String) -> String {
    (0..n).map(part).collect()
}

fn plain(n: usize, part: impl Fn(usize) -> String) -> (String, String) {
    (String::new(), each(n, part))
}

fn add_to_v(name: &str, amount: &str) -> String {
    format!(
        "%old{name} = OpLoad %uint %v\n%new{name} = OpIAdd %uint %old{name} {amount}\nOpStore %v %new{name}\n"
    )
}

/// `if (v >= limit) v += 1`
fn branch(i: usize, limit: &str) -> String {
    format!(
        "%a{i} = OpLoad %uint %v\n%b{i} = OpIAdd %uint %a{i} %u1\n%t{i} = OpUGreaterThan %bool %b{i} {limit}\n\
         OpSelectionMerge %m{i} None\nOpBranchConditional %t{i} %y{i} %m{i}\n\
         %y{i} = OpLabel\nOpStore %v %b{i}\nOpBranch %m{i}\n%m{i} = OpLabel\n"
    )
}

/// `while (v != 0) v += x`
fn skipped_loop(i: usize) -> String {
    format!(
        "OpBranch %h{i}\n%h{i} = OpLabel\n%a{i} = OpLoad %uint %v\n%t{i} = OpINotEqual %bool %a{i} %u0\n\
         OpLoopMerge %m{i} %b{i} None\nOpBranchConditional %t{i} %b{i} %m{i}\n%b{i} = OpLabel\n{}OpBranch %h{i}\n%m{i} = OpLabel\n",
        add_to_v(&i.to_string(), "%x")
    )
}

/// `sum = 0; for (i = 0; i < x; i++) sum += v; v = sum`, in which `v` stays zero.
fn summing_loop(i: usize) -> String {
    format!(
        "%a{i} = OpLoad %uint %v\nOpBranch %p{i}\n%p{i} = OpLabel\nOpBranch %h{i}\n%h{i} = OpLabel\n\
         %i{i} = OpPhi %uint %u0 %p{i} %j{i} %b{i}\n%s{i} = OpPhi %uint %u0 %p{i} %n{i} %b{i}\n\
         %t{i} = OpULessThan %bool %i{i} %x\nOpLoopMerge %m{i} %b{i} None\nOpBranchConditional %t{i} %b{i} %m{i}\n\
         %b{i} = OpLabel\n%n{i} = OpIAdd %uint %s{i} %a{i}\n%j{i} = OpIAdd %uint %i{i} %u1\nOpBranch %h{i}\n\
         %m{i} = OpLabel\nOpStore %v %s{i}\n"
    )
}

fn breaks(n: usize) -> (String, String) {
    let exit = |i: usize| {
        let add = add_to_v(&i.to_string(), "%x");
        format!(
            "{add}%t{i} = OpULessThan %bool %new{i} %u3\nOpBranchConditional %t{i} %done %n{i}\n%n{i} = OpLabel\n"
        )
    };
    let head =
        "OpBranch %head\n%head = OpLabel\nOpLoopMerge %done %next None\nOpBranch %body\n%body = OpLabel\n";
    (
        String::new(),
        format!("{head}{}OpBranch %next\n%next = OpLabel\nOpBranch %head\n%done = OpLabel\n", each(n, exit)),
    )
}

/// What stands before and after the body of a loop.
const TWO_TRIPS: [&str; 2] = [
    "OpBranch %head\n%head = OpLabel\n%i = OpPhi %uint %u0 %entry %j %next\n%more = OpULessThan %bool %i %u2\n\
     OpLoopMerge %done %next None\nOpBranchConditional %more %body %done\n%body = OpLabel\n",
    "OpBranch %next\n%next = OpLabel\n%j = OpIAdd %uint %i %u1\nOpBranch %head\n%done = OpLabel\n",
];

fn variables(n: usize, [before, after]: [&str; 2]) -> (String, String) {
    let set = |i| {
        format!(
            "OpSelectionMerge %m{i} None\nOpBranchConditional %c %y{i} %m{i}\n%y{i} = OpLabel\nOpStore %v{i} %x\nOpBranch %m{i}\n%m{i} = OpLabel\n"
        )
    };
    let sum =
        |i: usize| format!("%l{i} = OpLoad %uint %v{i}\n{}", add_to_v(&i.to_string(), &format!("%l{i}")));
    (
        each(n, |i| format!("%v{i} = OpVariable %local_uint Function %u1\n")),
        [before, &each(n, set), after, &each(n, sum)].concat(),
    )
}

fn chain(n: usize, start: &str, link: &str) -> (String, String) {
    let links = each(n, |i| format!("%k{} = {}\n", i + 1, link.replace("PREVIOUS", &format!("%k{i}"))));
    (String::new(), format!("%k0 = OpCopyObject %uint {start}\n{links}OpStore %v %k{n}\n"))
}

fn selections(n: usize, condition: &str) -> (String, String) {
    let open = |i: usize| {
        let add = add_to_v(&i.to_string(), "%x");
        format!(
            "OpSelectionMerge %m{i} None\nOpBranchConditional {condition} %y{i} %m{i}\n%y{i} = OpLabel\n{add}"
        )
    };
    (String::new(), each(n, open) + &each(n, |i| format!("OpBranch %m{0}\n%m{0} = OpLabel\n", n - 1 - i)))
}

/// Each is tested at its end, and has a counter of its own.
fn loops(n: usize) -> (String, String) {
    let open = |i| {
        format!(
            "OpStore %i{i} %u0\nOpBranch %h{i}\n%h{i} = OpLabel\nOpLoopMerge %m{i} %n{i} None\nOpBranch %b{i}\n%b{i} = OpLabel\n"
        )
    };
    let close = |i| {
        format!(
            "OpBranch %n{i}\n%n{i} = OpLabel\n%a{i} = OpLoad %uint %i{i}\n%s{i} = OpIAdd %uint %a{i} %u1\nOpStore %i{i} %s{i}\n\
             %t{i} = OpULessThan %bool %s{i} %x\nOpBranchConditional %t{i} %h{i} %m{i}\n%m{i} = OpLabel\n"
        )
    };
    let variables = each(n, |i| format!("%i{i} = OpVariable %local_uint Function\n"));
    (variables, each(n, open) + &add_to_v("", "%x") + &each(n, |i| close(n - 1 - i)))
}
