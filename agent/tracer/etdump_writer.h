#ifndef FLEETPROF_AGENT_TRACER_ETDUMP_WRITER_H_
#define FLEETPROF_AGENT_TRACER_ETDUMP_WRITER_H_

#include <cstdint>

#include "fleetprof/tracer.h"
#include "record.h"

namespace fleetprof::tracer::internal {

// Builds the ETDump of `count` records in the memory between them and `end`,
// which is aligned to 8. Returns nothing if that memory is too small.
ByteView WriteEtDump(Record* records, uint32_t count, uint64_t dropped_events,
                     uint8_t* end);

}  // namespace fleetprof::tracer::internal

#endif  // FLEETPROF_AGENT_TRACER_ETDUMP_WRITER_H_
