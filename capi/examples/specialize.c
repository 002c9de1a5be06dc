/* Specializes constant 0 of a module, in one call and through a prepared module.
 * usage: specialize IN.spv VALUE OUT.spv */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "spirv_fold.h"

static spirv_fold_result *checked(spirv_fold_result *result) {
  const char *error = spirv_fold_result_error(result);
  if (error) {
    fprintf(stderr, "error: %s\n", error);
    exit(1);
  }
  return result;
}

int main(int argc, char **argv) {
  static uint32_t words[1 << 20];
  FILE *in = argc == 4 ? fopen(argv[1], "rb") : NULL;
  if (!in) {
    fprintf(stderr, "usage: specialize IN.spv VALUE OUT.spv\n");
    return 2;
  }
  size_t count = fread(words, sizeof *words, sizeof words / sizeof *words, in);
  fclose(in);

  uint32_t value = (uint32_t)strtoul(argv[2], NULL, 0);
  spirv_fold_map_entry entry = {0, 0, sizeof value};
  spirv_fold_specialization values = {1, &entry, sizeof value, &value};

  /* For one variant. */
  size_t folded_count;
  spirv_fold_result *folded = checked(spirv_fold(words, count, &values, 0));
  spirv_fold_result_words(folded, &folded_count);
  spirv_fold_result_free(folded);

  /* For many. */
  size_t variant_count;
  spirv_fold_prepared *prepared;
  spirv_fold_result *outcome = checked(spirv_fold_prepare(words, count, 0, &prepared));
  assert(!spirv_fold_result_words(outcome, &variant_count) && variant_count == 0);
  spirv_fold_result_free(outcome);
  spirv_fold_result *variant = checked(spirv_fold_specialize(prepared, &values));
  const uint32_t *variant_words = spirv_fold_result_words(variant, &variant_count);

  /* A value for a constant that the module lacks is no error, but it is worth telling. */
  entry.constant_id = 1000;
  spirv_fold_result *unused = checked(spirv_fold_specialize(prepared, &values));
  for (size_t index = 0; spirv_fold_result_warning(unused, index); index++)
    printf("warning: %s\n", spirv_fold_result_warning(unused, index));
  spirv_fold_result_free(unused);

  FILE *out = fopen(argv[3], "wb");
  int failed = !out || fwrite(variant_words, sizeof *words, variant_count, out) != variant_count || fclose(out);
  printf("%zu words in, %zu folded, %zu in the variant\n", count, folded_count, variant_count);
  spirv_fold_result_free(variant);
  spirv_fold_prepared_free(prepared);
  return failed;
}
