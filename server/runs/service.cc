#include "server/runs/service.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "analysis/report/events.h"
#include "analysis/report/report.h"
#include "base/limits.h"
#include "base/pieces.h"
#include "fleetprof/v1/runs.pb.h"
#include "storage/lookup.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;
// Leaves a page below the 4 MiB that gRPC clients receive by default.
constexpr size_t kPageBytes = 2 * kMiB;
constexpr uint32_t kDefaultLabelValues = 1000;
constexpr uint32_t kMaxLabelValues = 10'000;
constexpr absl::Duration kFollowPoll = absl::Milliseconds(200);

uint32_t Bounded(uint32_t asked, uint32_t fallback, uint32_t most) {
  return asked == 0 ? fallback : std::min(asked, most);
}

absl::StatusOr<Sequence> ParseToken(const std::string& token) {
  Sequence sequence = 0;
  if (absl::SimpleAtoi(token, &sequence) && sequence >= 0) return sequence;
  return Invalid("the token is not one that this server gave");
}

// The token of the page that has the `size` runs after those of `filter`.
absl::Status FindNewerPage(RunStore& store, RunFilter filter, int size,
                           v1::ListRunsResponse* page) {
  if (filter.before == RunFilter().before) return absl::OkStatus();
  filter.after = std::exchange(filter.before, RunFilter().before) - 1;
  return store.List(filter, Order::kOldestFirst,
                    [&](Sequence sequence, const v1::Run&) {
                      if (size-- > 0) return true;
                      page->set_newer_page_token(absl::StrCat(sequence));
                      return false;
                    });
}

absl::Status FindWrongOutputs(Store& store, const RunFilter& filter, Call& call,
                              v1::ListRunsResponse* page) {
  return ReadSamples(
      store, filter, AliveOf(call),
      [page](Sequence, const v1::Run& run, const RunSamples& samples) {
        if (samples.check() == v1::Outcome::CHECK_FAILED &&
            std::ranges::count(page->runs(), run.id(), &v1::Run::id) > 0) {
          page->add_wrong_output_ids(run.id());
        }
      });
}

absl::StatusOr<v1::CountRunsResponse> CountRuns(
    Store& store, const v1::CountRunsRequest& request) {
  ASSIGN_OR_RETURN(const RunFilter filter,
                   FilterOf(store, request.selection()));
  ASSIGN_OR_RETURN(const int64_t count, store.Count(filter));
  v1::CountRunsResponse response;
  response.set_run_count(count);
  return response;
}

absl::StatusOr<v1::ListRunsResponse> ListRuns(
    Store& store, const v1::ListRunsRequest& request, Call& call) {
  ASSIGN_OR_RETURN(RunFilter filter, FilterOf(store, request.selection()));
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(filter.before, ParseToken(request.page_token()));
  }
  const auto size = static_cast<int>(
      Bounded(request.page_size(), kDefaultPageSize, kMaxPageSize));
  v1::ListRunsResponse page;
  Sequence first = 0;
  Sequence last = 0;
  size_t bytes = 0;
  RETURN_IF_ERROR(store.List(
      filter, Order::kNewestFirst, [&](Sequence sequence, const v1::Run& run) {
        if (page.runs_size() == size || bytes > kPageBytes) {
          page.set_next_page_token(absl::StrCat(last));
          return false;
        }
        *page.add_runs() = run;
        bytes += run.ByteSizeLong();
        first = std::max(first, sequence);
        last = sequence;
        return true;
      }));
  if (page.runs().empty() && request.page_token().empty()) {
    page.add_warnings(ExplainNoMatch(store, filter));
  }
  if (!request.detailed()) return page;
  RETURN_IF_ERROR(FindNewerPage(store, filter, size, &page));
  if (page.runs().empty()) return page;
  filter.after = last - 1;
  filter.before = first + 1;
  RETURN_IF_ERROR(FindWrongOutputs(store, filter, call, &page));
  return page;
}

