#include "storage/sql/labels.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "storage/sql/plan.h"
#include "storage/sql/reader.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {
namespace {

using Texts = std::vector<std::string>;

// Asking whether one value has a matching run costs about as much as walking
// past this many runs.
constexpr int64_t kRowsInAProbe = 32;

// The first `most` that any run has.
absl::StatusOr<Texts> Candidates(Connection& connection,
                                 const LabelQuery& query, size_t most) {
  // No UTF-8 has this byte.
  const std::string end = query.prefix + "\xff";
  if (!query.label.empty()) {
    return connection
        .Query(
            "SELECT value FROM label_values WHERE name = ?1 AND value >= ?2 "
            "AND value < ?3 ORDER BY value LIMIT ?4",
            query.label, query.prefix, end,
            static_cast<int64_t>(std::min<size_t>(most, INT64_MAX)))
        .FirstColumn();
  }
  Texts names;
  // Hops through the index from name to name.
  for (std::string from = query.prefix; names.size() < most;) {
    ASSIGN_OR_RETURN(
        const Texts next,
        connection
            .Query("SELECT name FROM label_values WHERE name >= ?1 "
                   "AND name < ?2 ORDER BY name LIMIT 1",
                   from, end)
            .FirstColumn());
    if (next.empty()) break;
    from = names.emplace_back(next[0]) + "\x01";
  }
  return names;
}

// Looks for one matching run with each candidate. OUT_OF_RANGE once that has
// cost as much as walking past `rows` runs.
absl::StatusOr<Texts> Probe(Connection& connection, const LabelQuery& query,
                            int64_t rows) {
  const auto most = static_cast<size_t>(rows / kRowsInAProbe);
  ASSIGN_OR_RETURN(Texts candidates, Candidates(connection, query, most));
  const bool are_all = candidates.size() < most;
  const absl::Status costly = absl::OutOfRangeError("too many values");
  if (!are_all && query.limit > most) return costly;
  Reader reader(connection);
  reader.LimitRows(rows);
  Texts found;
  for (std::string& text : candidates) {
    const Matcher has = query.label.empty() ? Matcher{text, "", true}
                                            : Matcher{query.label, text};
    RETURN_IF_ERROR(reader.Walk({.selector = query.selector.And({{has}})},
                                Order::kNewestFirst, Reader::Detail::kLabelIds,
                                [&](const Reader::Match&) {
                                  found.push_back(std::move(text));
                                  return false;
                                }));
    if (found.size() == query.limit) return found;
  }
  if (!are_all) return costly;
  return found;
}

absl::StatusOr<Texts> WalkAll(Connection& connection, const LabelQuery& query) {
  absl::flat_hash_set<uint32_t> used;
  RETURN_IF_ERROR(
      Reader(connection)
          .Walk({.selector = query.selector}, Order::kOldestFirst,
                Reader::Detail::kLabelIds, [&used](const Reader::Match& match) {
                  used.insert(match.labels.begin(), match.labels.end());
                  return true;
                }));
  Rows rows =
      query.label.empty()
          ? connection.Query("SELECT id, name FROM label_values ORDER BY name")
          : connection.Query(
                "SELECT id, value FROM label_values "
                "WHERE name = ?1 ORDER BY value",
                query.label);
  Texts values;
  while (values.size() < query.limit && rows.Next()) {
    if (used.contains(rows.Integer(0)) &&
        absl::StartsWith(rows.Text(1), query.prefix) &&
        (values.empty() || values.back() != rows.Text(1))) {
      values.emplace_back(rows.Text(1));
    }
  }
  RETURN_IF_ERROR(rows.status());
  return values;
}

}  // namespace

absl::StatusOr<Texts> ReadLabelValues(Connection& connection,
                                      const LabelQuery& query) {
  if (query.selector.matchers.empty()) {
    return Candidates(connection, query, query.limit);
  }
  ASSIGN_OR_RETURN(const Plan plan,
                   Plan::Make(connection, {.selector = query.selector}));
  if (plan.finds_nothing) return Texts();
  // A run may match by one of its methods, and has the others as well.
  if (plan.needs_methods) return WalkAll(connection, query);
  ASSIGN_OR_RETURN(const State state, State::Read(connection));
  absl::StatusOr<Texts> found =
      Probe(connection, query, std::min(plan.most_runs, state.newest));
  if (!absl::IsOutOfRange(found.status())) return found;
  return WalkAll(connection, query);
}

}  // namespace fleetprof::sql
