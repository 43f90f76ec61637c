#include "proto/values.h"

#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace fleetprof {

const std::string& Label(const Labels& labels, const std::string& name) {
  static const auto* const kNone = new std::string;
  const auto found = labels.find(name);
  return found == labels.end() ? *kNone : found->second;
}

std::string FormatLabels(const Labels& labels) {
  return absl::StrJoin(
      std::map<std::string, std::string>(labels.begin(), labels.end()), " ",
      absl::PairFormatter("="));
}

google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp timestamp;
  timestamp.set_seconds(parts.tv_sec);
  timestamp.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return timestamp;
}

absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp) {
  return absl::FromUnixSeconds(timestamp.seconds()) +
         absl::Nanoseconds(timestamp.nanos());
}

const char* PhaseName(v1::Phase phase) {
  switch (phase) {
    case v1::PHASE_LOAD:
      return "load";
    case v1::PHASE_FIRST:
      return "first";
    case v1::PHASE_WARMUP:
      return "warmup";
    case v1::PHASE_STEADY:
      return "steady";
    default:
      return "";
  }
}

std::string UnitName(v1::Unit unit, absl::string_view unit_name) {
  if (!unit_name.empty()) return std::string(unit_name);
  switch (unit) {
    case v1::UNIT_NANOSECONDS:
      return "ns";
    case v1::UNIT_CYCLES:
      return "cycles";
    case v1::UNIT_BYTES:
      return "bytes";
    case v1::UNIT_COUNT:
      return "count";
    case v1::UNIT_PER_SECOND:
      return "per_second";
    case v1::UNIT_JOULES:
      return "joules";
    default:
      return "unknown";
  }
}

std::string FormatValue(double value, v1::Unit unit,
                        absl::string_view unit_name) {
  // Fractions matter in rates and scores, as they do not in counts.
  const auto fine = [value] {
    return std::abs(value) < 1000 ? absl::StrFormat("%.4g", value)
                                  : FormatCount(value);
  };
  if (!unit_name.empty()) return absl::StrCat(fine(), " ", unit_name);
  switch (unit) {
    case v1::UNIT_PER_SECOND:
      return fine() + "/s";
    case v1::UNIT_JOULES:
      return fine() + " J";
    case v1::UNIT_NANOSECONDS:
      return FormatNanoseconds(value);
    case v1::UNIT_CYCLES:
      return FormatCount(value) + " cycles";
    case v1::UNIT_BYTES:
      return FormatBytes(value);
    case v1::UNIT_UNKNOWN:
      return FormatCount(value) + " (unit unknown)";
    default:
      return fine();
  }
}

Cell ValueCell(double value, v1::Unit unit, absl::string_view unit_name) {
  return Cell::Number(value, FormatValue(value, unit, unit_name));
}

}  // namespace fleetprof
