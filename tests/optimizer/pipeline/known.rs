//! Loads of what the caller knows become constants.

use spirv_fold::interp::{self, CheckOptions, RunOptions, Verdict};
use spirv_fold::passes::Place;
use spirv_fold::{Level, Options, Prepared, SpecValue, Specialization, fold};
use spirv_fold_testing::lavapipe;

use super::{LEVELS, assert_holds, compile, material, read, valid_text};

/// Values as the command takes them.
fn known(values: &[&str]) -> Specialization {
    let pairs = values.iter().map(|value| value.split_once('=').unwrap());
    pairs.fold(Specialization::new(), |all, (place, value)| {
        all.know(place.parse::<Place>().unwrap(), SpecValue::text(value))
    })
}

fn fold_knowing(words: &[u32], level: Level, values: &Specialization) -> Vec<u32> {
    fold(words, &Options::new().level(level).specialization(values.clone())).unwrap()
}

const STATE: &str = "
    #extension GL_EXT_shader_16bit_storage : require
    struct Light { uint kind; vec3 colour; };
    layout(binding = 0) buffer Data { uint mode; float words[]; } data;
    layout(binding = 1) uniform State {
        bool on;
        Light lights[2];
        mat2 columns;
        layout(row_major) mat2x3 rows;
        float16_t narrow;
        int last;
    } state;
";

