#ifndef FLEETPROF_STORAGE_SQL_LABELS_H_
#define FLEETPROF_STORAGE_SQL_LABELS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/run_store.h"
#include "storage/sql/connection.h"

namespace fleetprof::sql {

// As RunStore::LabelValues.
absl::StatusOr<std::vector<std::string>> ReadLabelValues(
    Connection& connection, const LabelQuery& query);

}  // namespace fleetprof::sql

#endif  // FLEETPROF_STORAGE_SQL_LABELS_H_
