#include "tests/agent/tracer/read_back.h"

#include <functional>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "schema/formats/decode.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

uint64_t next_tick = 0;

std::string Marked(DelegateId kind, const std::string& name) {
  if (kind == DelegateId::kNone) return name;
  return (kind == DelegateId::kString ? "$" : "#") + name;
}

// Tests log only tensors of two-byte elements.
std::string LoggedText(const LoggedTensor& tensor, const tracer::Dump& dump) {
  const auto size = std::accumulate(tensor.sizes.begin(), tensor.sizes.end(),
                                    int64_t{2}, std::multiplies());
  const std::string buffer(dump.debug_data, dump.debug_data + dump.debug_size);
  return TensorText(
      tensor.scalar_type, tensor.sizes, tensor.strides,
      tensor.offset == -1 ? "" : buffer.substr(tensor.offset, size));
}

std::string ValueText(const LoggedValue& logged, const tracer::Dump& dump) {
  const auto& value = logged.value;
  if (const auto* number = std::get_if<int64_t>(&value))
    return absl::StrCat("int ", *number);
  if (const auto* flag = std::get_if<bool>(&value))
    return *flag ? "true" : "false";
  if (const auto* number = std::get_if<double>(&value))
    return absl::StrCat("double ", *number);
  if (const auto* tensor = std::get_if<LoggedTensor>(&value))
    return LoggedText(*tensor, dump);
  const auto* list = std::get_if<std::vector<LoggedTensor>>(&value);
  if (list == nullptr) return "null";
  std::string text = "list";
  for (const LoggedTensor& tensor : *list)
    text += " " + LoggedText(tensor, dump);
  return text;
}

void ReadSpans(const Trace& trace, Contents& contents) {
  const Layout& layout = *trace.layout;
  for (size_t index = 0; index < layout.blocks.size(); ++index) {
    const Block& block = layout.blocks[index];
    contents.blocks.push_back(
        absl::StrCat(block.name, " case ", block.input_index));
    size_t span = block.first_span;
    for (const Slot& slot : layout.shapes[block.shape]) {
      const EventKey& key = layout.keys[slot.key];
      contents.spans.push_back(
          absl::StrCat(EventText(index, Marked(key.delegate_id, key.name),
                                 {key.chain, key.instruction}),
                       " ", trace.starts[span], "-",
                       trace.starts[span] + trace.durations[span]));
      ++span;
    }
  }
  for (const SpanMetadata& metadata : trace.metadata) {
    contents.spans[metadata.span] += " " + metadata.bytes;
  }
}

}  // namespace

Trace Decode(const tracer::Dump& dump) {
  auto trace =
      DecodePayload(Bytes(std::string(dump.data, dump.data + dump.size)));
  EXPECT_OK(trace);
  return trace.ok() ? *trace : Trace{.layout = std::make_shared<Layout>()};
}

Contents ReadBack(const tracer::Dump& dump) {
  const Trace trace = Decode(dump);
  Contents contents;
  ReadSpans(trace, contents);
  for (const Allocation& allocation : trace.allocations) {
    const Allocator& allocator = trace.allocators[allocation.allocator];
    contents.allocations.push_back(absl::StrCat(
        allocator.block, ": ", allocator.name, " ", allocation.bytes));
  }
  for (const LoggedValue& value : trace.values) {
    contents.values.push_back(absl::StrCat(
        EventText(value.block, Marked(value.delegate_id, value.name),
                  {value.chain, value.instruction}),
        value.output ? " output " : " ", ValueText(value, dump)));
  }
  return contents;
}

std::string EventText(size_t block, const std::string& name,
                      tracer::Location location) {
  return absl::StrCat(block, ": ", name, " @", location.chain, ".",
                      location.instruction);
}

std::string TensorText(int type, const std::vector<int64_t>& sizes,
                       const std::vector<int64_t>& strides,
                       const std::string& bytes) {
  return absl::StrCat("type ", type, " [", absl::StrJoin(sizes, ","), "] [",
                      absl::StrJoin(strides, ","), "] ", bytes);
}

uint64_t CountingClock() { return next_tick++; }
void SetCountingClock(uint64_t next_reading) { next_tick = next_reading; }

}  // namespace fleetprof::testing
