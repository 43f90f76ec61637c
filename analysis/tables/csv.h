#ifndef FLEETPROF_ANALYSIS_TABLES_CSV_H_
#define FLEETPROF_ANALYSIS_TABLES_CSV_H_

#include <string>

#include "absl/status/statusor.h"
#include "fleetprof/v1/tables.pb.h"

namespace fleetprof {

// The rows of a batch as Table::ToCsv would write them. DATA_LOSS if the batch
// is malformed.
absl::StatusOr<std::string> BatchToCsv(const v1::TableBatch& batch,
                                       bool with_headings);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_TABLES_CSV_H_
