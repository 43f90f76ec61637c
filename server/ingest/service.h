#ifndef FLEETPROF_SERVER_INGEST_SERVICE_H_
#define FLEETPROF_SERVER_INGEST_SERVICE_H_

#include "server/ingest/ingester.h"
#include "server/services.h"

namespace fleetprof {

// Pushes, artifact uploads and heartbeats.
void AddIngestService(Services& services, Ingester& ingester);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_INGEST_SERVICE_H_
