#ifndef FLEETPROF_ANALYSIS_COMMITS_GRAPH_H_
#define FLEETPROF_ANALYSIS_COMMITS_GRAPH_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "fleetprof/v1/builds.pb.h"

namespace fleetprof {

inline constexpr size_t kMaxCommits = 1'000'000;  // In a store.
inline constexpr size_t kSubjectCharacters = 200;
// The fewest digits of a hash that name its commit.
inline constexpr size_t kShortestPrefix = 7;

absl::Status ValidateCommitHash(absl::string_view hash);

// Checks a commit, and cuts its subject to length.
absl::Status NormalizeCommit(v1::Commit* commit);

// Commits and their ancestry. Immutable, and so safe to share between threads.
class CommitGraph {
 public:
  struct Node {
    v1::Commit commit;
    // Its time or, where clocks were wrong or coarse, just after its parents'.
    absl::Time order;
    std::vector<uint32_t> parents;  // Those that are known.
  };
  struct Ancestor {
    const Node* node = nullptr;
    uint32_t distance = 0;  // In commits; 1 for a parent.
  };

  // Their hashes must differ.
  explicit CommitGraph(std::vector<v1::Commit> commits = {});

  const std::vector<Node>& nodes() const { return nodes_; }

  // By its hash, or by 7 or more digits that begin no other. Else null.
  const Node* Find(absl::string_view name) const;

  // The latest of a commit's ancestors that `wanted` takes. No descendant of
  // that one is then both wanted and an ancestor.
  std::optional<Ancestor> Nearest(
      const Node& from, const std::function<bool(const Node&)>& wanted) const;

  // The hashes of up to `most` unknown ancestors whose children are known.
  std::vector<std::string> Missing(const Node& from, size_t most) const;

 private:
  void SetOrders();

  std::vector<Node> nodes_;  // Sorted by hash.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMMITS_GRAPH_H_
