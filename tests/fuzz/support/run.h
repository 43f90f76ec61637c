#ifndef FLEETPROF_TESTS_FUZZ_SUPPORT_RUN_H_
#define FLEETPROF_TESTS_FUZZ_SUPPORT_RUN_H_

#include "schema/source/submission.h"

namespace fleetprof::fuzz {

// Does with a run what the server does: decodes it, stores it and answers one
// question about it. A run that is accepted must come back exactly.
void Ingest(Submission submission);

}  // namespace fleetprof::fuzz

#endif  // FLEETPROF_TESTS_FUZZ_SUPPORT_RUN_H_
