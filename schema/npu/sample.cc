#include "schema/npu/sample.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "rapidjson/document.h"

namespace fleetprof::npu {
namespace {

using event_recorder::Load;
using event_recorder::Store;

constexpr uint16_t kSampleEvent = 0;
constexpr size_t kFixedBytes = 16;
constexpr size_t kMaxReadings =
    (event_recorder::kMaxEventBytes - kFixedBytes) / sizeof(PmuReading);

void AppendList(const Sample& sample, uint32_t PmuReading::* field,
                std::string* out) {
  absl::string_view separator = "[ ";
  for (const PmuReading& reading : sample.readings) {
    absl::StrAppend(out, separator, reading.*field);
    separator = ", ";
  }
  out->append(" ]");
}

template <typename Number>
absl::StatusOr<Number> NumberIn(const rapidjson::Value& object,
                                const char* name) {
  const auto member = object.FindMember(name);
  if (member == object.MemberEnd() || !member->value.Is<Number>()) {
    return Invalid("\"", name, "\" is missing or is not a whole number of ",
                   sizeof(Number) * 8, " bits");
  }
  return member->value.Get<Number>();
}

absl::Status ParseList(const rapidjson::Value& object, const char* name,
                       uint32_t PmuReading::* field, Sample* sample) {
  const auto member = object.FindMember(name);
  if (member == object.MemberEnd() || !member->value.IsArray() ||
      member->value.Empty() || member->value.Size() > kMaxReadings) {
    return Invalid("\"", name, "\" is not a list of 1 to ", kMaxReadings,
                   " numbers");
  }
  const rapidjson::Value& list = member->value;
  if (sample->readings.empty()) sample->readings.resize(list.Size());
  if (sample->readings.size() != list.Size()) {
    return Invalid("the two lists differ in length");
  }
  for (rapidjson::SizeType i = 0; i < list.Size(); ++i) {
    if (!list[i].IsUint()) {
      return Invalid("\"", name, "\" holds more than 32-bit whole numbers");
    }
    sample->readings[i].*field = list[i].GetUint();
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<Sample> ToSample(const event_recorder::Event& event) {
  const absl::string_view data = event.data;
  if (event.id != kSampleEvent || data.size() <= kFixedBytes ||
      data.size() % sizeof(PmuReading) != 0) {
    return std::nullopt;
  }
  Sample sample = {.timestamp = event.timestamp,
                   .cycles = Load<uint64_t>(data.data()),
                   .qread = Load<uint32_t>(&data[8]),
                   .status = Load<uint32_t>(&data[12]),
                   .from_interrupt = event.from_interrupt};
  for (size_t at = kFixedBytes; at < data.size(); at += sizeof(PmuReading)) {
    sample.readings.push_back({.event = Load<uint32_t>(&data[at]),
                               .count = Load<uint32_t>(&data[at + 4])});
  }
  return sample;
}

event_recorder::Event ToEvent(const Sample& sample, std::string* storage) {
  storage->clear();
  Store(sample.cycles, storage);
  Store(sample.qread, storage);
  Store(sample.status, storage);
  for (const PmuReading& reading : sample.readings) Store(reading, storage);
  return {.timestamp = sample.timestamp,
          .id = kSampleEvent,
          .from_interrupt = sample.from_interrupt,
          .data = *storage};
}

void AppendJsonLine(const Sample& sample, std::string* out) {
  absl::StrAppend(out, R"({ "timestamp": )", sample.timestamp, R"(, "qread": )",
                  sample.qread, R"(, "status": )", sample.status,
                  R"(, "cycleCount": )", sample.cycles, R"(, "eventConfig": )");
  AppendList(sample, &PmuReading::event, out);
  out->append(R"(, "eventCount": )");
  AppendList(sample, &PmuReading::count, out);
  out->append(" }\n");
}

absl::StatusOr<Sample> ParseJsonLine(absl::string_view line) {
  rapidjson::Document json;
  json.Parse<rapidjson::kParseIterativeFlag>(line.data(), line.size());
  if (json.HasParseError() || !json.IsObject()) {
    return Invalid("it is not one whole JSON object; each sample takes a line");
  }
  Sample sample;
  ASSIGN_OR_RETURN(sample.timestamp, NumberIn<uint64_t>(json, "timestamp"));
  ASSIGN_OR_RETURN(sample.qread, NumberIn<uint32_t>(json, "qread"));
  ASSIGN_OR_RETURN(sample.status, NumberIn<uint32_t>(json, "status"));
  ASSIGN_OR_RETURN(sample.cycles, NumberIn<uint64_t>(json, "cycleCount"));
  RETURN_IF_ERROR(ParseList(json, "eventConfig", &PmuReading::event, &sample));
  RETURN_IF_ERROR(ParseList(json, "eventCount", &PmuReading::count, &sample));
  return sample;
}

}  // namespace fleetprof::npu
