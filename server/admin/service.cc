#include "server/admin/service.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/match.h"
#include "base/log.h"
#include "base/pieces.h"
#include "base/text.h"
#include "proto/values.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

constexpr int kListedDeletions = 20;
constexpr int kListedProblems = 100;

// A device goes with its last run if it was picked by name, or was known only
// by its runs. One that sends heartbeats is otherwise still to be watched.
absl::Status ForgetDevices(DeviceStore& store, const Selector& selector,
                           const std::set<std::string>& of_deleted_runs) {
  const bool by_name =
      std::any_of(selector.matchers.begin(), selector.matchers.end(),
                  [](const Matcher& matcher) {
                    return matcher.label == "device" && !matcher.negated;
                  });
  ASSIGN_OR_RETURN(const auto contacts, store.Devices());
  std::vector<std::string> devices;
  for (const v1::DeviceContact& contact : contacts) {
    if (of_deleted_runs.contains(contact.device()) &&
        (by_name || !contact.has_heartbeat())) {
      devices.push_back(contact.device());
    }
  }
  return store.ForgetDevices(devices);
}

absl::StatusOr<v1::DeleteRunsResponse> DeleteRuns(
    Store& store, const v1::DeleteRunsRequest& request) {
  const v1::RunSelection& selection = request.selection();
  ASSIGN_OR_RETURN(const RunFilter filter, RunFilter::From(selection));
  // A time that a client left at its default is 1970.
  if (filter.selector.matchers.empty() && filter.since <= absl::UnixEpoch() &&
      !selection.has_until()) {
    return Invalid("say which runs to delete, by a selector or a time");
  }
  v1::DeleteRunsResponse response;
  std::vector<Sequence> runs;
  std::set<std::string> devices;
  RETURN_IF_ERROR(store.List(filter, Order::kOldestFirst,
                             [&](Sequence sequence, const v1::Run& run) {
                               runs.push_back(sequence);
                               devices.insert(Label(run.labels(), "device"));
                               if (response.runs_size() < kListedDeletions) {
                                 *response.add_runs() = run;
                               }
                               return true;
                             }));
  response.set_run_count(runs.size());
  response.set_dry_run(request.dry_run());
  if (request.dry_run() || runs.empty()) return response;
  RETURN_IF_ERROR(store.Delete(runs));
  LogInfo("runs deleted", {{"selector", selection.selector()},
                           {"runs", absl::StrCat(runs.size())}});
  RETURN_IF_ERROR(store.Reclaim(absl::InfinitePast()));
  RETURN_IF_ERROR(ForgetDevices(store, filter.selector, devices));
  return response;
}

absl::StatusOr<v1::RetireDevicesResponse> RetireDevices(
    Store& store, const v1::RetireDevicesRequest& request) {
  std::set<std::string> unknown(request.devices().begin(),
                                request.devices().end());
  if (unknown.empty()) return Invalid("say which devices to retire");
  ASSIGN_OR_RETURN(std::vector<v1::DeviceContact> named, store.Devices());
  std::erase_if(named, [&unknown](const v1::DeviceContact& contact) {
    return unknown.erase(contact.device()) == 0;
  });
  if (!unknown.empty()) {
    return absl::NotFoundError(ExplainNoMatch(
        store, {.selector = Selector().AndEquals("device", *unknown.begin())}));
  }
  RETURN_IF_ERROR(store.Retire(named));
  v1::RetireDevicesResponse response;
  for (const v1::DeviceContact& contact : named) {
    LogInfo("device retired", {{"device", contact.device()}});
    response.add_devices(contact.device());
  }
  return response;
}

absl::StatusOr<v1::BackUpResponse> BackUp(UpkeepStore& store,
                                          const v1::BackUpRequest& request) {
  if (!absl::StartsWith(request.folder(), "/")) {
    return Invalid("the folder must be an absolute path on the server");
  }
  ASSIGN_OR_RETURN(const int64_t runs, store.BackUp(request.folder()));
  LogInfo("backup made", {{"folder", request.folder()}});
  v1::BackUpResponse response;
  response.set_run_count(runs);
  return response;
}

