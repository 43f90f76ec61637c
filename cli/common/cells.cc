#include "cli/common/cells.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "analysis/judge/wording.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {

Cell ExactCell(double value) {
  // A spreadsheet would take "-inf" for a formula.
  if (!std::isfinite(value)) return absl::StrCat(value);
  return Cell::Number(value, FormatExact(value));
}

Cell ExactIf(bool known, double value) {
  return known ? ExactCell(value) : Cell();
}

Cell ChangeCell(double change) {
  return Cell::Number(change, FormatChange(change));
}

std::string TimeText(const google::protobuf::Timestamp& time) {
  return fleetprof::FormatTime(FromTimestamp(time));
}

std::string ShortId(const std::string& id) {
  constexpr size_t kShown = 12;
  const bool is_hash =
      id.size() >= 32 && id.find_first_not_of("0123456789abcdef") == id.npos;
  return is_hash ? id.substr(0, kShown) : id;
}

Table OneValue(const std::string& heading, const Cell& value) {
  Table table({heading});
  table.AddRow({value});
  return table;
}

}  // namespace fleetprof