#[test]
#[ignore = "needs glslangValidator, spirv-val and lavapipe"]
fn each_kind_of_load_gives_what_the_driver_reads() {
    let main = "void main() {
        Light second = state.lights[1];
        data.words[0] = second.colour.z + float(second.kind);
        for (int i = 0; i < 2; i++) data.words[1 + i] = state.lights[i].colour[i];
        mat2x3 rows = state.rows;
        data.words[3] = rows[1].z + 2.0 * rows[0].y;
        data.words[4] = state.rows[1].x + state.columns[1][0] + determinant(state.columns);
        data.words[5] = state.on ? float(state.narrow) : float(state.last);
    }";
    let words = compile("comp", &format!("{STATE}{main}"));
    // Each word of the block is another small float. As a half, the narrow one is 1.5.
    let mut uniforms: Vec<u32> = (1..=42).map(|number| (number as f32).to_bits()).collect();
    (uniforms[12], uniforms[40]) = (7, 0x3e00);
    let values =
        Specialization::new().know("0:1".parse::<Place>().unwrap(), SpecValue::list(uniforms.clone()));
    let expected = lavapipe::run_with_uniforms(&words, &[0; 7], &uniforms);
    for level in LEVELS {
        let prepared = Prepared::new(&words, &Options::new().level(level)).unwrap();
        for folded in [fold_knowing(&words, level, &values), prepared.specialize(&values).unwrap()] {
            let text = valid_text(&folded);
            assert_holds(
                &text,
                &["OpDecorate %state Binding 1"],
                if level == Level::Speed { &["OpLoad"] } else { &[] },
            );
            assert_eq!(lavapipe::run_with_uniforms(&folded, &[0; 7], &uniforms), expected, "{text}");
        }
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_name_means_the_bytes_that_the_layout_gives_it() {
    let main = "void main() {
        Light first = state.lights[0];
        data.words[0] = first.kind == 2u ? first.colour.y : sin(first.colour.x);
        data.words[1] = state.on ? state.rows[1][2] : cos(state.columns[0][0]);
        if (data.mode != 0u) data.words[2] = tan(state.columns[0][1]);
    }";
    let words = compile("comp", &format!("{STATE}{main}"));
    let by_name = known(&["state.lights[0].kind=2", "State.on=true", "rows=1,2,3,4,5,6.5", "data.mode=0"]);
    // std140 puts `lights` at 16 and `rows` at 112, with 16 bytes to a row.
    let by_offset = known(&["0:1=1", "0:1+16=2", "0:1+148=40d00000", "0:0=0"]);
    let folded = fold_knowing(&words, Level::Fold, &by_name);
    assert_holds(&valid_text(&folded), &["OpLoad", "6.5"], &["Sin", "Cos", "Tan", "OpBranchConditional"]);
    assert_eq!(fold_knowing(&words, Level::Fold, &by_offset), folded);

    let verdict = |values| {
        interp::check(&read(&words), &read(&folded), &CheckOptions::new().specialization(values))
            .unwrap()
            .verdict()
    };
    assert_eq!(
        (verdict(by_name.clone()), verdict(Specialization::new())),
        (Verdict::Same, Verdict::Different)
    );
    let options =
        RunOptions::new().buffer(0, 0, [9, 0, 0, 0]).specialization(by_name.know("lights[0].colour.g", 0.5));
    let output = interp::run(&read(&words), &options).unwrap();
    assert_eq!(output.buffer(0, 0).unwrap(), [0, 0.5_f32.to_bits(), 6.5_f32.to_bits(), 0]);
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn only_the_place_that_is_known_folds() {
    let words = compile(
        "comp",
        "layout(binding = 0) buffer Data { uint words[]; };
        layout(binding = 1) uniform Table { uvec4 entries[2]; } tables[2];
        layout(push_constant) uniform Push { uint first, second; };
        void main() {
            words[0] = tables[1].entries[1].x + first;
            words[1] = tables[0].entries[1].x + second;
            words[2] = tables[1].entries[words[2]].x;
        }",
    );
    let values = known(&["tables[1].entries=1,2,3,4,50,6,7,8", "push=7"]);
    let text = valid_text(&fold_knowing(&words, Level::Speed, &values));
    assert_holds(&text, &["%uint_57"], &[]);
    assert_eq!(text.matches("OpLoad").count(), 4, "{text}");

    // What the options know holds in every variant, and a variant that knows more is not the one that knows less.
    let prepared = Prepared::new(&words, &Options::new().know("first", 7)).unwrap();
    let loads = |values| valid_text(&prepared.specialize(&known(values)).unwrap()).matches("OpLoad").count();
    assert_eq!([loads(&[]), loads(&["0:1[1]+16=32"]), loads(&[])], [5, 4, 5]);
    let (_, report) = prepared.specialize_with_report(&known(&["0:1[1]=1,2,3,4,5"])).unwrap();
    assert_eq!(report.words_read(), ["0:1[1]+16".parse().unwrap()]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn an_error_names_the_place() {
    let more = "
        layout(binding = 2) buffer Counter { uint counts[2]; volatile uint flag; int last; } counter;
        layout(binding = 2) buffer Alias { uint head; } alias;
        void main() { data.words[data.mode] = float(state.last); atomicAdd(counter.counts[0], counter.flag + alias.head); }";
    let words = compile("comp", &format!("{STATE}{more}"));
    let cases = [
        ("stat.on=1", "no place `stat.on`: the module's blocks are `data`, `state`"),
        ("state.off=1", "no place `state.off`: there is no `off`; the members there are `on`, `lights`"),
        ("state.lights[2].kind=1", "no place `state.lights[2].kind`: there is no `[2]`"),
        ("state.lights[0].colour.w=1", "there is no `.w`"),
        ("0:7=1", "no place `0:7+0`"),
        ("push=1", "no push constants"),
        ("0:1+168=1", "its block has 168 bytes"),
        ("0:1+164=1,2", "`1,2` does not fit `0:1+164`: there is room for 4 bytes"),
        ("0:1=1.5", "`1.5` is not a word"),
        ("state.last=1.5", "`1.5` does not fit `state.last`: `1.5` is no i32"),
        ("state.on=-1", "is no u32"),
        ("state.columns=1,2,3", "more than 3 scalars"),
        ("state.last=1,2", "it has 1 scalar"),
        ("last=1", "several blocks have a place `last`"),
        ("data.words[3]=1", "`data.words[3]` cannot be known"),
        ("0:0=1,2", "`0:0+0` cannot be known"),
        ("alias.head=1", "`alias.head` cannot be known"),
        ("counter.flag=1", "`counter.flag` cannot be known"),
    ];
    for (value, message) in cases {
        let error = fold(&words, &Options::new().specialization(known(&[value]))).unwrap_err();
        assert_holds(&error.to_string(), &[message], &[]);
    }
    fold_knowing(&words, Level::Fold, &known(&["counter.counts[1]=1", "counter.last=-1"]));
}

#[test]
fn a_place_reads_as_it_is_written() {
    for text in ["state.lights[1].kind", "0:1+12", "2:3[4]+0", "push+8"] {
        assert_eq!(text.parse::<Place>().unwrap().to_string(), text);
    }
    assert_eq!("push.mode".parse(), Ok(Place::from("push.mode")));
    assert_eq!("0:0x10".parse(), Ok(Place::Buffer { set: 0, binding: 16, element: 0, offset: 0 }));
    for text in ["", "0", "0:", "0:1+", "0:1+-4", "0:1[2", "push+x", "0:4294967296"] {
        assert!(text.parse::<Place>().is_err(), "{text}");
    }
}

#[test]
#[ignore = "needs glslangValidator and lavapipe"]
fn a_uniform_block_folds_as_well_as_specialization_constants() {
    let (source, settings) = material();
    let (constants, rest): (Vec<&str>, Vec<&str>) =
        source.lines().partition(|line| line.contains("constant_id"));
    let members: String =
        constants.iter().map(|line| format!("uint {};", line.split(' ').nth(5).unwrap())).collect();
    let block = format!("layout(binding = 1) uniform Settings {{ {members} }};\nstruct Layer");
    let modules =
        [compile("comp", &source), compile("comp", &rest.join("\n").replacen("struct Layer", &block, 1))];
    let scene: Vec<u32> = (0..260_u32).map(|at| at.wrapping_mul(0x9e37_79b9)).collect();
    for level in LEVELS {
        let [by_constants, by_block] =
            modules.each_ref().map(|it| Prepared::new(it, &Options::new().level(level)).unwrap());
        for setting in &settings {
            let specs =
                (0..).zip(setting).fold(Specialization::new(), |all, (id, &value)| all.set(id, value));
            let values = Specialization::new().know("Settings", SpecValue::list(setting.clone()));
            let (specialized, known) =
                (by_constants.specialize(&specs).unwrap(), by_block.specialize(&values).unwrap());
            let sizes = [&specialized, &known].map(|words| read(words).code_size());
            assert!(100 * sizes[1] <= 105 * sizes[0], "{sizes:?} at {level:?} for {setting:?}");
            if level == Level::Speed {
                // Nothing is left that reads the block.
                assert_eq!(
                    lavapipe::run_with_uniforms(&known, &scene, &[0; 8]),
                    lavapipe::run(&specialized, &[], &scene)
                );
            }
        }
    }
}
