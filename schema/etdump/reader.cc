#include "schema/etdump/reader.h"

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/etdump/assembler.h"
#include "schema/etdump/etdump_generated.h"

namespace fleetprof {
namespace etdump {
namespace {

constexpr absl::string_view kIdentifier = "ED00";
constexpr size_t kPrefixBytes = 4;
constexpr size_t kRawNameBytes = 32;
// About what an allocator, tensor or logged value takes once decoded.
constexpr size_t kItemBytes = 64;

bool HasIdentifierAt(absl::string_view data, size_t offset) {
  return data.size() >= offset && data.substr(offset, 4) == kIdentifier;
}

absl::string_view Text(const flatbuffers::String* text) {
  return text == nullptr ? "" : absl::string_view(text->c_str(), text->size());
}

// Calls `visit` for each item of a vector that may be absent.
template <typename Item, typename Visit>
absl::Status ForEach(const flatbuffers::Vector<Item>* items, Visit visit) {
  if (items != nullptr) {
    for (const auto* item : *items) RETURN_IF_ERROR(visit(*item));
  }
  return absl::OkStatus();
}

// A dump's bytes, and the checks that make them safe to follow.
class Buffer {
 public:
  Buffer(absl::string_view data, bool prefixed)
      : data_(reinterpret_cast<const uint8_t*>(data.data())),
        size_(data.size()),
        prefixed_(prefixed) {}

  // The root, or null if the bytes are not a whole `Root`.
  template <typename Root>
  const Root* Verified() {
    start_ = data_;
    if (prefixed_) return PrefixedRoot<Root>(data_, size_);
    if (VerifierOf(data_, size_).VerifyBuffer<Root>(nullptr)) {
      return flatbuffers::GetRoot<Root>(data_);
    }
    // Fields are aligned relative to the prefix, which may have been cut off.
    if (with_prefix_.empty()) {
      with_prefix_.resize(kPrefixBytes + size_);
      flatbuffers::WriteScalar<uint32_t>(with_prefix_.data(), size_);
      std::memcpy(&with_prefix_[kPrefixBytes], data_, size_);
    }
    start_ = &with_prefix_[kPrefixBytes];
    return PrefixedRoot<Root>(with_prefix_.data(), with_prefix_.size());
  }

  // `event` is below the root that was verified last.
  template <typename Event>
  TimeOffsets OffsetsOf(const Event& event) const {
    const auto offset = [&](flatbuffers::voffset_t field) -> uint32_t {
      const uint8_t* at =
          reinterpret_cast<const flatbuffers::Table&>(event).GetAddressOf(
              field);
      return at == nullptr ? 0 : at - start_;
    };
    return {offset(Event::VT_START), offset(Event::VT_END)};
  }

 private:
  // An event is two tables, and a logged value up to five.
  static flatbuffers::Verifier VerifierOf(const uint8_t* data, size_t size) {
    return {data, size, /*_max_depth=*/16,
            /*_max_tables=*/2 * kMaxEvents + kMaxBlocks};
  }

  template <typename Root>
  static const Root* PrefixedRoot(const uint8_t* data, size_t size) {
    return VerifierOf(data, size).VerifySizePrefixedBuffer<Root>(nullptr)
               ? flatbuffers::GetSizePrefixedRoot<Root>(data)
               : nullptr;
  }

  const uint8_t* data_;
  size_t size_;
  bool prefixed_;
  std::vector<uint8_t> with_prefix_;
  const uint8_t* start_ = nullptr;  // Of the dump, in `data_` or in that copy.
};

// Turns verified tables into a Trace.
class Decoder {
 public:
  Decoder(const Buffer& buffer, std::string format, Assembler::Order order,
          const ReadOptions& options)
      : buffer_(buffer), assembler_(std::move(format), order, options) {}

  template <typename Root>
  absl::StatusOr<Trace> Decode(const Root& root) && {
    RETURN_IF_ERROR(
        ForEach(root.runs(), [this](const auto& run) { return Add(run); }));
    Trace& trace = assembler_.builder().trace();
    if constexpr (std::is_same_v<Root, Dump>) {
      trace.dropped_events = root.dropped_events();
    }
    if (empty_events_ > 0) {
      trace.warnings.push_back(
          "left out " + Counted(empty_events_, "event") +
          " with nothing set, as ETDumpGen writes after failing to log a "
          "16-bit float tensor");
    }
    return std::move(assembler_).Finish();
  }

 private:
  absl::Status Add(const Run& run) {
    RETURN_IF_ERROR(assembler_.Spend(Text(run.method()).size()));
    return AddRun(run, {.method = std::string(Text(run.method())),
                        .input_index = run.input_index()});
  }

  absl::Status Add(const EarlyRun& run) { return AddRun(run, {}); }

