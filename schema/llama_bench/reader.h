#ifndef FLEETPROF_SCHEMA_LLAMA_BENCH_READER_H_
#define FLEETPROF_SCHEMA_LLAMA_BENCH_READER_H_

#include "schema/format.h"

namespace fleetprof {

// What llama.cpp's llama-bench writes with -o json, jsonl or csv.
extern const Format kLlamaBenchFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LLAMA_BENCH_READER_H_
