#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "analysis/calls/calls.h"
#include "base/hash.h"
#include "schema/calls/format.h"
#include "schema/calls/reader.h"

namespace fleetprof {
namespace {

using calls::Value;

constexpr uint32_t kDefaultElements = 64;
constexpr uint64_t kMaxNumbersOfCall = 1'000'000;
// Runs of frames and modules, over all streams.
constexpr size_t kMaxOutlineEntries = 50'000;
// Protobuf's parsers stop at 100 levels and its JSON printer at 64.
constexpr int kMaxListedDepth = 24;

v1::RecordedValue::Kind KindOf(const Value& value) {
  switch (value.kind) {
    case Value::Kind::kNull:
      return v1::RecordedValue::KIND_NULL;
    case Value::Kind::kScalar:
      return v1::RecordedValue::KIND_SCALAR;
    case Value::Kind::kTensor:
      return v1::RecordedValue::KIND_TENSOR;
    case Value::Kind::kBuffer:
      return v1::RecordedValue::KIND_BUFFER;
    case Value::Kind::kList:
      return v1::RecordedValue::KIND_LIST;
    default:
      return v1::RecordedValue::KIND_SLOT;
  }
}

void AddExactIntegers(const Tensor& tensor, v1::RecordedValue* out) {
  constexpr double kFirstInexact = 0x1p53;
  if (IsFloatingPoint(tensor.type()) ||
      std::all_of(
          out->values().begin(), out->values().end(),
          [](double number) { return std::abs(number) < kFirstInexact; })) {
    return;
  }
  for (int i = 0; i < out->values_size(); ++i) {
    const uint64_t bits =
        DecodeIntegerElement(tensor.type(), tensor.ElementBytes(i));
    out->add_exact_values(out->values(i) < 0
                              ? absl::StrCat(static_cast<int64_t>(bits))
                              : absl::StrCat(bits));
  }
}

// Describes the values of one call.
class ValueLister {
 public:
  explicit ValueLister(uint32_t max_elements) : max_elements_(max_elements) {}

