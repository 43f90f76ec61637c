#include "analysis/report/events.h"

#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/status.h"
#include "schema/clock.h"
#include "schema/tensor/scalar_type.h"

namespace fleetprof {
namespace {

// About what an event takes on the wire besides its name and metadata.
constexpr size_t kEventBytes = 64;

class Batcher {
 public:
  explicit Batcher(const EventSink& sink) : sink_(sink) {}

  // The next event, to fill in before calling Added.
  v1::Event& Add(v1::Event::Kind kind, uint32_t block,
                 const std::string& name) {
    v1::Event& event = *batch_.add_events();
    event.set_kind(kind);
    event.set_block(block);
    event.set_name(name);
    event.set_chain(-1);
    event.set_parent(-1);
    return event;
  }

  absl::Status Added() {
    const v1::Event& last = *batch_.events().rbegin();
    bytes_ += kEventBytes + last.name().size() + last.metadata().size();
    return bytes_ < kChunkBytes ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    if (bytes_ > 0) RETURN_IF_ERROR(sink_(batch_));
    batch_.Clear();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  const EventSink& sink_;
  v1::StreamEventsResponse batch_;
  size_t bytes_ = 0;
};

absl::Status ListSpans(const LoadedRun& loaded, Batcher& out) {
  const Trace& trace = loaded.trace;
  const Layout& layout = *trace.layout;
  auto metadata = trace.metadata.begin();
  std::vector<uint64_t> self;
  for (uint32_t b = 0; b < layout.blocks.size(); ++b) {
    const Block& block = layout.blocks[b];
    const Shape& shape = layout.shapes[block.shape];
    SpanSelfTimes(layout, shape, trace.durations.data() + block.first_span,
                  &self);
    for (size_t i = 0; i < shape.size(); ++i) {
      const size_t span = block.first_span + i;
      const EventKey& key = layout.keys[shape[i].key];
      const Scale scale =
          ScaleOf(key.unit, layout, loaded.run.context().clock());
      v1::Event& event = out.Add(v1::Event::KIND_SPAN, b, key.name);
      event.set_chain(key.chain);
      event.set_instruction_id(key.instruction);
      event.set_unit(scale.unit);
      event.set_value(scale(trace.durations[span]));
      event.set_self_value(scale(self[i]));
      event.set_start_ticks(trace.starts[span]);
      event.set_parent(shape[i].parent);
      event.set_on_host_clock(key.on_host);
      if (metadata != trace.metadata.end() && metadata->span == span) {
        event.set_metadata((metadata++)->bytes);
      }
      RETURN_IF_ERROR(out.Added());
    }
  }
  return absl::OkStatus();
}

// Gives a logged value's type and, for a scalar, the value.
struct ValueDescriber {
  std::string operator()(std::monostate /*nothing*/) const { return "none"; }
  std::string operator()(int64_t value) const {
    return Scalar("int", static_cast<double>(value));
  }
  std::string operator()(bool value) const {
    return Scalar("bool", value ? 1 : 0);
  }
  std::string operator()(double value) const { return Scalar("double", value); }
  std::string operator()(const LoggedTensor& tensor) const {
    return DescribeTensor(static_cast<ScalarType>(tensor.scalar_type),
                          tensor.sizes);
  }
  std::string operator()(const std::vector<LoggedTensor>& tensors) const {
    return absl::StrJoin(tensors, " ",
                         [this](std::string* out, const auto& one) {
                           out->append((*this)(one));
                         });
  }
  std::string Scalar(const char* type, double value) const {
    event->set_value(value);
    return type;
  }

  v1::Event* event;
};

}  // namespace

absl::Status ListEvents(const LoadedRun& loaded, const EventSink& sink) {
  const Trace& trace = loaded.trace;
  Batcher out(sink);
  RETURN_IF_ERROR(ListSpans(loaded, out));
  for (const Allocation& allocation : trace.allocations) {
    const Allocator& allocator = trace.allocators[allocation.allocator];
    v1::Event& event =
        out.Add(v1::Event::KIND_ALLOCATION, allocator.block, allocator.name);
    event.set_unit(v1::UNIT_BYTES);
    event.set_value(static_cast<double>(allocation.bytes));
    RETURN_IF_ERROR(out.Added());
  }
  for (const LoggedValue& value : trace.values) {
    v1::Event& event = out.Add(v1::Event::KIND_VALUE, value.block, "");
    event.set_chain(value.chain);
    event.set_instruction_id(value.instruction);
    event.set_name(std::visit(ValueDescriber{&event}, value.value));
    RETURN_IF_ERROR(out.Added());
  }
  for (const Counter& counter : trace.counters) {
    const Scale scale =
        ScaleOf(counter.unit, *trace.layout, loaded.run.context().clock());
    for (const CounterSample& sample : counter.samples) {
      v1::Event& event =
          out.Add(v1::Event::KIND_COUNTER, sample.block, counter.name);
      event.set_unit(scale.unit);
      event.set_value(sample.value * scale.factor);
      event.set_start_ticks(sample.ticks);
      RETURN_IF_ERROR(out.Added());
    }
  }
  return out.Flush();
}

}  // namespace fleetprof
