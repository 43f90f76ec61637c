#include "storage/sql/reader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "base/compression.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/columns.h"
#include "storage/layout_codec.h"
#include "storage/sql/plan.h"
#include "storage/sql/values.h"

namespace fleetprof::sql {
namespace {

// About how much larger a layout with its index is than its encoding.
constexpr size_t kLayoutExpansion = 8;
constexpr size_t kMaxPartBytes = kGiB;
// Rows come in pages, which grow while the caller wants more.
constexpr int64_t kFirstPageRows = 128;
constexpr int64_t kMaxPageRows = 2048;
// Durations are fetched for this many runs, or bytes of runs, at once.
constexpr size_t kRunsPerFetch = 128;
constexpr int64_t kBytesPerFetch = 4 * kMiB;

struct Part {
  SharedPart shared;
  std::string blob;
};

absl::StatusOr<Part> ReadPart(Connection& connection, int64_t id) {
  if (id == 0) return Part();
  Rows rows = connection.Query(
      "SELECT sha256, blob, data FROM shared_parts WHERE id = ?1", id);
  if (!rows.Next()) {
    RETURN_IF_ERROR(rows.status());
    return absl::DataLossError(
        "a stored skeleton or list of events is missing");
  }
  Part part = {{std::string(rows.Text(0))}, std::string(rows.Text(1))};
  if (part.blob.empty()) {
    ASSIGN_OR_RETURN(std::string data, DecompressPart(rows.Text(2)));
    part.shared.data = Bytes(std::move(data));
  }
  return part;
}

absl::StatusOr<std::shared_ptr<const LayoutIndex>> ReadLayout(
    Connection& connection, int64_t id, LayoutCache& cache) {
  std::string key = absl::StrCat(id);
  if (auto known = cache.Find(key)) return known;
  ASSIGN_OR_RETURN(const Part part, ReadPart(connection, id));
  ASSIGN_OR_RETURN(auto layout, DecodeLayout(part.shared.data.view()));
  const size_t bytes = part.shared.data.size() * kLayoutExpansion +
                       layout->blocks.size() * sizeof(Block);
  auto index = std::make_shared<const LayoutIndex>(std::move(layout));
  cache.Put(std::move(key), index, bytes);
  return index;
}

// Long summaries and samples are left out, which bounds a page. The plus signs
// keep the planners on the one index that gives the rows in order.
#define FLEETPROF_PAGE(more, from, order)                                 \
  "SELECT r.sequence, layout, skeleton, bytes, labels, "                  \
  "CASE WHEN length(summary) < 16384 THEN summary END" more " FROM " from \
  " AND +received_us >= ?4 AND +received_us < ?5 ORDER BY " order " LIMIT ?6"
#define FLEETPROF_SAMPLES                                \
  ", samples_version, CAST(length(samples) AS bigint), " \
  "CASE WHEN length(samples) < 16384 THEN samples END"
#define FLEETPROF_ALL_RUNS \
  "runs r WHERE ?1 = 0 AND sequence > ?2 AND sequence < ?3"
#define FLEETPROF_BY_LABEL                                             \
  "run_labels l CROSS JOIN runs r WHERE r.sequence = +l.sequence AND " \
  "label = ?1 AND l.sequence > ?2 AND l.sequence < ?3"

// Samples come oldest first.
const char* SelectPage(bool by_label, Order order, Reader::Detail detail) {
  if (detail == Reader::Detail::kWithSamples) {
    return by_label ? FLEETPROF_PAGE(FLEETPROF_SAMPLES, FLEETPROF_BY_LABEL,
                                     "l.sequence")
                    : FLEETPROF_PAGE(FLEETPROF_SAMPLES, FLEETPROF_ALL_RUNS,
                                     "r.sequence");
  }
  if (order == Order::kOldestFirst) {
    return by_label ? FLEETPROF_PAGE("", FLEETPROF_BY_LABEL, "l.sequence")
                    : FLEETPROF_PAGE("", FLEETPROF_ALL_RUNS, "r.sequence");
  }
  return by_label ? FLEETPROF_PAGE("", FLEETPROF_BY_LABEL, "l.sequence DESC")
                  : FLEETPROF_PAGE("", FLEETPROF_ALL_RUNS, "r.sequence DESC");
}

}  // namespace

absl::StatusOr<std::string> DecompressPart(absl::string_view data) {
  return ZstdDecompress(data, kMaxPartBytes);
}

absl::Status Reader::AddProgramArtifacts(v1::Run* run) {
  if (run->program_sha256().empty()) return absl::OkStatus();
  const auto [entry, added] = programs_.try_emplace(run->program_sha256());
  if (added) {
    Rows rows = connection_.Query(
        "SELECT artifact FROM program_artifacts WHERE program = ?1 "
        "ORDER BY kind",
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
  Rows rows = connection_.Query(
      "SELECT summary FROM runs WHERE id >= ?1 AND id < ?2 ORDER BY id LIMIT 2",
      id, id + "\x7f");
  if (!rows.Next()) {
    RETURN_IF_ERROR(rows.status());
    return absl::NotFoundError("no run has an id that starts with \"" +
                               Shorten(id, kMaxRunIdBytes) + "\"");
  }
  v1::Run run;
  RETURN_IF_ERROR(ParseColumn(rows.Text(0), &run));
  if (run.id() != id && rows.Next()) {
    return Invalid("several runs have an id that starts with \"", id,
                   "\"; give more of it");
  }
  RETURN_IF_ERROR(rows.status());
  RETURN_IF_ERROR(AddProgramArtifacts(&run));
  return run;
}

absl::StatusOr<IndexedRun> Reader::Read(const std::string& id) {
  const std::string subject = "run " + Shorten(id, kMaxRunIdBytes);
  Rows rows = connection_.Query(
      "SELECT summary, content_sha256, layout, skeleton, d.data, o.data, "
      "o.blob, samples_version, samples "
      "FROM runs JOIN durations d USING (sequence) "
      "JOIN originals o USING (sequence) WHERE id = ?1",
      id);
  if (!rows.Next()) {
    RETURN_IF_ERROR(About(subject, rows.status()));
    Rows row = connection_.Query("SELECT sequence FROM runs WHERE id = ?1", id);
    if (row.Next())
      return absl::DataLossError(subject + ": its columns are missing");
    RETURN_IF_ERROR(row.status());
    return absl::NotFoundError("there is no " + subject);
  }
  ASSIGN_OR_RETURN(Part layout,
                   About(subject, ReadPart(connection_, rows.Integer(2))));
  ASSIGN_OR_RETURN(Part skeleton,
                   About(subject, ReadPart(connection_, rows.Integer(3))));
  IndexedRun indexed = {
      .encoded = {.content_sha256 = absl::BytesToHexString(rows.Text(1)),
                  .layout = std::move(layout.shared),
                  .durations = std::string(rows.Text(4)),
                  .skeleton = std::move(skeleton.shared),
                  .original = std::string(rows.Text(5)),
                  .samples = {static_cast<uint32_t>(rows.Integer(7)),
                              std::string(rows.Text(8))}},
      .skeleton_blob = std::move(skeleton.blob),
      .original_blob = std::string(rows.Text(6))};
  RETURN_IF_ERROR(ParseColumn(rows.Text(0), &indexed.encoded.run));
  return indexed;
}

absl::Status Reader::ParseRun(absl::string_view summary, Match* match) {
  if (summary.empty()) {
    Rows row = connection_.Query("SELECT summary FROM runs WHERE sequence = ?1",
                                 match->sequence);
    if (row.Next()) RETURN_IF_ERROR(ParseColumn(row.Text(0), &match->run));
    RETURN_IF_ERROR(row.status());
  } else {
    RETURN_IF_ERROR(ParseColumn(summary, &match->run));
  }
  return AddProgramArtifacts(&match->run);
}

absl::Status Reader::TakeSamples(const Rows& page, Match* match) {
  StoredSamples& samples = match->samples;
  samples.version = page.Integer(6);
  const absl::string_view data = page.Text(8);
  samples.data.assign(data.begin(), data.end());
  if (!data.empty() || page.Integer(7) == 0) return absl::OkStatus();
  Rows row = connection_.Query("SELECT samples FROM runs WHERE sequence = ?1",
                               match->sequence);
  if (row.Next()) samples.data = std::string(row.Text(0));
  return row.status();
}

absl::Status Reader::Walk(
    const RunFilter& filter, Order order, Detail detail,
    const std::function<absl::StatusOr<bool>(Match&)>& visit) {
  ASSIGN_OR_RETURN(Plan plan, Plan::Make(connection_, filter));
  if (plan.finds_nothing) return absl::OkStatus();
  Sequence& reached = order == Order::kOldestFirst ? plan.after : plan.before;
  const bool parse = detail != Detail::kLabelIds || plan.needs_methods;
  Match match;
  for (int64_t size = kFirstPageRows;;
       size = std::min(2 * size, kMaxPageRows)) {
    Rows rows = connection_.Query(
        SelectPage(plan.rarest_label != 0, order, detail), plan.rarest_label,
        plan.after, plan.before, absl::ToUnixMicros(filter.since),
        absl::ToUnixMicros(filter.until), size);
    int64_t count = 0;
    for (; rows.Next(); ++count) {
      if (--rows_left_ < 0) return absl::OutOfRangeError("too many rows");
      match.sequence = reached = rows.Integer(0);
      UnpackIds(rows.Text(4), &match.labels);
      if (!plan.Passes(match.labels)) continue;
      if (parse) RETURN_IF_ERROR(ParseRun(rows.Text(5), &match));
      if (plan.needs_methods && !filter.selector.Matches(match.run)) continue;
      if (detail == Detail::kWithSamples) {
        RETURN_IF_ERROR(TakeSamples(rows, &match));
      }
      match.layout = rows.Integer(1);
      match.skeleton = rows.Integer(2);
      match.bytes = rows.Integer(3);
      ASSIGN_OR_RETURN(const bool more, visit(match));
      if (!more) return absl::OkStatus();
    }
    if (count < size) return rows.status();
  }
}

absl::Status Reader::List(const RunFilter& filter, Order order,
                          const RunListener& listener) {
  return Walk(filter, order, Detail::kWholeRun, [&](const Match& match) {
    return listener(match.sequence, match.run);
  });
}

absl::Status Reader::ListSamples(const RunFilter& filter,
                                 const SampleListener& listener) {
  return Walk(filter, Order::kOldestFirst, Detail::kWithSamples,
              [&](const Match& match) {
                return listener(match.sequence, match.run,
                                match.samples.version, match.samples.data);
              });
}

absl::StatusOr<Sequence> Reader::FirstRunNotMeasuredBy(uint32_t version) {
  Sequence first = 0;
  // Hops through the index from each version's first run to the next one's.
  for (int64_t seen = -1;;) {
    Rows row = connection_.Query(
        "SELECT samples_version, sequence FROM runs WHERE samples_version > ?1 "
        "ORDER BY samples_version, sequence LIMIT 1",
        seen);
    if (!row.Next()) {
      RETURN_IF_ERROR(row.status());
      return first;
    }
    seen = row.Integer(0);
    if (seen != version && (first == 0 || row.Integer(1) < first)) {
      first = row.Integer(1);
    }
  }
}

absl::Status Reader::Visit(absl::Span<const Match> matches,
                           LayoutCache& layouts, const RunVisitor& visitor) {
  Batch sequences;
  for (const Match& match : matches) sequences.Add(match.sequence);
  Rows rows = connection_.QueryAll(
      "SELECT sequence, data FROM durations WHERE sequence IN (?1) "
      "ORDER BY sequence",
      sequences);
  for (const Match& match : matches) {
    if (!rows.Next() || rows.Integer(0) != match.sequence) {
      RETURN_IF_ERROR(rows.status());
      return absl::DataLossError("a stored column of times is missing");
    }
    ASSIGN_OR_RETURN(const auto index,
                     ReadLayout(connection_, match.layout, layouts));
    RETURN_IF_ERROR(UnpackDurations(*index->layout, rows.Text(1), &durations_));
    RETURN_IF_ERROR(visitor({match.run, index, durations_}));
  }
  return absl::OkStatus();
}

absl::Status Reader::Scan(const RunFilter& filter, LayoutCache& layouts,
                          const RunVisitor& visitor) {
  std::vector<Match> waiting;  // The first `count`; the rest keep their memory.
  size_t count = 0;
  int64_t bytes = 0;
  const auto visit_waiting = [&] {
    bytes = 0;
    return Visit({waiting.data(), std::exchange(count, 0)}, layouts, visitor);
  };
  RETURN_IF_ERROR(Walk(filter, Order::kOldestFirst, Detail::kWholeRun,
                       [&](Match& match) -> absl::StatusOr<bool> {
                         if (count == waiting.size()) waiting.emplace_back();
                         bytes += match.bytes;
                         Match& kept = waiting[count++];
                         kept.sequence = match.sequence;
                         kept.layout = match.layout;
                         kept.run.Swap(&match.run);
                         if (count == kRunsPerFetch || bytes > kBytesPerFetch) {
                           RETURN_IF_ERROR(visit_waiting());
                         }
                         return true;
                       }));
  return visit_waiting();
}

absl::StatusOr<int64_t> Reader::Count(const RunFilter& filter) {
  if (filter.selector.matchers.empty() && filter.id.empty()) {
    if (!filter.is_timed() && filter.after == 0 &&
        filter.before == RunFilter().before) {
      return connection_.Integer(
          "SELECT CAST(sum(runs) AS bigint) FROM device_runs");
    }
    return connection_.Integer(
        "SELECT count(*) FROM runs WHERE received_us >= ?1 AND "
        "received_us < ?2 AND +sequence > ?3 AND +sequence < ?4",
        absl::ToUnixMicros(filter.since), absl::ToUnixMicros(filter.until),
        filter.after, filter.before);
  }
  int64_t count = 0;
  RETURN_IF_ERROR(Walk(filter, Order::kOldestFirst, Detail::kLabelIds,
                       [&count](const Match&) {
                         ++count;
                         return true;
                       }));
  return count;
}

}  // namespace fleetprof::sql
