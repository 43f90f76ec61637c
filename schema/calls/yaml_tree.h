#ifndef FLEETPROF_SCHEMA_CALLS_YAML_TREE_H_
#define FLEETPROF_SCHEMA_CALLS_YAML_TREE_H_

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {

// A scalar stays text whatever it looks like. An alias is the node it names.
struct YamlNode {
  enum class Kind : uint8_t { kScalar, kSequence, kMapping };

  // The value of the first entry with that key, or null.
  const YamlNode* Find(absl::string_view key) const;
  // Nothing at all, or a plain "~" or "null".
  bool IsNull() const;

  Kind kind = Kind::kScalar;
  bool delimited = false;  // By quotes or brackets, so it was not cut short.
  absl::string_view tag;
  absl::string_view text;
  // A mapping's keys and values in turn.
  std::pmr::vector<const YamlNode*> children;

  // With aliases expanded.
  uint32_t height = 1;
  uint64_t weight = 0;
};

// One YAML document, within the limits of problems.h.
class YamlTree {
 public:
  // `first_line` is the line of the file on which `text` starts.
  absl::Status Parse(absl::string_view text, uint64_t first_line,
                     ExpansionBudget* budget);

  // Null if the text held no document, or an empty one.
  const YamlNode* root() const { return root_; }

 private:
  class Builder;
  struct Free {
    void operator()(void* text) const { std::free(text); }
  };

  const YamlNode* root_ = nullptr;
  // The nodes and their short texts. Most frames fit in the first block.
  std::vector<char> first_block_ = std::vector<char>(32 * kKiB);
  std::pmr::monotonic_buffer_resource arena_{first_block_.data(),
                                             first_block_.size()};
  // Long texts are taken over from libyaml, since one can be most of a frame.
  std::vector<std::unique_ptr<unsigned char, Free>> strings_;
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_YAML_TREE_H_
