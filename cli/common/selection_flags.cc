#include "cli/common/selection_flags.h"

#include "absl/time/clock.h"
#include "analysis/selector.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {

void SelectionFlags::AddTo(Command& command) {
  command
      .Add("--where", &where,
           "Label matchers, such as 'model=mv2,device_type=~\"pixel.*\"'")
      .Shown("SELECTOR");
  command
      .Add("--since", &since,
           "Only runs received since then: 7d, 90m or 2026-03-01")
      .Shown("TIME");
  command.Add("--until", &until, "Only runs received before then")
      .Shown("TIME");
}

absl::StatusOr<v1::RunSelection> SelectionFlags::Parse() const {
  RETURN_IF_ERROR(About("--where", Selector::Parse(where).status()));
  v1::RunSelection selection;
  selection.set_selector(where);
  const absl::Time now = absl::Now();
  if (!since.empty()) {
    ASSIGN_OR_RETURN(const auto time, About("--since", ParseTime(since, now)));
    *selection.mutable_since() = ToTimestamp(time);
  }
  if (!until.empty()) {
    ASSIGN_OR_RETURN(const auto time, About("--until", ParseTime(until, now)));
    *selection.mutable_until() = ToTimestamp(time);
  }
  return selection;
}

}  // namespace fleetprof
