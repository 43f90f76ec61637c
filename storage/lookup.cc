#include "storage/lookup.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "analysis/load_run.h"
#include "analysis/policy/policy.h"
#include "base/spelling.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/columns.h"
#include "storage/encoded_run.h"
#include "storage/layout_codec.h"

namespace fleetprof {
namespace {

constexpr size_t kSuggestions = 5;
constexpr size_t kComparedCharacters = 64;

// Edit distance without regard to case; 1 if one text holds the other.
size_t Distance(const std::string& first, const std::string& second) {
  const std::string a =
      absl::AsciiStrToLower(first.substr(0, kComparedCharacters));
  const std::string b =
      absl::AsciiStrToLower(second.substr(0, kComparedCharacters));
  if (a == b) return 0;
  if (absl::StrContains(a, b) || absl::StrContains(b, a)) return 1;
  return EditDistance(a, b);
}

std::string Closest(const std::string& wanted,
                    const std::vector<std::string>& known) {
  std::vector<std::pair<size_t, std::string>> ranked;
  ranked.reserve(known.size());
  for (const std::string& text : known) {
    ranked.emplace_back(Distance(wanted, text), text);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(ranked.size(), kSuggestions));
  std::string text =
      absl::StrJoin(ranked, ", ", [](std::string* out, const auto& entry) {
        absl::StrAppend(out, "\"", Shorten(entry.second, kComparedCharacters),
                        "\"");
      });
  if (known.size() > ranked.size()) {
    absl::StrAppend(&text, " and ", known.size() - ranked.size(), " more");
  }
  return text;
}

absl::StatusOr<bool> AnyRun(RunStore& store, const RunFilter& filter) {
  bool found = false;
  RETURN_IF_ERROR(store.List(filter, Order::kNewestFirst,
                             [&found](Sequence, const v1::Run&) {
                               found = true;
                               return false;
                             }));
  return found;
}

absl::StatusOr<std::string> FindCause(RunStore& store,
                                      const RunFilter& filter) {
  ASSIGN_OR_RETURN(bool found, AnyRun(store, {}));
  if (!found) return "the server has no runs yet";
  // The first matcher that leaves nothing is the one to explain.
  Selector passed;
  for (const Matcher& matcher : filter.selector.matchers) {
    const Selector tried = passed.And({{matcher}});
    ASSIGN_OR_RETURN(found, AnyRun(store, {.selector = tried}));
    if (found) {
      passed = tried;
      continue;
    }
    const std::string among =
        passed.matchers.empty() ? "" : " with " + passed.ToString();
    ASSIGN_OR_RETURN(auto known, store.LabelValues({matcher.label, passed}));
    if (!known.empty()) {
      return absl::StrCat("runs", among, " have ", matcher.label, " ",
                          Closest(matcher.value, known));
    }
    ASSIGN_OR_RETURN(known, store.LabelValues({"", passed}));
    return absl::StrCat("no run", among, " has the label ", matcher.label,
                        known.empty() ? "" : "; there are ",
                        Closest(matcher.label, known));
  }
  return passed.matchers.empty()
             ? "all were received outside the time range"
             : "those that do were received outside the time range";
}

absl::StatusOr<std::vector<uint64_t>> InferenceTimesOf(
    const EncodedRun& encoded) {
  ASSIGN_OR_RETURN(const auto layout, DecodeLayout(encoded.layout.data.view()));
  std::vector<uint64_t> times;
  RETURN_IF_ERROR(UnpackDurations(*layout, encoded.durations, &times));
  return times;
}

}  // namespace

absl::StatusOr<LoadedRun> LoadStoredRun(Store& store, const std::string& id) {
  ASSIGN_OR_RETURN(EncodedRun encoded, store.ReadEncoded(id));
  RETURN_IF_ERROR(store.AddProgramArtifacts(&encoded.run));
  return LoadEncodedRun(std::move(encoded), StoredArtifacts(store));
}

absl::StatusOr<LoadedRun> FindAndLoadRun(Store& store, const std::string& id) {
  ASSIGN_OR_RETURN(const v1::Run run, store.Find(id));
  return LoadStoredRun(store, run.id());
}

absl::StatusOr<LoadedRun> LoadEncodedRun(EncodedRun encoded,
                                         const ArtifactReader& artifacts) {
  ASSIGN_OR_RETURN(std::string payload, PayloadOf(encoded));
  std::vector<uint64_t> times;
  if (payload.empty()) {
    ASSIGN_OR_RETURN(
        times, About("run " + encoded.run.id(), InferenceTimesOf(encoded)));
  }
  return ReloadRun(std::move(encoded.run), Bytes(std::move(payload)), times,
                   artifacts);
}

absl::StatusOr<Selector> CompleteBuildNames(BuildStore& store,
                                            Selector selector) {
  for (Matcher& matcher : selector.matchers) {
    if (matcher.label != "build" || matcher.pattern != nullptr ||
        !MayBeginAHash(matcher.value)) {
      continue;
    }
    ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
    std::set<std::string> names;
    for (const BuildOrder::Place* place : order->LatestFirst()) {
      const Build& build = place->build;
      if (NamesBuild(matcher.value, build.name)) names.insert(build.name);
    }
    if (names.empty() || names.contains(matcher.value)) continue;
    if (names.size() > 1) {
      return Invalid("build ", matcher.value, " could be ", *names.begin(),
                     " or ", *names.rbegin(), "; give more digits");
    }
    matcher.value = *names.begin();
  }
  return selector;
}

absl::StatusOr<RunFilter> FilterOf(BuildStore& store,
                                   const v1::RunSelection& selection) {
  ASSIGN_OR_RETURN(RunFilter filter, RunFilter::From(selection));
  ASSIGN_OR_RETURN(filter.selector,
                   CompleteBuildNames(store, std::move(filter.selector)));
  return filter;
}

ArtifactReader StoredArtifacts(ArtifactStore& store) {
  return [&store](const v1::Artifact& artifact) -> absl::StatusOr<Attachment> {
    ASSIGN_OR_RETURN(Bytes content, store.ReadArtifact(artifact.sha256()));
    return Attachment{artifact, std::move(content)};
  };
}

absl::Status VisitBetweenReads(
    RunStore& store, RunFilter filter,
    absl::FunctionRef<absl::Status(const v1::Run&)> visit) {
  constexpr size_t kPageRuns = 256;
  for (std::vector<v1::Run> page;; page.clear()) {
    Sequence last = 0;
    absl::Status listed =
        store.List(filter, Order::kOldestFirst,
                   [&](Sequence sequence, const v1::Run& run) {
                     last = sequence;
                     page.push_back(run);
                     return page.size() < kPageRuns;
                   });
    for (const v1::Run& run : page) RETURN_IF_ERROR(visit(run));
    if (page.size() < kPageRuns) return listed;
    filter.after = last;
  }
}

std::string ExplainNoMatch(RunStore& store, const RunFilter& filter) {
  const absl::StatusOr<std::string> cause = FindCause(store, filter);
  return absl::StrCat(
      "no run matches",
      filter.selector.matchers.empty() ? "" : " " + filter.selector.ToString(),
      cause.ok() ? ": " + *cause : "");
}

}  // namespace fleetprof
