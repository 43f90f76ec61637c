#ifndef FLEETPROF_ANALYSIS_TABLES_SAMPLE_TABLE_H_
#define FLEETPROF_ANALYSIS_TABLES_SAMPLE_TABLE_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "analysis/measure/case.h"
#include "analysis/tables/label_columns.h"
#include "analysis/tables/table_writer.h"

namespace fleetprof {

// A row for each sample that the Judge would be given, and for each failure.
class SampleTable {
 public:
  SampleTable(LabelColumns labels, BatchSink sink);

  // `labels` has those of each launch's first run, by the run's id.
  absl::Status Add(const LaunchSet& launches,
                   const std::map<std::string, Labels>& labels);

  TableWriter& writer() { return writer_; }

 private:
  uint32_t Share(const CaseKey& key, const Launch& launch,
                 absl::string_view outcome, const Labels& labels);

  const LabelColumns labels_;
  TableWriter writer_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_TABLES_SAMPLE_TABLE_H_
