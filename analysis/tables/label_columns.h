#ifndef FLEETPROF_ANALYSIS_TABLES_LABEL_COLUMNS_H_
#define FLEETPROF_ANALYSIS_TABLES_LABEL_COLUMNS_H_

#include <set>
#include <string>
#include <vector>

#include "analysis/tables/table_writer.h"
#include "proto/values.h"

namespace fleetprof {

// A column for each label that some runs have, sorted by name.
class LabelColumns {
 public:
  void Include(const Labels& labels);
  // Also those that fleetprof itself goes by, so that they are never missing.
  void IncludeUsual();

  // Adds to a table's other headings. A label is under its own name or, if the
  // table has that, under label_NAME.
  void AddHeadings(std::vector<std::string>* headings) const;
  void AddColumns(int index, std::vector<ColumnSpec>* columns) const;

  // `labels` must outlive the values.
  template <typename Value>
  void AddValues(const Labels& labels, std::vector<Value>* row) const {
    for (const std::string& name : names_) {
      row->emplace_back(Label(labels, name));
    }
  }

 private:
  std::set<std::string> names_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_TABLES_LABEL_COLUMNS_H_