class StoreCheck {
 public:
  StoreCheck(Store& store, Call& call) : store_(store), call_(call) {}

  absl::StatusOr<v1::CheckStoreResponse> Run() && {
    ASSIGN_OR_RETURN(const auto problems, store_.CheckIndex());
    for (const std::string& problem : problems) Note(problem);
    const Sequence newest = store_.WaitForRuns(0, absl::ZeroDuration());
    const absl::Status listed = VisitBetweenReads(
        store_, {.before = newest + 1}, [this](const v1::Run& run) {
          Check(run);
          return call_.Alive();
        });
    RETURN_IF_ERROR(call_.Alive());
    if (!listed.ok()) Note(listed.message());
    result_.set_artifact_count(artifacts_.size());
    return std::move(result_);
  }

 private:
  void Note(absl::string_view problem) {
    result_.set_problem_count(result_.problem_count() + 1);
    if (result_.problems_size() < kListedProblems) {
      result_.add_problems(ToValidUtf8(problem));
    }
  }

  void Check(const v1::Run& run) {
    absl::Status status = store_.ReadPayload(run.id()).status();
    if (absl::IsNotFound(status)) return;  // Deleted meanwhile.
    status.Update(About("run " + run.id(),
                        store_.Scan({.id = run.id()}, [](const RunView&) {
                          return absl::OkStatus();
                        })));
    result_.set_run_count(result_.run_count() + 1);
    if (!status.ok()) Note(status.message());
    for (const v1::Artifact& artifact : run.artifacts()) {
      if (!artifacts_.insert(artifact.sha256()).second) continue;
      const absl::StatusOr<Bytes> content =
          store_.ReadArtifact(artifact.sha256());
      if (content.ok() && HashOf(*content) == artifact.sha256()) continue;
      Note(absl::StrCat("run ", run.id(), ": its artifact ", artifact.sha256(),
                        content.ok() ? " is damaged" : " is missing"));
    }
  }

  Store& store_;
  Call& call_;
  v1::CheckStoreResponse result_;
  std::set<std::string> artifacts_;
};

}  // namespace

void AddAdminService(Services& services, Tokens& tokens) {
  Router& router = services.router;
  Store& store = services.store;
  router.AddUnary<v1::CreateTokenRequest>(
      "Admin/CreateToken", [&tokens](const auto& request, Call&) {
        return tokens.Create(request.token());
      });
  router.AddStreaming<v1::ListTokensRequest>(
      "Admin/ListTokens",
      [&tokens](const auto&, Call& call) { return call.Write(tokens.List()); });
  router.AddStreaming<v1::GetCallerRequest>(
      "Query/GetCaller", [&tokens](const auto&, Call& call) {
        v1::GetCallerResponse response;
        if (const auto named = tokens.Named(call.caller.token_name)) {
          *response.mutable_token() = named->second;
        }
        return call.Write(response);
      });
  router.AddUnary<v1::RevokeTokenRequest>(
      "Admin/RevokeToken", [&tokens](const auto& request, Call&) {
        return tokens.Revoke(request.name());
      });
  router.AddUnary<v1::DeleteRunsRequest>("Admin/DeleteRuns",
                                         [&store](const auto& request, Call&) {
                                           return DeleteRuns(store, request);
                                         });
  router.AddUnary<v1::RetireDevicesRequest>(
      "Admin/RetireDevices", [&store](const auto& request, Call&) {
        return RetireDevices(store, request);
      });
  router.AddUnary<v1::BackUpRequest>(
      "Admin/BackUp",
      [&store](const auto& request, Call&) { return BackUp(store, request); });
  router.AddUnary<v1::RebuildSummariesRequest>(
      "Admin/RebuildSummaries",
      [&store](const auto&,
               Call&) -> absl::StatusOr<v1::RebuildSummariesResponse> {
        ASSIGN_OR_RETURN(const int64_t runs, store.Recount());
        v1::RebuildSummariesResponse response;
        response.set_run_count(runs);
        return response;
      });
  router.AddUnary<v1::CheckStoreRequest>("Admin/CheckStore",
                                         [&store](const auto&, Call& call) {
                                           return StoreCheck(store, call).Run();
                                         });
}

}  // namespace fleetprof
