// spirv-fold for C++17: spirv_fold.h, with objects that free themselves. It throws nothing of its own.
// The namespace is not spirv_fold, since a function has that name.
#ifndef SPIRV_FOLD_HPP
#define SPIRV_FOLD_HPP

#include <memory>
#include <string>
#include <vector>

#include "spirv_fold.h"

namespace spvfold {

using Words = std::vector<uint32_t>;
using Flags = std::vector<std::string>;

// What a call gives: an error, or else words, warnings and constants.
class [[nodiscard]] Result {
 public:
  explicit Result(spirv_fold_result *result) : result_(result, spirv_fold_result_free) {}

  // Whether the call went well.
  explicit operator bool() const { return !spirv_fold_result_error(result_.get()); }

  // Empty if it did.
  std::string error() const { return *this ? "" : spirv_fold_result_error(result_.get()); }

  Words words() const {
    size_t count;
    const uint32_t *words = spirv_fold_result_words(result_.get(), &count);
    return Words(words, words + count);
  }

  std::vector<std::string> warnings() const { return lines(spirv_fold_result_warning); }

  // Empty without "--explain".
  std::vector<std::string> explanations() const { return lines(spirv_fold_result_explanation); }

  // The SpecIds and the known words that the result depends on.
  std::vector<uint32_t> constants_read() const {
    size_t count;
    const uint32_t *ids = spirv_fold_result_constants_read(result_.get(), &count);
    return std::vector<uint32_t>(ids, ids + count);
  }
  std::vector<std::string> words_read() const { return lines(spirv_fold_result_word_read); }

  // Their strings live as long as this result.
  std::vector<spirv_fold_constant> constants() const & {
    std::vector<spirv_fold_constant> all;
    while (auto *constant = spirv_fold_result_constant(result_.get(), all.size())) all.push_back(*constant);
    return all;
  }
  void constants() const && = delete;

 private:
  std::vector<std::string> lines(const char *(*at)(const spirv_fold_result *, size_t)) const {
    std::vector<std::string> all;
    while (const char *line = at(result_.get(), all.size())) all.push_back(line);
    return all;
  }

  std::unique_ptr<spirv_fold_result, void (*)(spirv_fold_result *)> result_;
};

namespace detail {
inline std::vector<const char *> pointers(const Flags &flags) {
  std::vector<const char *> all;
  for (const std::string &flag : flags) all.push_back(flag.c_str());
  return all;
}
}  // namespace detail

// Runs a list of flags. Only the constants that have an entry in `values` are frozen by it.
inline Result run(const Words &words, const Flags &flags, const spirv_fold_specialization *values = nullptr) {
  return Result(spirv_fold_with_flags(words.data(), words.size(), detail::pointers(flags).data(), flags.size(), values));
}

inline Result validate(const Words &words, const Flags &flags = {}) {
  return Result(spirv_fold_validate(words.data(), words.size(), detail::pointers(flags).data(), flags.size()));
}

inline Result list_constants(const Words &words) {
  return Result(spirv_fold_list_constants(words.data(), words.size()));
}

// The words of the result are pairs of a SpecId and its SPIRV_FOLD_DECIDES bits.
inline Result constant_roles(const Words &words) {
  return Result(spirv_fold_constant_roles(words.data(), words.size()));
}

// The stages of a pipeline, folded together. After an error in `status` there are none.
struct Linked {
  Result status;
  std::vector<Result> stages;
};

inline Linked link(const std::vector<Words> &stages, const Flags &flags = {}) {
  std::vector<spirv_fold_stage> given;
  for (const Words &words : stages) given.push_back({words.data(), words.size()});
  std::vector<spirv_fold_result *> made(stages.size());
  Linked linked{
      Result(spirv_fold_link(given.data(), given.size(), detail::pointers(flags).data(), flags.size(), made.data())),
      {}};
  for (spirv_fold_result *stage : made)
    if (stage) linked.stages.emplace_back(stage);
  return linked;
}

// A module that is ready to be specialized many times, by many threads at once.
class Prepared {
 public:
  explicit Prepared(const Words &words, const Flags &flags = {}) {
    spirv_fold_prepared *prepared;
    status_ = Result(spirv_fold_prepare_with_flags(words.data(), words.size(), detail::pointers(flags).data(),
                                                   flags.size(), &prepared));
    prepared_.reset(prepared);
  }

  // The error or the warnings of preparing. After an error, every variant is one too.
  const Result &status() const { return status_; }

  // As in Vulkan, constants without an entry take their defaults.
  Result specialize(const spirv_fold_specialization &values) const {
    return Result(spirv_fold_specialize(prepared_.get(), &values));
  }

  // The same, and loads of the `known` bytes are constants.
  Result specialize(const spirv_fold_specialization &values, const std::vector<spirv_fold_known> &known) const {
    return Result(spirv_fold_specialize_known(prepared_.get(), &values, known.data(), known.size()));
  }

  // Constants without an entry stay specializable.
  Result specialize_some(const spirv_fold_specialization &values) const {
    return Result(spirv_fold_specialize_some(prepared_.get(), &values));
  }

 private:
  Result status_{nullptr};
  std::unique_ptr<spirv_fold_prepared, void (*)(spirv_fold_prepared *)> prepared_{nullptr, spirv_fold_prepared_free};
};

}  // namespace spvfold

#endif
