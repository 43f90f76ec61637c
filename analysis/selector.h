#ifndef FLEETPROF_ANALYSIS_SELECTOR_H_
#define FLEETPROF_ANALYSIS_SELECTOR_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "fleetprof/v1/run.pb.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace fleetprof {

// One condition on one label. A missing label has the empty value.
struct Matcher {
  bool Matches(absl::string_view text) const;
  std::string ToString() const;

  std::string label;
  std::string value;
  bool negated = false;
  std::shared_ptr<const re2::RE2> pattern;  // For =~ and !~; matches in full.
};

// Prometheus label matchers, all of which must hold. Braces and quotes are
// optional: `model=mv2,device_type=~"pixel.*",build!=41`.
struct Selector {
  // A failure shows where the text is wrong. Empty text matches every run.
  static absl::StatusOr<Selector> Parse(absl::string_view text);

  // A run has its `method` label and the methods that its blocks declare, and
  // matches if any one of them does.
  bool Matches(const v1::Run& run) const;
  // Whether a block of a matching run is selected.
  bool MatchesMethod(absl::string_view method) const;
  // Whether its matchers on one label take this value.
  bool Allows(absl::string_view label, absl::string_view value) const;

  // The one value of a label that it takes, if a matcher says so with "=".
  const std::string* Required(absl::string_view label) const;

  Selector And(const Selector& other) const;
  Selector AndEquals(std::string label, std::string value) const;
  Selector Without(absl::string_view label) const;
  std::string ToString() const;

  std::vector<Matcher> matchers;
};

// The methods that a run's label, blocks and reports declare, sorted.
std::vector<std::string> MethodsOf(const v1::Run& run);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_SELECTOR_H_
