// Makes ExecuTorch record into a fleetprof tracer, in place of ETDumpGen.
//
//   fleetprof::tracer::Tracer tracer(memory, sizeof(memory),
//                                    &fleetprof::ExecuTorchTicks);
//   Module module("model.pte", Module::LoadMode::Mmap,
//                 std::make_unique<fleetprof::ExecuTorchTracer>(tracer));
//   module.forward(input);
//   const fleetprof::tracer::Dump dump = tracer.Finalize();
//
// This header needs only the tracer and ExecuTorch's core, and no heap, so
// firmware can use it too. ExecuTorch calls a tracer only if it was built with
// EXECUTORCH_ENABLE_EVENT_TRACER.

#ifndef FLEETPROF_EXECUTORCH_TRACER_H_
#define FLEETPROF_EXECUTORCH_TRACER_H_

#include <executorch/runtime/core/event_tracer.h>
#include <executorch/runtime/platform/platform.h>

#include <cstddef>
#include <cstdint>

#include "fleetprof/tracer.h"

namespace fleetprof {

// ExecuTorch's own clock. Delegates stamp their events with it, so a tracer
// should use it too.
inline uint64_t ExecuTorchTicks() {
  return executorch::runtime::pal_current_ticks();
}

// The debug and profiling levels are set on this object, as on any EventTracer.
// Everything else is set on the tracer, which must outlive it.
class ExecuTorchTracer final : public executorch::runtime::EventTracer {
 public:
  using Entry = executorch::runtime::EventTracerEntry;
  using Logged = executorch::runtime::Result<bool>;
  using AtenTensor = executorch::aten::Tensor;
  using AtenTensors = executorch::runtime::ArrayRef<AtenTensor>;

  explicit ExecuTorchTracer(tracer::Tracer& tracer) : tracer_(tracer) {}

  void create_event_block(const char* name) override {
    // The runtime's setter is not virtual, so a change shows only here.
    if (bundled_input_index_ != forwarded_input_index_) {
      forwarded_input_index_ = bundled_input_index_;
      tracer_.SetTestCase(bundled_input_index_);
    }
    tracer_.BeginBlock(name);
  }

  Entry start_profiling(const char* name, int32_t chain,
                        uint32_t instruction) override {
    const bool given = chain != executorch::runtime::kUnsetChainId;
    const tracer::Location location{chain, static_cast<int32_t>(instruction)};
    return ToEntry(tracer_.BeginSpan(name, given ? location : Here()),
                   IdType::kNone);
  }

  void end_profiling(Entry entry) override { tracer_.EndSpan(ToSpan(entry)); }

  Entry start_profiling_delegate(const char* name, int32_t index) override {
    return ToEntry(tracer_.BeginDelegateSpan({name, index}, Here()),
                   name != nullptr ? IdType::kStr : IdType::kInt);
  }

  void end_profiling_delegate(Entry entry, const void* metadata,
                              size_t size) override {
    tracer_.EndSpan(ToSpan(entry), {metadata, size});
  }

  void log_profiling_delegate(const char* name, int32_t index,
                              et_timestamp_t start, et_timestamp_t end,
                              const void* metadata, size_t size) override {
    tracer_.AddDelegateSpan({name, index}, Here(), start, end,
                            {metadata, size});
  }

  uint32_t track_allocator(const char* name) override {
    return tracer_.AddAllocator(name);
  }

  void track_allocation(uint32_t id, size_t size) override {
    tracer_.AddAllocation(id, size);
  }

  // A kind of value that ETDump has no place for is logged as null, so the
  // others keep their places.
  Logged log_evalue(const executorch::runtime::EValue& value,
                    executorch::runtime::LoggedEValueType type) override {
    const tracer::ValueOrigin origin{
        Here(),
        {},
        type == executorch::runtime::LoggedEValueType::kProgramOutput};
    if (value.isTensor())
      return tracer_.LogTensor(origin, ToView(value.toTensor()));
    if (value.isTensorList()) return LogList(origin, value.toTensorList());
    if (value.isInt()) return tracer_.LogInt(origin, value.toInt());
    if (value.isBool()) return tracer_.LogBool(origin, value.toBool());
    if (value.isDouble()) return tracer_.LogDouble(origin, value.toDouble());
    return tracer_.LogNull(origin);
  }

  Logged log_intermediate_output_delegate(const char* name, int32_t index,
                                          const AtenTensor& output) override {
    return Filtered(name, index, [&](auto from) {
      return tracer_.LogTensor(from, ToView(output));
    });
  }

  Logged log_intermediate_output_delegate(const char* name, int32_t index,
                                          AtenTensors output) override {
    return Filtered(name, index,
                    [&](auto from) { return LogList(from, output); });
  }

  Logged log_intermediate_output_delegate(const char* name, int32_t index,
                                          const int& output) override {
    return Filtered(name, index,
                    [&](auto from) { return tracer_.LogInt(from, output); });
  }

  Logged log_intermediate_output_delegate(const char* name, int32_t index,
                                          const bool& output) override {
    return Filtered(name, index,
                    [&](auto from) { return tracer_.LogBool(from, output); });
  }

  Logged log_intermediate_output_delegate(const char* name, int32_t index,
                                          const double& output) override {
    return Filtered(name, index,
                    [&](auto from) { return tracer_.LogDouble(from, output); });
  }

  // As with ETDumpGen, a value that the filter matches is left out.
  void set_delegation_intermediate_output_filter(
      executorch::runtime::EventTracerFilterBase* filter) override {
    filter_ = filter;
  }

 private:
  using IdType = executorch::runtime::DelegateDebugIdType;

  static Entry ToEntry(const tracer::Span& span, IdType id_type) {
    return {static_cast<int64_t>(span.handle), span.location.chain,
            static_cast<uint32_t>(span.location.instruction), span.start_ticks,
            id_type};
  }

  static tracer::Span ToSpan(const Entry& entry) {
    return {static_cast<uint64_t>(entry.event_id),
            {entry.chain_id, static_cast<int32_t>(entry.debug_handle)},
            entry.start_time};
  }

  static tracer::TensorView ToView(const AtenTensor& tensor) {
    return {static_cast<tracer::ScalarType>(tensor.scalar_type()),
            tensor.sizes().size(),
            tensor.sizes().data(),
            tensor.strides().data(),
            {tensor.const_data_ptr(), tensor.nbytes()}};
  }

  tracer::Location Here() const {
    return {chain_id_, static_cast<int32_t>(debug_handle_)};
  }

  bool LogList(const tracer::ValueOrigin& origin, AtenTensors tensors) {
    return tracer_.LogTensorList(origin, tensors.size(), [tensors](size_t i) {
      return ToView(tensors[i]);
    });
  }

  template <typename Log>
  Logged Filtered(const char* name, int32_t index, const Log& log) {
    if (filter_ != nullptr) {
      const Logged matched = filter_->filter(name, index);
      if (!matched.ok()) return matched.error();
      if (*matched) return false;
    }
    return log(tracer::ValueOrigin{Here(), {name, index}, false});
  }

  tracer::Tracer& tracer_;
  executorch::runtime::EventTracerFilterBase* filter_ = nullptr;
  int forwarded_input_index_ = executorch::runtime::kUnsetBundledInputIndex;
};

}  // namespace fleetprof

#endif  // FLEETPROF_EXECUTORCH_TRACER_H_
