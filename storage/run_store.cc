#include "storage/run_store.h"

#include "base/status.h"
#include "proto/values.h"
#include "storage/encoded_run.h"

namespace fleetprof {

absl::StatusOr<RunFilter> RunFilter::From(const v1::RunSelection& selection) {
  RunFilter filter;
  ASSIGN_OR_RETURN(filter.selector, Selector::Parse(selection.selector()));
  if (selection.has_since()) filter.since = FromTimestamp(selection.since());
  if (selection.has_until()) filter.until = FromTimestamp(selection.until());
  return filter;
}

absl::StatusOr<std::string> RunStore::ReadPayload(const std::string& id) {
  ASSIGN_OR_RETURN(const EncodedRun encoded, ReadEncoded(id));
  return PayloadOf(encoded);
}

std::future<absl::StatusOr<PutResult>> RunStore::Put(EncodedRun run) {
  const auto result =
      std::make_shared<std::promise<absl::StatusOr<PutResult>>>();
  auto future = result->get_future();
  StartPut(std::move(run), [result](absl::StatusOr<PutResult> stored) {
    result->set_value(std::move(stored));
  });
  return future;
}

}  // namespace fleetprof
