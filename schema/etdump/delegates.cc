#include "schema/etdump/delegates.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace fleetprof::etdump {
namespace {

// Vulkan's global and local workgroup sizes: six 32-bit numbers.
constexpr size_t kWorkgroupSizesBytes = 24;

// What comes before a final `separator` and number; empty if there is none.
absl::string_view BeforeNumber(absl::string_view name,
                               absl::string_view separator) {
  absl::string_view stem =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (stem.size() == name.size() || !absl::ConsumeSuffix(&stem, separator)) {
    return {};
  }
  return stem;
}

// The value of a string member. Vulkan writes its JSON without escaping, so a
// JSON parser may refuse it.
std::string QuotedMember(absl::string_view json, absl::string_view member) {
  const size_t key = json.find(absl::StrCat("\"", member, "\""));
  if (key == absl::string_view::npos) return "";
  const size_t open = json.find('"', key + member.size() + 2);
  if (open == absl::string_view::npos) return "";
  json.remove_prefix(open + 1);
  return std::string(json.substr(0, json.find('"')));
}

void SetOwnClock(absl::string_view backend, RawUnit unit, EventKey* key) {
  key->backend = std::string(backend);
  key->unit = unit;
  key->on_host = false;
}

// QNN logs a value as a span from 0. Only whole-graph figures get a suffix.
void DescribeQnnValue(EventKey* key) {
  const std::string name = absl::AsciiStrToLower(key->name);
  RawUnit unit = RawUnit::kUnknown;
  if (absl::EndsWith(name, " (us)")) unit = RawUnit::kMicroseconds;
  if (absl::EndsWith(name, " (bytes)")) unit = RawUnit::kBytes;
  if (absl::EndsWith(name, " (count)")) unit = RawUnit::kCount;
  if (unit != RawUnit::kUnknown || absl::StrContains(name, " time")) {
    key->role = Role::kMeasurement;
  }
  if (unit == RawUnit::kUnknown && absl::StrContains(name, "cycles")) {
    unit = RawUnit::kCycles;
  }
  SetOwnClock("QnnBackend", unit, key);
}

}  // namespace

EventKey DescribeDelegateEvent(const RawSpan& span, const RawSpan* host,
                               const TickCounter& counter) {
  const Identity& id = span.identity;
  const bool numbered = id.delegate_id == DelegateId::kInteger;
  EventKey key = {.name = numbered ? absl::StrCat(id.delegate_number)
                                   : std::string(id.name),
                  .chain = id.chain,
                  .instruction = id.instruction,
                  .delegate_id = id.delegate_id,
                  .role = Role::kDelegateOperator};
  const bool inside = host == nullptr || counter.Within(span, *host) ||
                      (span.start == host->start && span.end == span.start);
  const absl::string_view shader = BeforeNumber(id.name, "_");

  if (const auto type = BeforeNumber(id.name, " #"); !type.empty()) {
    key.backend = "XnnpackBackend";
    key.type = std::string(type);
    key.resolution = 1000;  // It measures whole microseconds.
  } else if (absl::StartsWith(id.name, "ETVK_")) {
    key.backend = "VulkanBackend";
  } else if (absl::StartsWith(id.name, "VGF_")) {
    key.backend = "VgfBackend";
  } else if (absl::StrContains(span.metadata, "\"preferredComputeUnit\"")) {
    SetOwnClock("CoreMLBackend", RawUnit::kNanoseconds, &key);
    key.type = QuotedMember(span.metadata, "operatorName");
  } else if (absl::StartsWith(id.name, "{") &&
             absl::StrContains(id.name, "\"kernel_name\"")) {
    SetOwnClock("VulkanBackend", RawUnit::kNanoseconds, &key);
    key.type = QuotedMember(id.name, "kernel_name");
  } else if (!shader.empty() && (span.metadata.size() == kWorkgroupSizesBytes ||
                                 (!inside && span.start != 0))) {
    SetOwnClock("VulkanBackend", RawUnit::kNanoseconds, &key);
    key.type = std::string(shader);
  } else if (numbered && span.metadata.size() == 1) {
    SetOwnClock("NeutronBackend", RawUnit::kUnknown, &key);
  } else if (!numbered && span.start == 0 &&
             (host == nullptr || host->start != 0)) {
    DescribeQnnValue(&key);
  } else {
    key.on_host = inside;
  }
  return key;
}

}  // namespace fleetprof::etdump