absl::Status FollowRuns(RunStore& store, const v1::FollowRunsRequest& request,
                        Call& call) {
  RunFilter filter;
  ASSIGN_OR_RETURN(filter.selector, Selector::Parse(request.selector()));
  filter.after = store.WaitForRuns(0, absl::ZeroDuration());
  if (!request.resume_token().empty()) {
    ASSIGN_OR_RETURN(filter.after, ParseToken(request.resume_token()));
  }
  // Runs are sent after the read has ended: a slow client must not keep a
  // snapshot of the database open.
  std::vector<v1::FollowRunsResponse> news(1);
  news[0].set_resume_token(absl::StrCat(filter.after));
  while (true) {
    for (const auto& message : news) RETURN_IF_ERROR(call.Write(message));
    news.clear();
    RETURN_IF_ERROR(call.Alive());
    const Sequence newest = store.WaitForRuns(filter.after, kFollowPoll);
    if (newest <= filter.after) continue;
    filter.before = newest + 1;
    Sequence reached = newest;
    RETURN_IF_ERROR(store.List(filter, Order::kOldestFirst,
                               [&](Sequence sequence, const v1::Run& run) {
                                 auto& message = news.emplace_back();
                                 *message.mutable_run() = run;
                                 message.set_resume_token(
                                     absl::StrCat(sequence));
                                 if (news.size() < kDefaultPageSize)
                                   return true;
                                 reached = sequence;
                                 return false;
                               }));
    filter.after = reached;
  }
}

absl::StatusOr<v1::ListLabelValuesResponse> ListLabelValues(
    RunStore& store, const v1::ListLabelValuesRequest& request) {
  ASSIGN_OR_RETURN(const Selector selector,
                   Selector::Parse(request.selector()));
  const size_t limit =
      Bounded(request.limit(), kDefaultLabelValues, kMaxLabelValues);
  ASSIGN_OR_RETURN(auto values,
                   store.LabelValues({request.label(), selector,
                                      request.prefix(), limit + 1}));
  v1::ListLabelValuesResponse response;
  response.set_truncated(values.size() > limit);
  values.resize(std::min(values.size(), limit));
  for (std::string& value : values) response.add_values(std::move(value));
  return response;
}

absl::Status DownloadRun(RunStore& store, const std::string& id, Call& call) {
  ASSIGN_OR_RETURN(const v1::Run run, store.Find(id));
  ASSIGN_OR_RETURN(const std::string payload, store.ReadPayload(run.id()));
  if (!payload.empty()) return call.WriteChunks(payload);
  return absl::FailedPreconditionError(
      "run " + id + " has no payload: it is a list of times or only a failure");
}

}  // namespace

void AddRunsService(Services& services) {
  Router& router = services.router;
  Store& store = services.store;
  router.AddUnary<v1::ListRunsRequest>(
      "Query/ListRuns", [&store](const auto& request, Call& call) {
        return ListRuns(store, request, call);
      });
  router.AddUnary<v1::CountRunsRequest>("Query/CountRuns",
                                        [&store](const auto& request, Call&) {
                                          return CountRuns(store, request);
                                        });
  router.AddStreaming<v1::FollowRunsRequest>(
      "Query/FollowRuns", [&store](const auto& request, Call& call) {
        return FollowRuns(store, request, call);
      });
  router.AddUnary<v1::ListLabelValuesRequest>(
      "Query/ListLabelValues", [&store](const auto& request, Call&) {
        return ListLabelValues(store, request);
      });
  router.AddUnary<v1::GetRunRequest>(
      "Query/GetRun",
      [&store](const auto& request, Call&) -> absl::StatusOr<v1::RunReport> {
        ASSIGN_OR_RETURN(const auto loaded,
                         FindAndLoadRun(store, request.id()));
        return BuildReport(loaded);
      });
  router.AddStreaming<v1::StreamEventsRequest>(
      "Query/StreamEvents",
      [&store](const auto& request, Call& call) -> absl::Status {
        ASSIGN_OR_RETURN(const auto loaded,
                         FindAndLoadRun(store, request.id()));
        return ListEvents(loaded,
                          [&call](const v1::StreamEventsResponse& some) {
                            return call.Write(some);
                          });
      });
  router.AddStreaming<v1::DownloadRunRequest>(
      "Query/DownloadRun", [&store](const auto& request, Call& call) {
        return DownloadRun(store, request.id(), call);
      });
  router.AddStreaming<v1::DownloadArtifactRequest>(
      "Query/DownloadArtifact",
      [&store](const auto& request, Call& call) -> absl::Status {
        ASSIGN_OR_RETURN(
            const Bytes content,
            store.ReadArtifact(absl::AsciiStrToLower(request.sha256())));
        return ForEachPiece(
            content, content.view(),
            [&](absl::string_view piece) { return call.WriteChunks(piece); });
      });
}

}  // namespace fleetprof
