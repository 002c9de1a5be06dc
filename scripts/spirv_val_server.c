// Answers validation requests with the installed libSPIRV-Tools, so that a test can ask about
// thousands of modules without starting spirv-val for each. tests/support/spirv_val.rs compiles it.
//
// A request on standard input is a line `WORDS ENV [FLAG...]`, with spirv-val's names, and then
// that many words. The answer is a line `NANOSECONDS MESSAGE`: the processor time that validation
// took, and no message for a valid module.

#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const struct {
  const char *name;
  void (*set)(spv_validator_options, bool);
} flags[] = {
    {"--relax-block-layout", spvValidatorOptionsSetRelaxBlockLayout},
    {"--scalar-block-layout", spvValidatorOptionsSetScalarBlockLayout},
    {"--workgroup-scalar-block-layout", spvValidatorOptionsSetWorkgroupScalarBlockLayout},
    {"--uniform-buffer-standard-layout", spvValidatorOptionsSetUniformBufferStandardLayout},
    {"--skip-block-layout", spvValidatorOptionsSetSkipBlockLayout},
    {"--allow-localsizeid", spvValidatorOptionsSetAllowLocalSizeId},
    {"--allow-offset-texture-operand", spvValidatorOptionsSetAllowOffsetTextureOperand},
    {"--allow-vulkan-32-bit-bitwise", spvValidatorOptionsSetAllowVulkan32BitBitwise},
    {"--relax-logical-pointer", spvValidatorOptionsSetRelaxLogicalPointer},
    {"--relax-struct-store", spvValidatorOptionsSetRelaxStoreStruct},
    {"--before-hlsl-legalization", spvValidatorOptionsSetBeforeHlslLegalization},
};

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void) {
  char line[512], name[32];
  size_t count;
  spv_target_env env;
  while (fgets(line, sizeof line, stdin)) {
    if (sscanf(line, "%zu %31s", &count, name) != 2 || !spvParseTargetEnv(name, &env)) return 2;
    uint32_t *words = malloc(4 * count);
    if (fread(words, 4, count, stdin) != count) return 2;

    spv_context context = spvContextCreate(env);
    spv_validator_options options = spvValidatorOptionsCreate();
    // Friendly names serve only the messages, and would count against the library's time.
    spvValidatorOptionsSetFriendlyNames(options, false);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
      if (strstr(line, flags[i].name)) flags[i].set(options, true);
    }
    spv_const_binary_t binary = {words, count};
    spv_diagnostic diagnostic = NULL;
    long long start = nanoseconds();
    spv_result_t result = spvValidateWithOptions(context, options, &binary, &diagnostic);
    printf("%lld ", nanoseconds() - start);
    if (result != SPV_SUCCESS) {
      for (const char *c = diagnostic ? diagnostic->error : "invalid"; *c; c++) {
        putchar(*c >= ' ' && *c <= '~' ? *c : ' ');
      }
    }
    putchar('\n');
    fflush(stdout);

    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    free(words);
  }
  return 0;
}
