#include "schema/log/setups.h"

#include "absl/strings/str_cat.h"

namespace fleetprof {

void Setups::Add(const Setup& setup) {
  for (Field& field : fields_) {
    const std::string& value = setup.*field.member;
    if (field.first.empty()) field.first = value;
    field.differs |= !value.empty() && value != field.first;
  }
}

void Setups::SetLabels(Log* log) const {
  for (const Field& field : fields_) {
    if (field.label != nullptr && !field.differs) {
      log->SetLabel(field.label, field.first);
    }
  }
}

std::string Setups::MethodOf(const Setup& setup) const {
  std::string method;
  for (const Field& field : fields_) {
    const std::string& value = setup.*field.member;
    if (!field.differs || value.empty()) continue;
    absl::StrAppend(&method, method.empty() ? "" : " ", value);
  }
  return method;
}

}  // namespace fleetprof
