#include "storage/run_store.h"

#include "base/status.h"
#include "proto/values.h"

namespace fleetprof {

absl::StatusOr<RunFilter> RunFilter::From(const v1::RunSelection& selection) {
  RunFilter filter;
  ASSIGN_OR_RETURN(filter.selector, Selector::Parse(selection.selector()));
  if (selection.has_since()) filter.since = FromTimestamp(selection.since());
  if (selection.has_until()) filter.until = FromTimestamp(selection.until());
  return filter;
}

}  // namespace fleetprof
