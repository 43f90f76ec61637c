#ifndef FLEETPROF_ANALYSIS_EXPORT_EVENT_TABLE_H_
#define FLEETPROF_ANALYSIS_EXPORT_EVENT_TABLE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analysis/run_view.h"
#include "analysis/selector.h"
#include "analysis/tables/label_columns.h"
#include "analysis/tables/table_writer.h"

namespace fleetprof {

// A row for each event of some runs; see docs/reference/tables.md.
class EventTable {
 public:
  struct Options {
    LabelColumns labels;
    bool with_run_id = true;
    Selector selector;  // Blocks of methods that it leaves out give no rows.
  };

  EventTable(Options options, BatchSink sink);

  // Adds to `warnings` what was assumed in reading the run.
  absl::Status Add(const LoadedRun& loaded, std::vector<std::string>* warnings);

  TableWriter& writer() { return writer_; }

 private:
  const Options options_;
  TableWriter writer_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_EXPORT_EVENT_TABLE_H_
