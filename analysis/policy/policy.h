#ifndef FLEETPROF_ANALYSIS_POLICY_POLICY_H_
#define FLEETPROF_ANALYSIS_POLICY_POLICY_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "analysis/measure/case.h"
#include "analysis/selector.h"

// What a team counts as worse. docs/reference/policy.md describes the file.
namespace fleetprof {

// A limit on a metric's value.
struct Budget {
  double value = 0;
  v1::Unit unit = v1::UNIT_UNSPECIFIED;  // Unspecified for a plain number.
  std::string unit_name;                 // As MetricKind::unit_name.
  std::string origin;                    // "fleetprof.toml: line 7".
};

// The terms on which one metric of one case is judged.
struct Rule {
  bool ignored = false;
  bool primary = false;
  bool exact = false;  // The metric has no noise.
  Better better = Better::kLower;
  double margin = 0;           // As a fraction.
  double least_change_ns = 0;  // A smaller one never matters.
  std::optional<Budget> budget;
  // A change for the worse that this build may make, and why.
  double accepted = 0;
  std::string reason;
};

// What a policy's selectors see of a case: its four labels, and the head's
// build and branch.
struct Subject {
  const CaseKey& key;
  const std::string& build;
  const std::string& branch;
};

struct Policy {
  // What the file says of a metric.
  struct Setting {
    std::optional<double> margin;
    std::optional<bool> ignored;
    std::optional<bool> primary;
    std::optional<Better> better;
    std::optional<Budget> budget;
  };
  struct Entry {
    Selector where;
    std::optional<bool> required;
    std::optional<bool> deterministic;
    std::map<std::string, Setting, std::less<>> metrics;
  };
  struct Acceptance {
    Selector where;
    std::string metric;
    double up_to = 0;
    std::string reason;
  };

  // `promoted` makes it primary, for a case that has no such metric. `better`
  // is what its samples say.
  Rule RuleFor(const Subject& subject, absl::string_view metric,
               bool promoted = false, Better better = Better::kLower) const;
  bool IsDeterministic(const Subject& subject) const;
  // Whether the head may lack it though the base has it.
  bool IsOptional(const Subject& subject) const;
  // Whether an entry says that the head must have it.
  bool IsRequired(const Subject& subject) const;
  // Whether regressions on a branch get records.
  bool Watches(const std::string& branch) const {
    return watched_branches.contains(branch);
  }
  // Whether runs with no branch are a pull request's, given their build's
  // Build::recorded_branch.
  bool IsProposal(const std::string& recorded_branch) const {
    return !recorded_branch.empty() && !Watches(recorded_branch);
  }
  // The margin of `latency` in a case that no entry picks.
  double usual_margin() const;

  std::string source = "the defaults";
  std::vector<Entry> entries;  // Later ones win.
  std::vector<Acceptance> acceptances;
  std::set<std::string> watched_branches = {"", "main", "master"};
  // What a request says. It wins over the entries.
  std::optional<double> margin;
  bool deterministic = false;
};

bool Picks(const Selector& where, const Subject& subject);

// Whether it has at least 7 hexadecimal digits, and nothing else.
bool MayBeginAHash(absl::string_view text);

// A long number is none, unless it has the length of one.
bool IsCommitHash(absl::string_view name);

// Whether `text` is that build's name or, if the name is a commit's hash, at
// least its first 7 digits.
bool NamesBuild(absl::string_view text, absl::string_view name);

// INVALID_ARGUMENT unless it is from 0 up to, but not including, 1.
absl::Status ValidateMargin(double margin);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_POLICY_POLICY_H_
