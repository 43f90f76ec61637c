#ifndef FLEETPROF_PROTO_VALUES_H_
#define FLEETPROF_PROTO_VALUES_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/table.h"
#include "fleetprof/v1/run.pb.h"

// Conversions for the small values that messages hold.
namespace fleetprof {

using Labels = google::protobuf::Map<std::string, std::string>;

// The label's value, or an empty string.
const std::string& Label(const Labels& labels, const std::string& name);
// "build=41 model=mv2", sorted by name.
std::string FormatLabels(const Labels& labels);

google::protobuf::Timestamp ToTimestamp(absl::Time time);
absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp);

// "ns", "cycles", "bytes", "count", "per_second", "joules" or "unknown". A
// `unit_name` wins.
std::string UnitName(v1::Unit unit, absl::string_view unit_name = {});
// "load", "first", "warmup", "steady" or empty.
const char* PhaseName(v1::Phase phase);
// "1.17 ms", "9,477,864 cycles", "4.00 KiB". A `unit_name` wins.
std::string FormatValue(double value, v1::Unit unit,
                        absl::string_view unit_name = {});
Cell ValueCell(double value, v1::Unit unit, absl::string_view unit_name = {});

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_VALUES_H_
