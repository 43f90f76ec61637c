#include "storage/sqlite/reader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/compression.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "storage/columns.h"
#include "storage/encoded_run.h"
#include "storage/layout_codec.h"
#include "storage/sqlite/columns.h"

namespace fleetprof::sqlite {
namespace {

constexpr size_t kMaxCachedLayoutBytes = 64 * kMiB;
// About how much larger a layout with its index is than its encoding.
constexpr size_t kLayoutExpansion = 8;
constexpr size_t kMaxPartBytes = kGiB;

absl::StatusOr<std::string> ReadPart(Connection& connection, int64_t id) {
  if (id == 0) return std::string();
  Rows rows =
      connection.Query("SELECT data FROM shared_parts WHERE id = ?", id);
  if (rows.Next()) return ZstdDecompress(rows.Text(0), kMaxPartBytes);
  RETURN_IF_ERROR(rows.status());
  return absl::DataLossError("a stored skeleton or list of events is missing");
}

// A matcher as ids of label values: a run has one of them, or has none.
struct LabelTest {
  bool Passes(const std::vector<uint32_t>& labels) const {
    return wanted == std::any_of(labels.begin(), labels.end(),
                                 [&](uint32_t id) { return ids.contains(id); });
  }

  absl::flat_hash_set<uint32_t> ids;
  bool wanted = true;
  int64_t runs = 0;  // That have one of `ids`.
};

// How to find the runs of a filter.
struct Plan {
  std::vector<LabelTest> tests;
  bool needs_methods = false;  // The tests let too much through.
  bool finds_nothing = false;
  int64_t rarest_label = 0;  // That every match has, or 0.
  Sequence after = 0;
  Sequence before = 0;
};

absl::StatusOr<LabelTest> TestFor(Connection& connection,
                                  const Matcher& matcher) {
  LabelTest test = {.wanted = !matcher.Matches("")};
  Rows rows = matcher.pattern == nullptr && !matcher.value.empty()
                  ? connection.Query(
                        "SELECT id, value, runs FROM label_values "
                        "WHERE name = ? AND value = ?",
                        matcher.label, matcher.value)
                  : connection.Query(
                        "SELECT id, value, runs FROM label_values "
                        "WHERE name = ?",
                        matcher.label);
  while (rows.Next()) {
    if (matcher.Matches(rows.Text(1)) != test.wanted) continue;
    test.ids.insert(rows.Integer(0));
    test.runs += rows.Integer(2);
  }
  RETURN_IF_ERROR(rows.status());
  return test;
}

absl::StatusOr<Plan> MakePlan(Connection& connection, const RunFilter& filter) {
  Plan plan = {.after = filter.after, .before = filter.before};
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (const Matcher& matcher : filter.selector.matchers) {
    ASSIGN_OR_RETURN(LabelTest test, TestFor(connection, matcher));
    if (test.wanted && test.ids.empty()) plan.finds_nothing = true;
    if (test.wanted && test.ids.size() == 1 && test.runs < fewest) {
      fewest = test.runs;
      plan.rarest_label = *test.ids.begin();
    }
    // A run can have several methods, and matches if any one does.
    const bool is_method = matcher.label == "method";
    plan.needs_methods |= is_method;
    if (!is_method || test.wanted) plan.tests.push_back(std::move(test));
  }
  if (filter.since != absl::InfinitePast()) {
    ASSIGN_OR_RETURN(
        const Sequence first,
        connection.Integer("SELECT min(sequence) FROM runs "
                           "INDEXED BY runs_by_time WHERE received_us >= ?",
                           absl::ToUnixMicros(filter.since)));
    plan.finds_nothing |= first == 0;
    plan.after = std::max(plan.after, first - 1);
  }
  if (!filter.id.empty()) {
    ASSIGN_OR_RETURN(const Sequence only,
                     connection.Integer(
                         "SELECT sequence FROM runs WHERE id = ?", filter.id));
    plan.after = std::max(plan.after, only - 1);
    plan.before = std::min(plan.before, only + 1);
  }
  return plan;
}

// The plus signs keep the planner off the index of times, which would need a
// sort.
const char* SelectRuns(bool by_label, Order order) {
  if (by_label) {
    return order == Order::kOldestFirst
               ? "SELECT sequence, layout, labels, summary FROM run_labels l "
                 "CROSS JOIN runs USING (sequence) WHERE label = ?1 AND "
                 "l.sequence > ?2 AND l.sequence < ?3 AND +received_us >= ?4 "
                 "AND +received_us < ?5 ORDER BY l.sequence"
               : "SELECT sequence, layout, labels, summary FROM run_labels l "
                 "CROSS JOIN runs USING (sequence) WHERE label = ?1 AND "
                 "l.sequence > ?2 AND l.sequence < ?3 AND +received_us >= ?4 "
                 "AND +received_us < ?5 ORDER BY l.sequence DESC";
  }
  return order == Order::kOldestFirst
             ? "SELECT sequence, layout, labels, summary FROM runs WHERE "
               "sequence > ?2 AND sequence < ?3 AND +received_us >= ?4 AND "
               "+received_us < ?5 ORDER BY sequence"
             : "SELECT sequence, layout, labels, summary FROM runs WHERE "
               "sequence > ?2 AND sequence < ?3 AND +received_us >= ?4 AND "
               "+received_us < ?5 ORDER BY sequence DESC";
}

}  // namespace

absl::StatusOr<std::shared_ptr<const LayoutIndex>> LayoutCache::Get(
    Connection& connection, int64_t id) {
  {
    const absl::MutexLock lock(&mu_);
    if (const auto known = layouts_.find(id); known != layouts_.end()) {
      return known->second;
    }
  }
  ASSIGN_OR_RETURN(const std::string data, ReadPart(connection, id));
  ASSIGN_OR_RETURN(auto layout, DecodeLayout(data));
  const size_t bytes =
      data.size() * kLayoutExpansion + layout->blocks.size() * sizeof(Block);
  auto index = std::make_shared<const LayoutIndex>(std::move(layout));
  const absl::MutexLock lock(&mu_);
  if (bytes_ > kMaxCachedLayoutBytes) {
    layouts_.clear();
    bytes_ = 0;
  }
  bytes_ += bytes;
  return layouts_.try_emplace(id, std::move(index)).first->second;
}

absl::Status Reader::ParseRun(absl::string_view summary, v1::Run* run) {
  RETURN_IF_ERROR(ParseColumn(summary, run));
  return AddProgramArtifacts(run);
}

absl::Status Reader::AddProgramArtifacts(v1::Run* run) {
  if (run->program_sha256().empty()) return absl::OkStatus();
  const auto [entry, added] = programs_.try_emplace(run->program_sha256());
  if (added) {
    Rows rows = connection_.Query(
        "SELECT artifact FROM program_artifacts WHERE program = ?",
        run->program_sha256());
    while (rows.Next()) {
      RETURN_IF_ERROR(ParseColumn(rows.Text(0), &entry->second.emplace_back()));
    }
    RETURN_IF_ERROR(rows.status());
  }
  for (const v1::Artifact& shared : entry->second) {
    const auto& own = run->artifacts();
    if (std::none_of(own.begin(), own.end(), [&](const v1::Artifact& artifact) {
          return artifact.kind() == shared.kind();
        })) {
      *run->add_artifacts() = shared;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Run> Reader::Find(const std::string& id) {
  if (id.empty()) return Invalid("a run id is needed");
  const std::string past_prefix = id + "\x7f";
  Rows rows = connection_.Query(
      "SELECT summary FROM runs WHERE id >= ? AND id < ? ORDER BY id LIMIT 2",
      id, past_prefix);
  if (!rows.Next()) {
    RETURN_IF_ERROR(rows.status());
    return absl::NotFoundError("no run has an id that starts with \"" +
                               Shorten(id, kMaxRunIdBytes) + "\"");
  }
  v1::Run run;
  RETURN_IF_ERROR(ParseRun(rows.Text(0), &run));
  if (run.id() != id && rows.Next()) {
    return Invalid("several runs have an id that starts with \"", id,
                   "\"; give more of it");
  }
  RETURN_IF_ERROR(rows.status());
  return run;
}

absl::StatusOr<std::string> Reader::ReadPayload(const std::string& id) {
  ASSIGN_OR_RETURN(const v1::Run run, Find(id));
  Rows rows = connection_.Query(
      "SELECT layout, skeleton, d.data, o.data FROM runs JOIN durations d "
      "USING (sequence) JOIN originals o USING (sequence) WHERE id = ?",
      run.id());
  if (!rows.Next()) {
    RETURN_IF_ERROR(rows.status());
    return absl::DataLossError("run " + run.id() + ": its columns are missing");
  }
  ASSIGN_OR_RETURN(const auto index,
                   layouts_.Get(connection_, rows.Integer(0)));
  ASSIGN_OR_RETURN(std::string skeleton,
                   ReadPart(connection_, rows.Integer(1)));
  return About("run " + run.id(),
               RebuildPayload(*index->layout, rows.Text(2), std::move(skeleton),
                              rows.Text(3), run.payload_sha256()));
}

absl::Status Reader::Walk(
    const RunFilter& filter, Order order, Detail detail,
    const std::function<absl::StatusOr<bool>(const Match&)>& visit) {
  ASSIGN_OR_RETURN(const Plan plan, MakePlan(connection_, filter));
  if (plan.finds_nothing) return absl::OkStatus();
  Rows rows = connection_.Query(SelectRuns(plan.rarest_label != 0, order),
                                plan.rarest_label, plan.after, plan.before,
                                absl::ToUnixMicros(filter.since),
                                absl::ToUnixMicros(filter.until));
  Match match;
  while (rows.Next()) {
    IdsFromBlob(rows.Text(2), &match.labels);
    if (!std::all_of(
            plan.tests.begin(), plan.tests.end(),
            [&](const auto& test) { return test.Passes(match.labels); })) {
      continue;
    }
    if (detail == Detail::kWholeRun || plan.needs_methods) {
      RETURN_IF_ERROR(ParseRun(rows.Text(3), &match.run));
    }
    if (plan.needs_methods && !filter.selector.Matches(match.run)) continue;
    match.sequence = rows.Integer(0);
    match.layout = rows.Integer(1);
    ASSIGN_OR_RETURN(const bool more, visit(match));
    if (!more) break;
  }
  return rows.status();
}

absl::Status Reader::List(const RunFilter& filter, Order order,
                          const RunListener& listener) {
  return Walk(filter, order, Detail::kWholeRun, [&](const Match& match) {
    return listener(match.sequence, match.run);
  });
}

absl::Status Reader::Scan(const RunFilter& filter, const RunVisitor& visitor) {
  std::vector<uint64_t> durations;
  return Walk(
      filter, Order::kOldestFirst, Detail::kWholeRun,
      [&](const Match& match) -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(const auto index,
                         layouts_.Get(connection_, match.layout));
        Rows column = connection_.Query(
            "SELECT data FROM durations WHERE sequence = ?", match.sequence);
        const absl::string_view data = column.Next() ? column.Text(0) : "";
        RETURN_IF_ERROR(column.status());
        RETURN_IF_ERROR(UnpackDurations(*index->layout, data, &durations));
        RETURN_IF_ERROR(visitor({match.run, index, durations}));
        return true;
      });
}

absl::StatusOr<std::vector<std::string>> Reader::LabelValues(
    const std::string& label, const Selector& selector) {
  const bool everything = selector.matchers.empty();
  absl::flat_hash_set<uint32_t> used;
  if (!everything) {
    RETURN_IF_ERROR(Walk({.selector = selector}, Order::kOldestFirst,
                         Detail::kLabelIds, [&used](const Match& match) {
                           used.insert(match.labels.begin(),
                                       match.labels.end());
                           return true;
                         }));
  }
  Rows rows =
      label.empty()
          ? connection_.Query("SELECT id, name FROM label_values ORDER BY name")
          : connection_.Query(
                "SELECT id, value FROM label_values WHERE name = ? "
                "ORDER BY value",
                label);
  std::vector<std::string> values;
  while (rows.Next()) {
    if ((everything || used.contains(rows.Integer(0))) &&
        (values.empty() || values.back() != rows.Text(1))) {
      values.emplace_back(rows.Text(1));
    }
  }
  RETURN_IF_ERROR(rows.status());
  return values;
}

absl::StatusOr<std::vector<v1::DeviceContact>> Reader::Devices() {
  Rows rows = connection_.Query(
      "SELECT device, device_type, last_seen_us, heartbeat FROM devices "
      "ORDER BY device");
  std::vector<v1::DeviceContact> devices;
  while (rows.Next()) {
    v1::DeviceContact& device = devices.emplace_back();
    device.set_device(std::string(rows.Text(0)));
    device.set_device_type(std::string(rows.Text(1)));
    *device.mutable_last_seen() =
        ToTimestamp(absl::FromUnixMicros(rows.Integer(2)));
    if (rows.Text(3).empty()) continue;
    RETURN_IF_ERROR(ParseColumn(rows.Text(3), device.mutable_heartbeat()));
  }
  RETURN_IF_ERROR(rows.status());
  return devices;
}

absl::StatusOr<std::map<std::string, v1::Token>> Reader::Tokens() {
  Rows rows = connection_.Query("SELECT sha256, token FROM tokens");
  std::map<std::string, v1::Token> tokens;
  while (rows.Next()) {
    RETURN_IF_ERROR(
        ParseColumn(rows.Text(1), &tokens[std::string(rows.Text(0))]));
  }
  RETURN_IF_ERROR(rows.status());
  return tokens;
}

absl::StatusOr<std::vector<std::string>> Reader::CheckIndex() {
  Rows rows = connection_.Query("PRAGMA integrity_check");
  std::vector<std::string> problems;
  while (rows.Next()) {
    if (rows.Text(0) != "ok") problems.emplace_back(rows.Text(0));
  }
  if (absl::IsDataLoss(rows.status())) {
    problems.emplace_back(rows.status().message());
  } else {
    RETURN_IF_ERROR(rows.status());
  }
  return problems;
}

absl::StatusOr<int64_t> Reader::BytesInUse() {
  return connection_.Integer(
      "SELECT (page_count - freelist_count) * page_size FROM "
      "pragma_page_count, pragma_freelist_count, pragma_page_size");
}

}  // namespace fleetprof::sqlite
