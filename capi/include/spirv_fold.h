/* spirv-fold: constant folding and specialization for SPIR-V. Link with -lspirv_fold_c.
 *
 * Every function may be called from any thread. None unwinds into its caller, and none keeps
 * a pointer that it was given. Words may be in either byte order, and come back in the host's.
 */
#ifndef SPIRV_FOLD_H
#define SPIRV_FOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Flags. An unknown one is an error, and so is SPEED with SIZE. */
#define SPIRV_FOLD_FAST_MATH 0x1u /* the inexact float identities that the module permits */
#define SPIRV_FOLD_SPEED 0x2u     /* -O */
#define SPIRV_FOLD_SIZE 0x4u      /* -Os */
#define SPIRV_FOLD_EXPLAIN 0x8u   /* fills spirv_fold_result_explanation */

/* Laid out as VkSpecializationMapEntry. */
typedef struct spirv_fold_map_entry {
  uint32_t constant_id;
  uint32_t offset;
  size_t size;
} spirv_fold_map_entry;

/* Laid out as VkSpecializationInfo, so a pointer to one can be cast. As in Vulkan, constants
 * without an entry take their defaults: one of all zeros freezes every constant. */
typedef struct spirv_fold_specialization {
  uint32_t entry_count;
  const spirv_fold_map_entry *entries;
  size_t data_size;
  const void *data;
} spirv_fold_specialization;

/* Words, or an error. Never null; free it with spirv_fold_result_free. */
typedef struct spirv_fold_result spirv_fold_result;

/* A module that is ready to be specialized many times, by many threads at once. */
typedef struct spirv_fold_prepared spirv_fold_prepared;

/* Folds a module. With null `values`, its specialization constants stay specializable. */
spirv_fold_result *spirv_fold(const uint32_t *words, size_t word_count,
                              const spirv_fold_specialization *values, uint32_t flags);

/* Prepares a module, and sets `*prepared` to it, or to null on an error. The result has no words. */
spirv_fold_result *spirv_fold_prepare(const uint32_t *words, size_t word_count, uint32_t flags,
                                      spirv_fold_prepared **prepared);

/* Makes one variant. With null `values`, the specialization constants stay specializable. */
spirv_fold_result *spirv_fold_specialize(const spirv_fold_prepared *prepared,
                                         const spirv_fold_specialization *values);

/* Makes one variant, in which the constants without an entry stay specializable. */
spirv_fold_result *spirv_fold_specialize_some(const spirv_fold_prepared *prepared,
                                              const spirv_fold_specialization *values);

/* Runs a list of the command's flags, which are spirv-opt's: {"--legalize-hlsl", "-O", "--spec", "FOG=1"}.
 * Those for files and reports are errors, but for "--explain". `values` may be null. It sets and freezes only the
 * constants that have an entry; "--freeze-spec-const" freezes the rest. */
spirv_fold_result *spirv_fold_with_flags(const uint32_t *words, size_t word_count, const char *const *flags,
                                         size_t flag_count, const spirv_fold_specialization *values);

/* As spirv_fold_prepare. Each variant is given its values, and then goes through the whole list. */
spirv_fold_result *spirv_fold_prepare_with_flags(const uint32_t *words, size_t word_count,
                                                 const char *const *flags, size_t flag_count,
                                                 spirv_fold_prepared **prepared);

/* The result has an error unless the module is valid, and no words. Of the flags, only those of spirv-val count,
 * such as "--target-env=vulkan1.3", so the list for spirv_fold_with_flags will do. */
spirv_fold_result *spirv_fold_validate(const uint32_t *words, size_t word_count, const char *const *flags,
                                       size_t flag_count);

/* A specialization constant that an application can set. Several may share an id. */
typedef struct spirv_fold_constant {
  uint32_t constant_id;
  size_t size;               /* as in its spirv_fold_map_entry */
  const char *name;          /* empty if it has none */
  const char *type;          /* "bool", "u32", "i64", "f16" and so on */
  const char *default_value; /* as "--spec" takes it */
} spirv_fold_constant;

/* The result has the module's constants, and no words. */
spirv_fold_result *spirv_fold_list_constants(const uint32_t *words, size_t word_count);

/* The constant at `index`, or null past the last. It lives as long as `result`. */
const spirv_fold_constant *spirv_fold_result_constant(const spirv_fold_result *result, size_t index);

/* The error as UTF-8 text, or null if there is none. It lives as long as `result`. */
const char *spirv_fold_result_error(const spirv_fold_result *result);

/* The words, which live as long as `result`, and their number in `*word_count`. Null and 0 if
 * there are none. */
const uint32_t *spirv_fold_result_words(const spirv_fold_result *result, size_t *word_count);

/* The warning at `index` as UTF-8 text, or null past the last. It lives as long as `result`. Warnings tell
 * of a value for a constant that the module lacks, an undefined result, or a hint that could not be met. */
const char *spirv_fold_result_warning(const spirv_fold_result *result, size_t index);

/* Bytes that a buffer or the push constants will hold, from `place` on. That is written as for --known:
 * "state.mode", "0:1+12" or "push". The buffer must still hold them when the shader runs. */
typedef struct spirv_fold_known {
  const char *place;
  size_t size;
  const void *data;
} spirv_fold_known;

/* Makes one variant, in which loads of the `known` bytes are constants. */
spirv_fold_result *spirv_fold_specialize_known(const spirv_fold_prepared *prepared,
                                               const spirv_fold_specialization *values,
                                               const spirv_fold_known *known, size_t known_count);

/* What a result depends on: the rising SpecIds, with their number in `*count`; and the known word at `index`,
 * such as "0:1+12", or null past the last. Values that agree in these, and know the same places, give the same
 * words. Both live as long as `result`. */
const uint32_t *spirv_fold_result_constants_read(const spirv_fold_result *result, size_t *count);
const char *spirv_fold_result_word_read(const spirv_fold_result *result, size_t index);

/* With SPIRV_FOLD_EXPLAIN or "--explain", the line at `index` of those on branches, loops and calls, and then on
 * each fold. Null past the last. It lives as long as `result`. */
const char *spirv_fold_result_explanation(const spirv_fold_result *result, size_t index);

/* What a specialization constant decides. */
#define SPIRV_FOLD_DECIDES_BRANCHES 0x1u
#define SPIRV_FOLD_DECIDES_LOOPS 0x2u
#define SPIRV_FOLD_DECIDES_ARRAY_SIZES 0x4u
#define SPIRV_FOLD_DECIDES_WORKGROUP_SIZE 0x8u
#define SPIRV_FOLD_DECIDES_VALUES 0x10u

/* The words of the result are pairs: each SpecId of the module, rising, and its SPIRV_FOLD_DECIDES bits. */
spirv_fold_result *spirv_fold_constant_roles(const uint32_t *words, size_t word_count);

typedef struct spirv_fold_stage {
  const uint32_t *words;
  size_t word_count;
} spirv_fold_stage;

/* Folds the stages of one graphics pipeline together, under the flags of `spirv-fold link`. It sets each of the
 * `stage_count` pointers in `linked` to the result of its stage, or all to null on an error. Its own result has
 * no words. Free them all. */
spirv_fold_result *spirv_fold_link(const spirv_fold_stage *stages, size_t stage_count,
                                   const char *const *flags, size_t flag_count, spirv_fold_result **linked);

/* Both take null. */
void spirv_fold_result_free(spirv_fold_result *result);
void spirv_fold_prepared_free(spirv_fold_prepared *prepared);

#ifdef __cplusplus
}
#endif

#endif
