#ifndef FLEETPROF_BENCH_INGEST_MODELS_H_
#define FLEETPROF_BENCH_INGEST_MODELS_H_

#include <string>

namespace fleetprof::bench {

// Attaches a program of 4 GB, and pushes runs that name it.
void LargeModels();

// Uploads a file with its weights, as any client of the API may.
void UploadWhole(const std::string& address, const std::string& path);

}  // namespace fleetprof::bench

#endif  // FLEETPROF_BENCH_INGEST_MODELS_H_
