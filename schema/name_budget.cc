#include "schema/name_budget.h"

#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

template <typename Item>
absl::Status AddEach(NameBudget& budget, const std::vector<Item>& items) {
  for (const Item& item : items) RETURN_IF_ERROR(budget.Add(item.name));
  return absl::OkStatus();
}

}  // namespace

absl::Status NameBudget::Add(absl::string_view name) {
  if (unlimited_) return absl::OkStatus();
  if (name.size() > kMaxEventNameBytes) {
    return Invalid("the name \"", Shorten(name, 40),
                   "\" is longer than the limit of ",
                   FormatBytes(kMaxEventNameBytes));
  }
  bytes_ += name.size();
  if (bytes_ <= kMaxNameBytesInRun) return absl::OkStatus();
  return Invalid("the run's names add up to more than the limit of ",
                 FormatBytes(kMaxNameBytesInRun),
                 "; shorten them, or keep what varies out of them");
}

absl::Status NameBudget::Add(const EventKey& key) {
  for (const auto* text : {&key.name, &key.type, &key.backend, &key.track}) {
    RETURN_IF_ERROR(Add(*text));
  }
  return absl::OkStatus();
}

absl::Status NameBudget::AddAllButEvents(const Trace& trace) {
  RETURN_IF_ERROR(AddEach(*this, trace.layout->blocks));
  RETURN_IF_ERROR(AddEach(*this, trace.allocators));
  RETURN_IF_ERROR(AddEach(*this, trace.values));
  return AddEach(*this, trace.counters);
}

absl::Status NameBudget::AddAll(const Trace& trace) {
  for (const EventKey& key : trace.layout->keys) RETURN_IF_ERROR(Add(key));
  return AddAllButEvents(trace);
}

}  // namespace fleetprof
