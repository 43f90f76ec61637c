#ifndef FLEETPROF_SCHEMA_ETDUMP_DELEGATES_H_
#define FLEETPROF_SCHEMA_ETDUMP_DELEGATES_H_

#include "schema/etdump/raw_span.h"
#include "schema/trace.h"

namespace fleetprof::etdump {

// The key of an event that a delegate reported. A dump does not name backends,
// so each is recognised by the form of its events, which decides their unit
// and clock. `host` is the delegate's call or else the whole inference; null if
// the block has neither.
EventKey DescribeDelegateEvent(const RawSpan& span, const RawSpan* host,
                               const TickCounter& counter);

}  // namespace fleetprof::etdump

#endif  // FLEETPROF_SCHEMA_ETDUMP_DELEGATES_H_
