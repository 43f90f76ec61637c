#include "server/compare/sides.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "analysis/history/build_order.h"
#include "analysis/measure/collector.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

using Newest = std::optional<v1::Run>;

absl::StatusOr<Newest> NewestRun(RunStore& store, const RunFilter& filter) {
  RunFilter wider = filter;
  wider.selector = filter.selector.Without("method");
  Newest newest;
  RETURN_IF_ERROR(
      store.List(wider, Order::kNewestFirst, [&](Sequence, const v1::Run& run) {
        if (SelectsLaunchOf(filter.selector, run)) {
          newest = run;
        }
        return !newest;
      }));
  return newest;
}

bool NamesOneBuild(const Selector& selector) {
  return std::ranges::any_of(selector.matchers, [](const Matcher& matcher) {
    return matcher.label == "build" && !matcher.negated &&
           matcher.pattern == nullptr;
  });
}

// A run of the latest build that `filter` matches and that is older than that
// of `later`, if there is such a run.
absl::StatusOr<Newest> RunOfLatestBuild(Store& store, const RunFilter& filter,
                                        const Newest& later) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> names,
      store.LabelValues("build", filter.selector.Without("method")));
  ASSIGN_OR_RETURN(std::vector<Build> builds, store.Builds());
  const BuildOrder order(std::move(builds));
  const BuildOrder::Place* bound =
      later ? order.Find(Label(later->labels(), "branch"),
                         Label(later->labels(), "build"))
            : nullptr;
  for (const BuildOrder::Place* place : order.LatestFirst()) {
    const Build& build = place->build;
    if (bound != nullptr) {
      if (place == bound) bound = nullptr;
      continue;
    }
    if (!std::ranges::binary_search(names, build.name) ||
        (later && build.name == Label(later->labels(), "build"))) {
      continue;
    }
    RunFilter one = filter;
    one.selector = filter.selector.AndEquals("build", build.name)
                       .AndEquals("branch", build.branch);
    ASSIGN_OR_RETURN(const Newest run, NewestRun(store, one));
    if (run) return run;
  }
  return std::nullopt;
}

// `head` is a run of the head if this is the base, and is set to one if not.
absl::StatusOr<StoredSide> ChooseSide(Store& store, const RunFilter& both,
                                      const std::string& text, Newest* head) {
  ASSIGN_OR_RETURN(const Selector given, Selector::Parse(text));
  if (given.matchers.empty())
    return Invalid("give a selector, such as build=41");
  StoredSide side = {.filter = both};
  ASSIGN_OR_RETURN(side.own, CompleteBuildNames(store, given));
  Selector& selector = side.filter.selector = both.selector.And(side.own);
  const bool overlaps = *head && selector.Matches(**head) &&
                        !Label((*head)->labels(), "build").empty();
  Newest run;
  if (!NamesOneBuild(selector)) {
    ASSIGN_OR_RETURN(
        run, RunOfLatestBuild(store, side.filter, overlaps ? *head : Newest()));
    side.none_before_head = overlaps && !run;
  }
  if (!run && !side.none_before_head) {
    ASSIGN_OR_RETURN(run, NewestRun(store, side.filter));
  }
  if (!run) return side;
  side.build = Label(run->labels(), "build");
  side.branch = Label(run->labels(), "branch");
  if (!NamesOneBuild(selector))
    selector = selector.AndEquals("build", side.build);
  *head = std::move(run);
  return side;
}

void AddParameter(absl::string_view name, absl::string_view value,
                  std::string* url) {
  if (value.empty()) return;
  absl::StrAppend(url, url->back() == '?' ? "" : "&", name, "=");
  for (const unsigned char byte : value) {
    const bool plain = absl::ascii_isalnum(byte) ||
                       absl::StrContains("-._", static_cast<char>(byte));
    *url += plain ? std::string(1, static_cast<char>(byte))
                  : absl::StrFormat("%%%02X", byte);
  }
}

}  // namespace

absl::StatusOr<StoredSides> ChooseSides(Store& store,
                                        const v1::CompareRequest& request) {
  ASSIGN_OR_RETURN(const RunFilter both, FilterOf(store, request.selection()));
  StoredSides sides;
  Newest head;
  ASSIGN_OR_RETURN(
      sides.head,
      About("head", ChooseSide(store, both, request.head(), &head)));
  ASSIGN_OR_RETURN(
      sides.base,
      About("base", ChooseSide(store, both, request.base(), &head)));
  return sides;
}

std::string PageOf(const std::string& public_url,
                   const v1::CompareRequest& request,
                   const StoredSides& sides) {
  // A link must lead to the same builds tomorrow.
  const auto pinned = [](const StoredSide& side) {
    return (side.build.empty()
                ? side.own
                : side.own.Without("build").AndEquals("build", side.build))
        .ToString();
  };
  const auto time = [](bool given, const google::protobuf::Timestamp& stamp) {
    return given ? absl::FormatTime(FromTimestamp(stamp), absl::UTCTimeZone())
                 : "";
  };
  const v1::RunSelection& selection = request.selection();
  std::string url =
      absl::StrCat(absl::StripSuffix(public_url, "/"), "/#/compare?");
  AddParameter("base", pinned(sides.base), &url);
  AddParameter("head", pinned(sides.head), &url);
  AddParameter("where", selection.selector(), &url);
  AddParameter("since", time(selection.has_since(), selection.since()), &url);
  AddParameter("until", time(selection.has_until(), selection.until()), &url);
  if (request.has_margin()) {
    AddParameter("margin", absl::StrCat(request.margin() * 100), &url);
  }
  return url;
}

}  // namespace fleetprof