  absl::Status Add(const LegacyRun& run) {
    return ForEach(run.blocks(),
                   [this](const LegacyBlock& block) { return Add(block); });
  }

  absl::Status Add(const LegacyBlock& source) {
    RETURN_IF_ERROR(StartBlock(source, {}));
    RETURN_IF_ERROR(ForEach(source.events(), [this](const LegacyEvent& event) {
      // A name that filled its raw field ran on into the next one.
      const absl::string_view name =
          Text(event.name()).substr(0, kRawNameBytes);
      const bool outside =
          name.find("Method::") == 0 || name.find("Program::") == 0;
      spans_.push_back({.identity = {name, outside ? -1 : 0,
                                     static_cast<int32_t>(event.instruction())},
                        .start = event.start(),
                        .end = event.end(),
                        .offsets = buffer_.OffsetsOf(event)});
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(
        ForEach(source.allocations(), [this](const AllocationEvent& event) {
          assembler_.AddAllocation(event.allocator(), event.size());
          return absl::OkStatus();
        }));
    return assembler_.AddBlock(block_, spans_);
  }

  template <typename Source>
  absl::Status StartBlock(const Source& source, Block block) {
    RETURN_IF_ERROR(assembler_.Spend(Text(source.name()).size()));
    block_ = std::move(block);
    block_.name = std::string(Text(source.name()));
    spans_.clear();
    return ForEach(source.allocators(), [this](const Allocator& allocator) {
      assembler_.AddAllocator(Text(allocator.name()));
      return assembler_.Spend(kItemBytes + Text(allocator.name()).size());
    });
  }

  template <typename Source>
  absl::Status AddRun(const Source& run, Block block) {
    RETURN_IF_ERROR(StartBlock(run, std::move(block)));
    RETURN_IF_ERROR(ForEach(run.events(), [this](const Event& event) {
      if (const ProfileEvent* profile = event.profile()) {
        AddSpan(*profile);
      } else if (const AllocationEvent* allocation = event.allocation()) {
        // These layouts count allocators from 1.
        assembler_.AddAllocation(int64_t{allocation->allocator()} - 1,
                                 allocation->size());
      } else if (const DebugEvent* debug = event.debug()) {
        return AddValue(*debug);
      } else {
        ++empty_events_;
      }
      return absl::OkStatus();
    }));
    return assembler_.AddBlock(block_, spans_);
  }

  template <typename Source>
  static Identity IdentityOf(const Source& event) {
    Identity id = {.name = Text(event.delegate_name()),
                   .chain = static_cast<int32_t>(event.chain()),
                   .instruction = event.instruction()};
    if (event.delegate_number() != -1) {
      id.delegate_id = DelegateId::kInteger;
      id.delegate_number = event.delegate_number();
      id.name = "";
    } else if (!id.name.empty()) {
      id.delegate_id = DelegateId::kString;
    } else {
      id.name = Text(event.name());
    }
    return id;
  }

  void AddSpan(const ProfileEvent& event) {
    RawSpan& span = spans_.emplace_back();
    span.identity = IdentityOf(event);
    if (const auto* metadata = event.metadata()) {
      span.metadata = {reinterpret_cast<const char*>(metadata->data()),
                       metadata->size()};
    }
    span.start = event.start();
    span.end = event.end();
    span.offsets = buffer_.OffsetsOf(event);
  }

  absl::StatusOr<LoggedTensor> ToTensor(const Tensor& source) {
    LoggedTensor tensor = {.scalar_type = source.scalar_type(),
                           .offset = source.offset()};
    for (const auto& [from, to] :
         {std::pair(source.sizes(), &tensor.sizes),
          std::pair(source.strides(), &tensor.strides)}) {
      if (from == nullptr || from->size() == 0) continue;
      const size_t bytes = from->size() * sizeof(int64_t);
      RETURN_IF_ERROR(assembler_.Spend(bytes));
      to->resize(from->size());
      std::memcpy(to->data(), from->Data(), bytes);
    }
    RETURN_IF_ERROR(assembler_.Spend(kItemBytes));
    return tensor;
  }

  absl::Status SetValue(const Value& value, LoggedValue* logged) {
    if (value.tensor() != nullptr) {
      ASSIGN_OR_RETURN(logged->value, ToTensor(*value.tensor()));
    } else if (value.tensor_list() != nullptr) {
      auto& tensors = logged->value.emplace<std::vector<LoggedTensor>>();
      return ForEach(value.tensor_list()->tensors(),
                     [&](const Tensor& tensor) -> absl::Status {
                       ASSIGN_OR_RETURN(tensors.emplace_back(),
                                        ToTensor(tensor));
                       return absl::OkStatus();
                     });
    } else if (value.integer() != nullptr) {
      logged->value = value.integer()->value();
    } else if (value.boolean() != nullptr) {
      logged->value = value.boolean()->value();
    } else if (value.real() != nullptr) {
      logged->value = value.real()->value();
    } else if (value.single() != nullptr) {
      logged->value = double{value.single()->value()};
    }
    return absl::OkStatus();
  }

  absl::Status AddValue(const DebugEvent& event) {
    const Identity id = IdentityOf(event);
    RETURN_IF_ERROR(assembler_.Spend(2 * kItemBytes + id.name.size()));
    LoggedValue logged = {
        .block = assembler_.builder().block_index(),
        .chain = id.chain,
        .instruction = id.instruction,
        .delegate_id = id.delegate_id,
        .name = id.delegate_id == DelegateId::kInteger
                    ? absl::StrCat(id.delegate_number)
                    : std::string(id.name),
        // Only tensors are flagged; a scalar output is outside any instruction.
        .output = id.chain == -1 && id.delegate_id == DelegateId::kNone};
    if (const Value* value = event.value()) {
      logged.output |= value->output() != nullptr && value->output()->value();
      RETURN_IF_ERROR(SetValue(*value, &logged));
    }
    block_.logged_intermediates |= !logged.output;
    assembler_.builder().trace().values.push_back(std::move(logged));
    return absl::OkStatus();
  }

  const Buffer& buffer_;
  Assembler assembler_;
  Block block_;
  std::vector<RawSpan> spans_;
  size_t empty_events_ = 0;
};

bool AnyRunHas(const AnyDump& dump, flatbuffers::voffset_t field) {
  if (dump.runs() == nullptr) return false;
  return std::any_of(
      dump.runs()->begin(), dump.runs()->end(), [field](const AnyRun* run) {
        return reinterpret_cast<const flatbuffers::Table*>(run)->CheckField(
            field);
      });
}

// Neither the identifier nor the version tells the layouts apart; the slots
// that the runs use do.
absl::StatusOr<Trace> DecodeAnyLayout(absl::string_view data, bool prefixed,
                                      const ReadOptions& options) {
  using Order = Assembler::Order;
  Buffer buffer(data, prefixed);
  if (const auto* any = buffer.Verified<AnyDump>()) {
    const bool has_events = AnyRunHas(*any, Run::VT_EVENTS);
    const bool has_early_events = AnyRunHas(*any, EarlyRun::VT_EVENTS);
    if (!has_events && has_early_events) {
      if (const auto* early = buffer.Verified<EarlyDump>()) {
        return Decoder(buffer, "etdump-v0.1", Order::kByEnd, options)
            .Decode(*early);
      }
    } else if (!has_events && !prefixed) {
      if (const auto* legacy = buffer.Verified<LegacyDump>()) {
        return Decoder(buffer, "etdump-legacy", Order::kByStart, options)
            .Decode(*legacy);
      }
    }
    if (const auto* dump = buffer.Verified<Dump>()) {
      return Decoder(buffer, "etdump", Order::kByEnd, options).Decode(*dump);
    }
  }
  return Invalid("the ETDump is ", prefixed ? "" : "cut short or ",
                 "damaged, or refers to more than the limit of ",
                 FormatCount(kMaxEvents),
                 " events; copy it from the device again, in binary mode");
}

bool RecognisesDump(absl::string_view data) {
  return HasIdentifierAt(data, 8) || HasIdentifierAt(data, 4);
}

absl::StatusOr<Trace> ReadDump(absl::string_view data,
                               const ReadOptions& options) {
  std::string aligned;
  if (reinterpret_cast<uintptr_t>(data.data()) % alignof(uint64_t) != 0) {
    aligned = std::string(data);
    data = aligned;
  }
  if (!HasIdentifierAt(data, 8)) return DecodeAnyLayout(data, false, options);

  const size_t declared =
      kPrefixBytes + flatbuffers::ReadScalar<uint32_t>(data.data());
  if (declared > data.size()) {
    return Invalid("the ETDump is cut short: it has ", FormatCount(data.size()),
                   " of its ", FormatCount(declared),
                   " bytes; let the runner finish writing, or copy it again");
  }
  ASSIGN_OR_RETURN(Trace trace,
                   DecodeAnyLayout(data.substr(0, declared), true, options));
  if (declared < data.size()) {
    trace.warnings.push_back(
        "ignored " + Counted(data.size() - declared, "stale byte") +
        " after the dump, as a reused static ETDumpGen leaves");
  }
  return trace;
}

}  // namespace
}  // namespace etdump

const Format kEtDumpFormat = {.recognises = etdump::RecognisesDump,
                              .read = etdump::ReadDump};

}  // namespace fleetprof
