#ifndef FLEETPROF_SCHEMA_CHROME_READER_H_
#define FLEETPROF_SCHEMA_CHROME_READER_H_

#include "schema/format.h"

namespace fleetprof {

// Chrome Trace Event JSON. Trace::format says who wrote it: "fvp-trace",
// "onnxruntime", "pytorch", or "chrome" for any other program.
extern const Format kChromeFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_CHROME_READER_H_
