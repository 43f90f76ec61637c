#include "agent/library/description.h"

#include <cstring>
#include <string_view>

#include "agent/spool/encoding.h"

namespace fleetprof::agent::internal {
namespace {

// The length of the UTF-8 character that `text` starts with, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const bool overlong =
      (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

// One message in protobuf's wire format.
class Wire {
 public:
  template <typename Integer>
  Wire& Number(uint32_t field, Integer value) {
    Varint(field << 3);
    Varint(static_cast<uint64_t>(value));
    return *this;
  }

  template <typename Integer>
  Wire& Number(uint32_t field, const std::optional<Integer>& value) {
    return value ? Number(field, *value) : *this;
  }

  Wire& Real(uint32_t field, std::optional<double> value) {
    if (!value) return *this;
    uint64_t bits = 0;
    std::memcpy(&bits, &*value, sizeof(bits));
    Varint(field << 3 | 1);
    spool::PutLittleEndian(bits, &data_);
    return *this;
  }

  Wire& Text(uint32_t field, std::string_view text) {
    std::string valid;
    while (!text.empty()) {
      const size_t length = CharacterLength(text);
      const auto byte = static_cast<uint8_t>(text[0]);
      const char* digits = "0123456789abcdef";
      if (length == 0)
        valid += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
      valid += text.substr(0, length);
      text.remove_prefix(length == 0 ? 1 : length);
    }
    return valid.empty() ? *this : Delimited(field, valid);
  }

  Wire& Message(uint32_t field, const Wire& message) {
    return Delimited(field, message.data_);
  }

  const std::string& data() const { return data_; }

 private:
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
      data_.push_back(static_cast<char>(value | 0x80));
    }
    data_.push_back(static_cast<char>(value));
  }

  Wire& Delimited(uint32_t field, const std::string& bytes) {
    Varint(field << 3 | 2);
    Varint(bytes.size());
    data_ += bytes;
    return *this;
  }

  std::string data_;
};

// The field numbers below are those of run.proto and ingest.proto.

Wire ToWire(std::chrono::system_clock::time_point time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return Wire()
      .Number(1, seconds.time_since_epoch().count())
      .Number(2, std::chrono::nanoseconds(time - seconds).count());
}

Wire ToWire(const Outcome& outcome) {
  return Wire()
      .Number(1, outcome.failed ? 2 : 1)
      .Text(2, outcome.reason)
      .Number(3, outcome.check);
}

Wire ToWire(const device::Conditions& conditions) {
  Wire wire;
  wire.Real(1, conditions.temperature_celsius);
  for (const double hz : conditions.cpu_hz) wire.Real(2, hz);
  return wire.Text(3, conditions.governor)
      .Real(4, conditions.battery_percent)
      .Number(5, conditions.charging);
}

Wire ToWire(const Block& block) {
  Wire wire;
  wire.Number(1, block.index).Text(2, block.method).Number(3, block.test_case);
  if (block.outcome) wire.Message(4, ToWire(*block.outcome));
  return wire.Number(5, block.inference_index);
}

Wire ToWire(const Metric& metric) {
  Wire wire;
  wire.Text(1, metric.name);
  for (const double value : metric.values) wire.Real(2, value);
  return wire.Text(3, metric.unit)
      .Text(4, metric.better == Better::kHigher ? "higher" : "")
      .Text(5, metric.method);
}

Wire ContextOf(const QueuedRun& run, const std::string& launch_id) {
  const RunInfo& info = run.info;
  Wire wire;
  wire.Text(1, launch_id)
      .Number(2, info.first_inference_index)
      .Text(3, info.program_sha256)
      .Message(4, ToWire(run.submitted));
  if (info.build_time) wire.Message(5, ToWire(*info.build_time));
  wire.Message(6, Wire()
                      .Number(1, info.time_unit)
                      .Real(2, info.clock_hz)
                      .Number(3, info.counter_bits))
      .Number(7, info.tracing_level)
      .Number(8, info.warmup_count)
      .Number(9, info.test_case);
  if (info.outcome) wire.Message(10, ToWire(*info.outcome));
  for (const Block& block : info.blocks) wire.Message(11, ToWire(block));
  wire.Number(12, run.dropped_events);
  if (run.before != nullptr) wire.Message(13, ToWire(*run.before));
  if (run.after != nullptr) wire.Message(14, ToWire(*run.after));
  for (const Metric& metric : info.metrics) wire.Message(17, ToWire(metric));
  return wire;
}

}  // namespace

std::string Describe(const QueuedRun& run, const std::string& id,
                     const Labels& agent_labels, const std::string& launch_id) {
  Labels labels = run.info.labels;
  labels.insert(agent_labels.begin(), agent_labels.end());
  Wire wire;
  wire.Text(1, id);
  for (const auto& [name, value] : labels) {
    wire.Message(2, Wire().Text(1, name).Text(2, value));
  }
  wire.Message(3, ContextOf(run, launch_id));
  for (const File& file : run.info.files) {
    Wire artifact;
    artifact.Number(2, file.kind).Text(3, file.name).Number(4, file.size);
    if (file.kind == FileKind::kProgram) artifact.Number(6, file.size);
    wire.Message(4, artifact);
  }
  for (const uint64_t time : run.times) wire.Number(6, time);
  return wire.data();
}

}  // namespace fleetprof::agent::internal
