// Makes a variant of examples/shaders/uber.frag for a known push constant, and links it with its vertex shader.
// usage: link uber.vert.spv uber.frag.spv
#include <cstdlib>
#include <fstream>
#include <iostream>

#include <spirv_fold.hpp>

static void check(const spvfold::Result &result) {
  if (!result) {
    std::cerr << "error: " << result.error() << '\n';
    std::exit(1);
  }
}

static spvfold::Words read(const char *path) {
  std::ifstream in(path, std::ios::binary);
  spvfold::Words words;
  for (uint32_t word; in.read(reinterpret_cast<char *>(&word), sizeof word);) words.push_back(word);
  return words;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    std::cerr << "usage: link uber.vert.spv uber.frag.spv\n";
    return 2;
  }
  spvfold::Words vertex = read(argv[1]), fragment = read(argv[2]);
  spvfold::Result roles = spvfold::constant_roles(fragment);
  check(roles);
  std::cout << roles.words().size() / 2 << " constants\n";

  spvfold::Prepared prepared(fragment, {"-O", "--explain"});
  check(prepared.status());
  uint32_t mode = 1;
  spvfold::Result variant = prepared.specialize({}, {{"state.mode", sizeof mode, &mode}});
  check(variant);
  std::cout << "read:";
  for (uint32_t id : variant.constants_read()) std::cout << ' ' << id;
  for (const std::string &word : variant.words_read()) std::cout << ' ' << word;
  std::cout << '\n';
  for (const std::string &line : variant.explanations()) std::cout << line << '\n';

  spvfold::Linked linked = spvfold::link({vertex, variant.words()}, {"--freeze-spec-const", "-O", "--validate"});
  check(linked.status);
  std::cout << "saved " << variant.words().size() - linked.stages[1].words().size() << " words\n";
}
