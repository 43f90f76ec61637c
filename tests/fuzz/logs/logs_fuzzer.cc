#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "schema/formats/decode.h"
#include "schema/log/parser.h"
#include "tests/fuzz/support/input.h"
#include "tests/fuzz/support/run.h"

namespace fleetprof::fuzz {
namespace {

// What the readers make of `log` when it comes in pieces of that size.
std::string Outcome(absl::string_view log, size_t piece) {
  const ReadOptions options;
  LogParser parser(LogFormats(), options);
  for (size_t at = 0; at < log.size(); at += piece) {
    parser.Feed(log.substr(at, piece));
  }
  const absl::StatusOr<Trace> trace = std::move(parser).Finish();
  if (!trace.ok()) return trace.status().ToString();
  std::string outcome = absl::StrCat(trace->format, EventCount(*trace));
  for (const std::string& warning : trace->warnings) outcome += warning;
  for (const Report& report : trace->reports) {
    absl::StrAppend(&outcome, " ", report.launch, report.method);
    for (const ReportedMetric& metric : report.metrics) {
      absl::StrAppend(&outcome, metric.name, metric.values.size());
    }
  }
  return outcome;
}

}  // namespace
}  // namespace fleetprof::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using fleetprof::fuzz::Outcome;
  const std::string log(data, data + size);
  fleetprof::fuzz::Require(Outcome(log, 1 + (size % 13)) == Outcome(log, size),
                           "it does not matter where a log is cut in pieces");
  fleetprof::fuzz::Ingest({.payload = fleetprof::Bytes(log)});
  return 0;
}
