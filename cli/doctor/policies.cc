#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "analysis/policy/parse.h"
#include "cli/doctor/checks.h"
#include "fleetprof/v1/compare.pb.h"
#include "fleetprof/v1/runs.pb.h"

namespace fleetprof::doctor {
namespace {

namespace api = fleetprof::v1;

constexpr size_t kMostEntriesTried = 50;

// A misspelt `where` is valid, and its margins and budgets then guard nothing.
void CheckEntriesMatch(const Policy& policy, Channel& server,
                       const Check& check) {
  std::set<std::string> tried;
  for (const Policy::Entry& entry : policy.entries) {
    if (tried.size() == kMostEntriesTried) return;
    const std::string where = entry.where.ToString();
    if (entry.where.matchers.empty() || !tried.insert(where).second) continue;
    api::ListRunsRequest request;
    request.mutable_selection()->set_selector(where);
    request.set_page_size(1);
    const auto page = server.Call<api::ListRunsResponse>("Query/ListRuns",
                                                         request, kPatience);
    if (!page.ok()) {
      check.Skip(absl::StrCat("its cases were not looked up: ",
                              page.status().message()));
      return;
    }
    if (!page->runs().empty()) continue;
    check.Warn(absl::StrCat(policy.source, ": no stored run matches ", where),
               "Correct that `where`, unless its runs are yet to come. "
               "`fleetprof runs` shows the labels.");
  }
}

}  // namespace

void CheckPolicies(const PolicyFlags& flags, Channel* server,
                   v1::Checkup& checkup) {
  const Check check("policy", checkup);
  api::CompareRequest request;
  if (const absl::Status read = flags.FillIn(&request); !read.ok()) {
    check.Fail(read.message(), "Correct it, or name another with --policy.");
    return;
  }
  absl::StatusOr<api::Policy> stored = absl::UnavailableError("");
  if (server != nullptr) {
    stored = server->Call<api::Policy>("Query/GetPolicy",
                                       api::GetPolicyRequest(), kPatience);
  }
  const bool on_server = stored.ok() && stored->has_set_time();
  if (!request.has_policy() && !on_server) {
    if (stored.ok()) {
      check.Pass("there is none, so the defaults apply");
    } else {
      check.Skip("there is no file here, and the server's cannot be read");
    }
    return;
  }
  const auto policy =
      ParsePolicy(request.has_policy() ? request.policy() : *stored);
  if (!policy.ok()) {
    check.Fail(policy.status().message(),
               "Replace it with `fleetprof admin policy set FILE`.");
    return;
  }
  check.Pass(policy->source + " is valid, and applies");
  if (request.has_policy() && on_server &&
      stored->text() != request.policy().text()) {
    check.Warn("the server has another, which its page and alerts go by",
               "`fleetprof admin policy set FILE` makes them the same.");
  }
  if (server != nullptr) CheckEntriesMatch(*policy, *server, check);
}

}  // namespace fleetprof::doctor