  // NOLINTNEXTLINE(misc-no-recursion): `depth` is bounded.
  absl::Status List(const std::string& prefix, const std::vector<Value>& values,
                    google::protobuf::RepeatedPtrField<v1::RecordedValue>* list,
                    int depth = 0) {
    for (const Value& value : values) {
      v1::RecordedValue* out = list->Add();
      out->set_kind(KindOf(value));
      out->set_name(absl::StrCat(prefix, list->size() - 1));
      out->set_type(value.Describe());
      if (!value.type.name.empty()) RETURN_IF_ERROR(AddElements(value, out));
      if (value.items.empty()) continue;
      out->set_shortened(depth == kMaxListedDepth);
      if (out->shortened()) continue;
      RETURN_IF_ERROR(List(out->name() + ".", value.items, out->mutable_items(),
                           depth + 1));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AddElements(const Value& value, v1::RecordedValue* out) {
    out->set_element_type(value.type.name);
    out->mutable_shape()->Add(value.shape.begin(), value.shape.end());
    out->set_size_bytes(value.data.size());
    if (value.kind == Value::Kind::kBuffer) return absl::OkStatus();
    const bool scalar = value.kind == Value::Kind::kScalar;
    if (!scalar) out->set_sha256(Sha256Hex(value.data.view()));

    ASSIGN_OR_RETURN(const Tensor tensor, value.AsTensor());
    const size_t imaginary =
        absl::StartsWith(value.type.name, "cf") && value.type.scalar.has_value()
            ? value.type.bytes / 2
            : 0;
    const uint64_t count =
        scalar ? 1 : std::min({tensor.element_count(), max_elements_, left_});
    left_ -= std::min(left_, count);
    out->set_shortened(count < tensor.element_count());
    for (uint64_t i = 0; i < count; ++i) {
      out->add_values(tensor.Element(i));
      if (imaginary == 0) continue;
      out->add_values(
          DecodeElement(tensor.type(), tensor.ElementBytes(i) + imaginary));
    }
    AddExactIntegers(tensor, out);
    return absl::OkStatus();
  }

  const uint64_t max_elements_;
  uint64_t left_ = kMaxNumbersOfCall;
};

absl::Status DescribeCall(const calls::Frame& call,
                          const v1::ListCallsRequest& request,
                          v1::RecordedCall* out) {
  out->set_function(call.name);
  out->set_args_recorded(call.arguments.has_value());
  out->set_results_recorded(call.results.has_value());
  if (call.duration_ns) {
    out->set_duration_ns(static_cast<double>(*call.duration_ns));
  }
  out->set_error(call.error);
  ValueLister lister(request.has_max_elements() ? request.max_elements()
                                                : kDefaultElements);
  if (call.arguments) {
    RETURN_IF_ERROR(lister.List("arg", *call.arguments, out->mutable_args()));
  }
  if (!call.results) return absl::OkStatus();
  return lister.List("result", *call.results, out->mutable_results());
}

// Notes each stream's frames and modules.
class Outline {
 public:
  Outline(const v1::Run& run, const calls::RecordingReader& reader,
          v1::ListCallsResponse* answer)
      : run_(run), reader_(reader), answer_(answer) {}

  bool full() const { return entries_ >= kMaxOutlineEntries; }

  void Add(const calls::Frame& frame) {
    if (full()) return;
    if (stream_ == nullptr || stream_->name() != reader_.streams().back()) {
      stream_ = answer_->add_streams();
      stream_->set_name(reader_.streams().back());
      stream_->set_sample_every(static_cast<double>(frame.sample_every));
      frames_ = nullptr;
    }
    if (frames_ == nullptr || frames_->type() != frame.type_name) {
      frames_ = stream_->add_frames();
      frames_->set_type(frame.type_name);
      entries_ += 1 + (frame.type_name.size() / 64);
    }
    frames_->set_count(frames_->count() + 1);
    if (frame.type == calls::FrameType::kModuleLoad) AddModule(frame);
  }

 private:
  void AddModule(const calls::Frame& frame) {
    entries_ += 1 + ((frame.name.size() + frame.path.size()) / 64);
    v1::RecordedModule& module = *stream_->add_modules();
    module.set_name(frame.name);
    module.set_builtin(frame.builtin);
    module.set_path(frame.path);
    const auto file = reader_.manifest().find(frame.path);
    if (file == reader_.manifest().end()) return;
    module.set_sha256(file->second);
    for (const v1::Artifact& artifact : run_.artifacts()) {
      if (artifact.sha256() != file->second) continue;
      module.set_size_bytes(static_cast<double>(artifact.size_bytes()));
    }
  }

  const v1::Run& run_;
  const calls::RecordingReader& reader_;
  v1::ListCallsResponse* answer_;
  v1::RecordedStream* stream_ = nullptr;
  v1::RecordedStream::Frames* frames_ = nullptr;
  size_t entries_ = 0;
};

}  // namespace

absl::Status RequireRecording(const v1::Run& run) {
  if (run.format() == kCallsFormatName) return absl::OkStatus();
  return Invalid(run.id().empty() ? run.source_name() : run.id(),
                 " is a run of the format \"", run.format(),
                 "\", not a call recording; record one by setting "
                 "FLEETPROF_SAVE_CALLS=DIR");
}

absl::StatusOr<v1::ListCallsResponse> ListCalls(
    const v1::Run& run, const Bytes& payload,
    const v1::ListCallsRequest& request, const CallPaging& paging) {
  RETURN_IF_ERROR(RequireRecording(run));
  v1::ListCallsResponse answer;
  calls::RecordingReader reader(payload);
  Outline outline(run, reader, &answer);
  size_t bytes = 0;
  uint32_t index = 0;
  while (true) {
    RETURN_IF_ERROR(paging.alive());
    const bool full = bytes >= paging.max_bytes ||
                      (request.limit() != 0 &&
                       std::cmp_equal(answer.calls_size(), request.limit()));
    const bool wanted = !full && index >= request.start();
    ASSIGN_OR_RETURN(
        const std::optional<calls::Frame> frame,
        reader.Next(wanted ? calls::Data::kKeep : calls::Data::kCheck));
    if (!frame) break;
    outline.Add(*frame);
    if (frame->type != calls::FrameType::kCall) continue;
    const bool matches = calls::IsCallOf(*frame, request.function());
    if (matches && wanted) {
      v1::RecordedCall* call = answer.add_calls();
      call->set_index(index);
      call->set_stream(reader.streams().back());
      RETURN_IF_ERROR(DescribeCall(*frame, request, call));
      bytes += call->ByteSizeLong();
    } else if (matches && full && !answer.has_next_start()) {
      answer.set_next_start(index);
    }
    ++index;
  }
  answer.set_call_count(index);
  answer.mutable_warnings()->Add(reader.warnings().begin(),
                                 reader.warnings().end());
  if (outline.full()) {
    answer.add_warnings("the list of frames and modules stops at its limit");
  }
  return answer;
}

}  // namespace fleetprof
