#include "server/export/service.h"

#include "absl/time/clock.h"
#include "analysis/export/export.h"
#include "base/status.h"
#include "fleetprof/v1/export.pb.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

absl::Status ExportRun(Store& store, const v1::ExportRunRequest& request,
                       Call& call) {
  ASSIGN_OR_RETURN(const ExportFormat* format,
                   FindExportFormat(request.format()));
  ASSIGN_OR_RETURN(const LoadedRun loaded, FindAndLoadRun(store, request.id()));
  ExportJob job = {.write = [&call](absl::string_view data) {
    RETURN_IF_ERROR(call.Alive());
    return call.WriteChunks(data);
  }};
  if (request.restamp()) job.restamp = absl::Now();
  return ExportFile(*format, loaded, &job);
}

}  // namespace

void AddExportService(Services& services) {
  services.router.AddStreaming<v1::ExportRunRequest>(
      "Query/ExportRun", [&store = services.store](
                             const v1::ExportRunRequest& request, Call& call) {
        return ExportRun(store, request, call);
      });
}

}  // namespace fleetprof
