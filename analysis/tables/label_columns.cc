#include "analysis/tables/label_columns.h"

#include <utility>

namespace fleetprof {

void LabelColumns::Include(const Labels& labels) {
  for (const auto& [name, value] : labels) names_.insert(name);
}

void LabelColumns::IncludeUsual() {
  names_.insert({"branch", "build", "device", "device_type", "model"});
}

void LabelColumns::AddHeadings(std::vector<std::string>* headings) const {
  std::set<std::string> taken(headings->begin(), headings->end());
  for (const std::string& name : names_) {
    std::string heading = name;
    while (taken.contains(heading) ||
           (heading != name && names_.contains(heading))) {
      heading.insert(0, "label_");
    }
    taken.insert(heading);
    headings->push_back(std::move(heading));
  }
}

void LabelColumns::AddColumns(int index,
                              std::vector<ColumnSpec>* columns) const {
  std::vector<std::string> headings;
  for (const ColumnSpec& column : *columns) headings.push_back(column.name);
  AddHeadings(&headings);
  for (size_t i = columns->size(); i < headings.size(); ++i) {
    columns->push_back({headings[i], v1::Column::TYPE_TEXT, index});
  }
}

}  // namespace fleetprof
