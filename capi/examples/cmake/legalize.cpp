// Legalizes and optimizes what an HLSL front end has emitted, and makes a variant with constant 0 switched off.
// usage: legalize IN.spv OUT.spv VARIANT.spv
#include <cstdlib>
#include <fstream>
#include <iostream>

#include <spirv_fold.hpp>

static void check(const spvfold::Result &result) {
  for (const std::string &warning : result.warnings()) std::cerr << "warning: " << warning << '\n';
  if (!result) {
    std::cerr << "error: " << result.error() << '\n';
    std::exit(1);
  }
}

static void write(const char *path, const spvfold::Result &result) {
  check(result);
  spvfold::Words words = result.words();
  std::ofstream out(path, std::ios::binary);
  if (!out.write(reinterpret_cast<const char *>(words.data()), words.size() * sizeof words[0]).flush()) {
    std::cerr << "error: cannot write " << path << '\n';
    std::exit(1);
  }
}

int main(int argc, char **argv) {
  std::ifstream in(argc == 4 ? argv[1] : "", std::ios::binary);
  if (!in) {
    std::cerr << "usage: legalize IN.spv OUT.spv VARIANT.spv\n";
    return 2;
  }
  spvfold::Words words;
  for (uint32_t word; in.read(reinterpret_cast<char *>(&word), sizeof word);) words.push_back(word);

  spvfold::Result legal = spvfold::run(words, {"--legalize-hlsl", "-O", "--strip-reflect"});
  write(argv[2], legal);
  check(spvfold::validate(legal.words(), {"--target-env=vulkan1.2"}));

  spvfold::Result listed = spvfold::list_constants(legal.words());
  for (const spirv_fold_constant &constant : listed.constants())
    std::cout << constant.constant_id << ": " << constant.type << ' ' << constant.name << " = "
              << constant.default_value << '\n';

  spvfold::Prepared prepared(legal.words(), {"-O"});
  check(prepared.status());
  uint32_t off = 0;
  spirv_fold_map_entry entry{0, 0, sizeof off};
  write(argv[3], prepared.specialize_some({1, &entry, sizeof off, &off}));
}
