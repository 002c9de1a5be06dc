//! Agreement with spirv-as and spirv-dis, on our own modules and on real ones.

use spirv_fold::binary::{bytes_from_words, words_from_bytes};
use spirv_fold::text::{assemble, disassemble, disassemble_raw};

use spirv_fold_testing::damage;
use spirv_fold_testing::external;

fn spirv_as(text: &str) -> Result<Vec<u32>, String> {
    let bytes = external::filter("spirv-as", &["--preserve-numeric-ids", "-o", "-"], text.as_bytes())?;
    Ok(words_from_bytes(&bytes).unwrap())
}

fn spirv_dis(words: &[u32], args: &[&str]) -> Result<String, String> {
    Ok(String::from_utf8(external::filter("spirv-dis", args, &bytes_from_words(words))?).unwrap())
}

#[test]
#[ignore = "needs spirv-as"]
fn our_words_are_those_of_spirv_as() {
    let halves =
        "%h = OpTypeFloat 16 %a = OpConstant %h 0.3 %b = OpConstant %h 1e-7 %c = OpConstant %h 0x1.fffp0";
    let unknown = "OpStore %1 %2 OpUnknown(4095, 2) !1 OpDecorate %1 !9999 !1";
    for text in damage::texts().iter().map(String::as_str).chain([halves, unknown]) {
        assert_eq!(assemble(text).unwrap()[3..], spirv_as(text).unwrap()[3..], "{text}");
    }
}

#[test]
#[ignore = "needs spirv-dis"]
fn our_listing_is_that_of_spirv_dis() {
    for words in
        damage::texts().iter().filter(|text| *text != damage::UNUSUAL).map(|text| assemble(text).unwrap())
    {
        let ours = disassemble(&words).unwrap();
        let ours: Vec<_> = ours.lines().map(|line| line.split(" ; %").next().unwrap()).collect();
        assert_eq!(ours, spirv_dis(&words, &[]).unwrap().lines().collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs spirv-as, spirv-dis and the corpora"]
fn real_modules_pass_through_either_tool() {
    for path in external::corpora().into_iter().flat_map(|name| external::sample(name, 60)) {
        let (words, name) = (external::read_words(&path), path.display());
        let listing = disassemble(&words).unwrap();
        assert!(assemble(&listing).unwrap() == words, "{name}: dis and as changed it");

        assert_eq!(spirv_as(&listing).map(|theirs| theirs.len()), Ok(words.len()), "{name}");
        assert!(spirv_as(&disassemble_raw(&words).unwrap()).unwrap()[5..] == words[5..], "{name}: spirv-as");

        let theirs = assemble(&spirv_dis(&words, &[]).unwrap());
        assert_eq!(theirs.map(|theirs| theirs.len()), Ok(words.len()), "{name}");
        assert!(assemble(&spirv_dis(&words, &["--raw-id"]).unwrap()).unwrap() == words, "{name}: spirv-dis");
    }
}
