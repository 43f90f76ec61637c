#include "storage/sql/plan.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace fleetprof::sql {
namespace {

absl::StatusOr<Plan::LabelTest> TestFor(Connection& connection,
                                        const Matcher& matcher) {
  Plan::LabelTest test = {.wanted = !matcher.Matches("")};
  Rows rows = matcher.pattern == nullptr && !matcher.value.empty()
                  ? connection.Query(
                        "SELECT id, value, runs FROM label_values "
                        "WHERE name = ?1 AND value = ?2",
                        matcher.label, matcher.value)
                  : connection.Query(
                        "SELECT id, value, runs FROM label_values "
                        "WHERE name = ?1",
                        matcher.label);
  while (rows.Next()) {
    if (matcher.Matches(rows.Text(1)) != test.wanted) continue;
    test.ids.insert(rows.Integer(0));
    test.runs += rows.Integer(2);
  }
  RETURN_IF_ERROR(rows.status());
  return test;
}

// Narrows the plan to the first and last run of one row. With none they are 0.
absl::Status Narrow(Rows range, Plan* plan) {
  if (!range.Next() || range.Integer(0) == 0) {
    plan->finds_nothing = true;
    return range.status();
  }
  plan->after = std::max(plan->after, range.Integer(0) - 1);
  plan->before = std::min(plan->before, range.Integer(1) + 1);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> Plan::Make(Connection& connection,
                                const RunFilter& filter) {
  Plan plan = {.after = filter.after, .before = filter.before};
  for (const Matcher& matcher : filter.selector.matchers) {
    ASSIGN_OR_RETURN(LabelTest test, TestFor(connection, matcher));
    if (test.wanted && test.ids.empty()) plan.finds_nothing = true;
    if (test.wanted && test.ids.size() == 1 && test.runs < plan.most_runs) {
      plan.most_runs = test.runs;
      plan.rarest_label = *test.ids.begin();
    }
    // A run can have several methods, and matches if any one does.
    const bool is_method = matcher.label == "method";
    plan.needs_methods |= is_method;
    if (!is_method || test.wanted) plan.tests.push_back(std::move(test));
  }
  if (!filter.id.empty()) {
    RETURN_IF_ERROR(Narrow(
        connection.Query("SELECT sequence, sequence FROM runs WHERE id = ?1",
                         filter.id),
        &plan));
  } else if (filter.is_timed()) {
    // The plus signs keep the planners on the index of times.
    RETURN_IF_ERROR(Narrow(
        connection.Query("SELECT min(+sequence), max(+sequence) FROM runs "
                         "WHERE received_us >= ?1 AND received_us < ?2",
                         absl::ToUnixMicros(filter.since),
                         absl::ToUnixMicros(filter.until)),
        &plan));
  }
  return plan;
}

bool Plan::Passes(const std::vector<uint32_t>& labels) const {
  return std::all_of(tests.begin(), tests.end(), [&](const LabelTest& test) {
    return test.wanted ==
           std::any_of(labels.begin(), labels.end(),
                       [&](uint32_t id) { return test.ids.contains(id); });
  });
}

}  // namespace fleetprof::sql
