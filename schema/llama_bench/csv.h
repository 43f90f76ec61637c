#ifndef FLEETPROF_SCHEMA_LLAMA_BENCH_CSV_H_
#define FLEETPROF_SCHEMA_LLAMA_BENCH_CSV_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "schema/results/records.h"
#include "schema/results/test_set.h"

namespace fleetprof::llama_bench {

bool HasCsvHeader(absl::string_view text);

// As results::ReadRecords, with a row for a record and a header for a list.
absl::Status ReadCsv(absl::string_view text, results::TestSet* tests,
                     results::RecordSink sink);

}  // namespace fleetprof::llama_bench

#endif  // FLEETPROF_SCHEMA_LLAMA_BENCH_CSV_H_
