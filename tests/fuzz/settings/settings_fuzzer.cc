// What is said about a run or asked of the server: sidecars and URL parameters.

#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fleetprof/v1/compare.pb.h"
#include "fleetprof/v1/runs.pb.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/source/settings.h"
#include "schema/source/sidecar.h"
#include "server/transport/parameters.h"
#include "storage/run_store.h"
#include "tests/fuzz/support/input.h"
#include "tests/fuzz/support/run.h"

namespace fleetprof::fuzz {
namespace {

void Push(v1::PushRequest run) {
  run.add_inference_times_ns(2000);
  run.add_inference_times_ns(1000);
  Ingest({.run = std::move(run)});
}

void ReadAsSidecar(absl::string_view text) {
  const auto description = ReadSidecar(InputFile(text).path());
  if (description.ok()) Push(description->run);
}

void ReadAsParameters(absl::string_view query) {
  Parameters parameters;
  for (const absl::string_view parameter : absl::StrSplit(query, '&')) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    parameters.push_back(pair);
  }
  if (const auto run = DescribePush(parameters); run.ok()) Push(*run);
  if (v1::ListRunsRequest list; SetFields(parameters, &list).ok()) {
    RunFilter::From(list.selection()).IgnoreError();
  }
  v1::CompareRequest compare;
  SetFields(parameters, &compare).IgnoreError();
  v1::VerifyRequest verify;
  SetFields(parameters, &verify).IgnoreError();
}

}  // namespace
}  // namespace fleetprof::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  if (absl::StrContains(text.substr(0, 4), '{')) {
    fleetprof::fuzz::ReadAsSidecar(text);
  } else {
    fleetprof::fuzz::ReadAsParameters(text);
  }
  return 0;
}
