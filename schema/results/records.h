#ifndef FLEETPROF_SCHEMA_RESULTS_RECORDS_H_
#define FLEETPROF_SCHEMA_RESULTS_RECORDS_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"
#include "base/limits.h"
#include "schema/results/json.h"
#include "schema/results/test_set.h"

// Cuts a benchmark tool's JSON into records, without interpreting them.
namespace fleetprof::results {

inline constexpr size_t kMaxResultsBytes = 64 * kMiB;  // After gzip.
inline constexpr size_t kMaxRecordBytes = 16 * kMiB;

// Whether `head` is text that has all of these JSON keys, and is no Chrome
// trace.
bool HasKeys(absl::string_view head,
             std::initializer_list<absl::string_view> keys);

absl::StatusOr<std::string> ReadText(ByteStream& stream);

// Where a tool keeps its records.
struct Container {
  // In the "benchmarks" of an object that also has a "context". Otherwise they
  // are in a bare list, or one after another.
  bool has_context = false;
  // A record has one of these keys, and other JSON in a log has none.
  std::vector<absl::string_view> marks;
};

struct Record {
  Json json;  // Valid only during the call.
  bool is_context = false;
  bool in_list = false;
};

using RecordSink = absl::FunctionRef<absl::Status(const Record&)>;

// Gives `sink` each complete record, whatever log lines are around and between
// them. Each list is a launch of `tests`, and one that is cut short a failed
// launch. Damage is an error, which like those of `sink` names its line.
absl::Status ReadRecords(absl::string_view text, const Container& container,
                         TestSet* tests, RecordSink sink);

}  // namespace fleetprof::results

#endif  // FLEETPROF_SCHEMA_RESULTS_RECORDS_H_
