#include "cli/compare/local_side.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "analysis/history/build_order.h"
#include "analysis/load_run.h"
#include "analysis/measure/summary.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/target.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// Of the times and not the bytes, so that a gzipped copy is a copy too.
size_t HashOfContent(const LoadedRun& loaded, const RunSamples& samples) {
  return absl::HashOf(loaded.trace.starts, loaded.trace.durations,
                      samples.SerializeAsString(),
                      FormatLabels(loaded.run.labels()),
                      loaded.run.context().SerializeAsString());
}

// One collector for each build.
class Gatherer {
 public:
  Gatherer(LocalSide* side, bool operators)
      : side_(*side), operators_(operators) {}

  void Add(const LoadedRun& loaded, const RunSamples& samples) {
    LaunchesOf(loaded.run).Add(loaded, samples);
  }

  void Finish() && {
    for (size_t i = 0; i < collectors_.size(); ++i) {
      side_.launches[side_.builds[i].name] =
          std::move(collectors_[i].collector()).Finish();
    }
  }

 private:
  LocalLaunches& LaunchesOf(const v1::Run& run) {
    const std::string& name = Label(run.labels(), "build");
    side_.some_name_no_build |= name.empty();
    const size_t at = std::ranges::find_if(side_.builds,
                                           [&name](const Build& build) {
                                             return name.empty() ||
                                                    build.name.empty() ||
                                                    build.name == name;
                                           }) -
                      side_.builds.begin();
    if (at == collectors_.size()) {
      side_.builds.emplace_back();
      collectors_.emplace_back(side_.selector, operators_);
    }
    Build& build = side_.builds[at];
    if (build.name.empty()) build.name = name;
    if (build.branch.empty()) build.branch = Label(run.labels(), "branch");
    if (run.context().has_build_time()) {
      build.build_time = FromTimestamp(run.context().build_time());
    }
    return collectors_[at];
  }

  LocalSide& side_;
  const bool operators_;
  std::deque<LocalLaunches> collectors_;  // One for each of the builds.
};

}  // namespace

LocalLaunches::LocalLaunches(const Selector& selector, bool operators)
    : operators_(operators),
      collector_(selector, [this](const v1::Artifact& artifact) {
        return AmongAttachments(current_->attachments, artifact);
      }) {}

void LocalLaunches::Add(const LoadedRun& loaded, const RunSamples& samples) {
  current_ = &loaded;
  collector_.Add(loaded.run, samples);
  if (operators_) collector_.AddOperators(loaded.view());
  current_ = nullptr;
}

absl::StatusOr<Side> LocalSide::Latest() const {
  if (builds.empty()) return Side{.selector = selector};
  // Files have no time of receipt to fall back on.
  const bool dated = std::ranges::all_of(
      builds, [](const Build& one) { return one.build_time.has_value(); });
  const bool numbered = std::ranges::all_of(builds, [](const Build& one) {
    return std::ranges::all_of(one.name, absl::ascii_isdigit);
  });
  if (builds.size() > 1 && (some_name_no_build || !(dated || numbered))) {
    return Invalid(path, " holds runs of the builds ", builds[0].name, " and ",
                   builds[1].name,
                   ", and nothing says which is the latest; give each side a "
                   "folder of one build");
  }
  std::vector<Build> on_one_branch = builds;
  for (Build& build : on_one_branch) build.branch.clear();
  const std::string name =
      BuildOrder(std::move(on_one_branch)).LatestFirst().front()->build.name;
  return Side{name,
              std::ranges::find(builds, name, &Build::name)->branch,
              selector,
              {&launches.at(name)}};
}

absl::StatusOr<LocalSide> ReadLocalSide(const std::string& path,
                                        const RunDescription& flags,
                                        const Selector& selector,
                                        bool operators) {
  LocalSide side = {.path = path, .selector = selector};
  Gatherer gatherer(&side, operators);
  std::set<size_t> seen;
  bool any_run = false;
  uint32_t copies = 0;
  const auto add = [&](LoadedRun loaded) {
    any_run = true;
    const RunSamples samples = Measure(loaded);
    SummarizeMetrics(samples, &loaded.run);
    if (!SelectsLaunchOf(selector, loaded.run)) return absl::OkStatus();
    if (seen.insert(HashOfContent(loaded, samples)).second) {
      gatherer.Add(loaded, samples);
    } else {
      ++copies;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachLocalRun(path, flags, add, &side.unreadable));
  std::move(gatherer).Finish();

  if (side.unreadable > 0) {
    side.warnings.push_back(absl::StrCat(path, ": left out ",
                                         Counted(side.unreadable, "file"),
                                         " that could not be read"));
  }
  if (copies > 0) {
    side.warnings.push_back(absl::StrCat(
        path, ": left out ", Counted(copies, "copy", "copies"), " of a run"));
  }
  if (!any_run) {
    side.warnings.push_back(path + ": the folder holds no run");
  } else if (seen.empty()) {
    side.warnings.push_back(
        absl::StrCat(path, ": no run matches ", selector.ToString(),
                     "; a file's labels come from NAME", kSidecarSuffix));
  }
  return side;
}

}  // namespace fleetprof
