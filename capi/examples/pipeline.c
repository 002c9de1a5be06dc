/* Makes a variant of examples/shaders/uber.frag for a known push constant, and links it with its vertex shader.
 * usage: pipeline uber.vert.spv uber.frag.spv LINKED.frag.spv */
#include <stdio.h>
#include <stdlib.h>

#include "spirv_fold.h"

static spirv_fold_result *checked(spirv_fold_result *result) {
  if (spirv_fold_result_error(result)) {
    fprintf(stderr, "error: %s\n", spirv_fold_result_error(result));
    exit(1);
  }
  return result;
}

int main(int argc, char **argv) {
  static uint32_t words[2][1 << 16];
  spirv_fold_stage stages[2];
  for (int stage = 0; stage < 2; stage++) {
    FILE *in = argc == 4 ? fopen(argv[1 + stage], "rb") : NULL;
    if (!in) {
      fprintf(stderr, "usage: pipeline uber.vert.spv uber.frag.spv LINKED.frag.spv\n");
      return 2;
    }
    stages[stage].words = words[stage];
    stages[stage].word_count = fread(words[stage], sizeof(uint32_t), 1 << 16, in);
    fclose(in);
  }

  size_t count;
  spirv_fold_result *roles = checked(spirv_fold_constant_roles(stages[1].words, stages[1].word_count));
  const uint32_t *pairs = spirv_fold_result_words(roles, &count);
  for (size_t at = 0; at < count; at += 2)
    if (pairs[at + 1] & SPIRV_FOLD_DECIDES_BRANCHES) printf("constant %u decides branches\n", (unsigned)pairs[at]);
  spirv_fold_result_free(roles);

  spirv_fold_prepared *prepared;
  uint32_t flags = SPIRV_FOLD_SPEED | SPIRV_FOLD_EXPLAIN, mode = 1;
  spirv_fold_result_free(checked(spirv_fold_prepare(stages[1].words, stages[1].word_count, flags, &prepared)));
  spirv_fold_specialization defaults = {0, NULL, 0, NULL};
  spirv_fold_known known = {"state.mode", sizeof mode, &mode};
  spirv_fold_result *variant = checked(spirv_fold_specialize_known(prepared, &defaults, &known, 1));
  const uint32_t *ids = spirv_fold_result_constants_read(variant, &count);
  printf("read:");
  for (size_t at = 0; at < count; at++) printf(" %u", (unsigned)ids[at]);
  for (size_t at = 0; spirv_fold_result_word_read(variant, at); at++) printf(" %s", spirv_fold_result_word_read(variant, at));
  printf("\n%s\n", spirv_fold_result_explanation(variant, 0));

  const char *link_flags[] = {"--freeze-spec-const", "-O"};
  spirv_fold_result *linked[2];
  stages[1].words = spirv_fold_result_words(variant, &stages[1].word_count);
  spirv_fold_result_free(checked(spirv_fold_link(stages, 2, link_flags, 2, linked)));
  const uint32_t *fragment = spirv_fold_result_words(linked[1], &count);
  FILE *out = fopen(argv[3], "wb");
  int failed = !out || fwrite(fragment, sizeof *fragment, count, out) != count || fclose(out);

  spirv_fold_result_free(linked[0]);
  spirv_fold_result_free(linked[1]);
  spirv_fold_result_free(variant);
  spirv_fold_prepared_free(prepared);
  return failed;
}
