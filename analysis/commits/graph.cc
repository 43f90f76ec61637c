#include "analysis/commits/graph.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr int kMaxParents = 256;
constexpr int64_t kYear9999 = 253'370'764'800;

const std::string& HashOf(const CommitGraph::Node& node) {
  return node.commit.hash();
}

}  // namespace

absl::Status ValidateCommitHash(absl::string_view hash) {
  if ((hash.size() == 40 || hash.size() == 64) &&
      hash.find_first_not_of("0123456789abcdef") == absl::string_view::npos) {
    return absl::OkStatus();
  }
  return Invalid("\"", Shorten(hash, 80), "\" is not a commit's whole hash");
}

absl::Status NormalizeCommit(v1::Commit* commit) {
  RETURN_IF_ERROR(ValidateCommitHash(commit->hash()));
  if (commit->parents_size() > kMaxParents) {
    return Invalid("commit ", commit->hash(), " has over ", kMaxParents,
                   " parents");
  }
  for (const std::string& parent : commit->parents()) {
    RETURN_IF_ERROR(ValidateCommitHash(parent));
  }
  commit->DiscardUnknownFields();
  commit->set_subject(Shorten(commit->subject(), kSubjectCharacters));
  const int64_t seconds = commit->time().seconds();
  commit->mutable_time()->Clear();
  commit->mutable_time()->set_seconds(
      std::clamp<int64_t>(seconds, 0, kYear9999));
  return absl::OkStatus();
}

CommitGraph::CommitGraph(std::vector<v1::Commit> commits) {
  nodes_.reserve(commits.size());
  for (v1::Commit& commit : commits) nodes_.push_back({std::move(commit)});
  std::ranges::sort(nodes_, {}, HashOf);
  for (Node& node : nodes_) {
    for (const std::string& hash : node.commit.parents()) {
      const Node* const parent = Find(hash);
      if (parent != nullptr) node.parents.push_back(parent - nodes_.data());
    }
  }
  SetOrders();
}

// Depth first, without recursion. Hashes that were made up can form a circle;
// the edge that closes it is then not followed.
void CommitGraph::SetOrders() {
  std::vector<bool> entered(nodes_.size());
  std::vector<std::pair<uint32_t, size_t>> path;
  for (Node& node : nodes_) node.order = FromTimestamp(node.commit.time());
  for (uint32_t start = 0; start < nodes_.size(); ++start) {
    if (entered[start]) continue;
    entered[start] = true;
    for (path = {{start, 0}}; !path.empty();) {
      auto& [at, next] = path.back();
      Node& node = nodes_[at];
      if (next < node.parents.size()) {
        const uint32_t parent = node.parents[next++];
        if (!entered[parent]) path.emplace_back(parent, 0);
        entered[parent] = true;
        continue;
      }
      for (const uint32_t parent : node.parents) {
        node.order =
            std::max(node.order, nodes_[parent].order + absl::Microseconds(1));
      }
      path.pop_back();
    }
  }
}

const CommitGraph::Node* CommitGraph::Find(absl::string_view name) const {
  if (name.size() < kShortestPrefix) return nullptr;
  const std::string start = absl::AsciiStrToLower(name);
  const auto found = std::ranges::lower_bound(nodes_, start, {}, HashOf);
  const auto fits = [&](auto at) {
    return at != nodes_.end() && absl::StartsWith(HashOf(*at), start);
  };
  return fits(found) && !fits(found + 1) ? &*found : nullptr;
}

std::optional<CommitGraph::Ancestor> CommitGraph::Nearest(
    const Node& from, const std::function<bool(const Node&)>& wanted) const {
  constexpr uint32_t kUnseen = std::numeric_limits<uint32_t>::max();
  std::vector<uint32_t> distances(nodes_.size(), kUnseen);
  std::priority_queue<std::pair<absl::Time, uint32_t>> latest;
  const auto first = static_cast<uint32_t>(&from - nodes_.data());
  distances[first] = 0;
  for (latest.emplace(from.order, first); !latest.empty();) {
    const uint32_t at = latest.top().second;
    latest.pop();
    if (at != first && wanted(nodes_[at])) {
      return Ancestor{&nodes_[at], distances[at]};
    }
    for (const uint32_t parent : nodes_[at].parents) {
      if (distances[parent] == kUnseen) {
        latest.emplace(nodes_[parent].order, parent);
      }
      distances[parent] = std::min(distances[parent], distances[at] + 1);
    }
  }
  return std::nullopt;
}

std::vector<std::string> CommitGraph::Missing(const Node& from,
                                              size_t most) const {
  std::vector<std::string> missing;
  const auto note = [&](const Node& node) {
    if (std::cmp_equal(node.parents.size(), node.commit.parents_size())) {
      return false;
    }
    for (const std::string& hash : node.commit.parents()) {
      if (missing.size() < most && Find(hash) == nullptr &&
          std::ranges::count(missing, hash) == 0) {
        missing.push_back(hash);
      }
    }
    return missing.size() == most;
  };
  if (!note(from)) Nearest(from, note);
  return missing;
}

}  // namespace fleetprof
