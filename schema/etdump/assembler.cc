#include "schema/etdump/assembler.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/etdump/delegates.h"

namespace fleetprof::etdump {
namespace {

constexpr absl::string_view kExecute = "Method::execute";
constexpr absl::string_view kLoadMethod = "Program::load_method";
constexpr absl::string_view kInit = "Method::init";
constexpr absl::string_view kDelegateCall = "DELEGATE_CALL";
constexpr absl::string_view kKernelPrefix = "native_call_";

bool IsInstruction(absl::string_view name) {
  return name == "OPERATOR_CALL" || name == kDelegateCall ||
         name == "JF_CALL" || name == "MOVE_CALL" || name == "FREE_CALL";
}

}  // namespace

Assembler::Assembler(std::string format, Order order,
                     const ReadOptions& options)
    : builder_(std::move(format), RawUnit::kUnknown),
      order_(order),
      counter_(options.context.clock().counter_bits()),
      names_(options) {}

absl::Status Assembler::Spend(size_t bytes) {
  spent_bytes_ += bytes;
  if (spent_bytes_ <= kMaxRunBytes) return absl::OkStatus();
  return Invalid("its names and values expand to more than the limit of ",
                 FormatBytes(kMaxRunBytes));
}

void Assembler::AddAllocator(absl::string_view name) {
  std::vector<Allocator>& allocators = builder_.trace().allocators;
  if (block_allocators_++ == 0) first_allocator_ = allocators.size();
  allocators.push_back({builder_.block_index(), std::string(name)});
}

void Assembler::AddAllocation(int64_t position, uint64_t bytes) {
  Trace& trace = builder_.trace();
  if (position >= 0 && static_cast<size_t>(position) < block_allocators_) {
    trace.allocations.push_back(
        {static_cast<uint32_t>(first_allocator_ + position), bytes});
    return;
  }
  if (!unregistered_allocator_) {
    unregistered_allocator_ = trace.allocators.size();
    trace.allocators.push_back({builder_.block_index(), "(unregistered)"});
  }
  trace.allocations.push_back({*unregistered_allocator_, bytes});
}

absl::Status Assembler::Identify(const std::vector<RawSpan>& spans) {
  events_.resize(spans.size());
  size_t bytes = 0;
  for (const RawSpan& span : spans) {
    bytes += span.identity.name.size() + span.metadata.size();
  }
  RETURN_IF_ERROR(Spend(bytes));
  for (size_t i = 0; i < spans.size(); ++i) {
    const Identity& id = spans[i].identity;
    if (events_[i] != nullptr && events_[i]->identity == id) continue;
    const auto [entry, added] = known_.try_emplace(id);
    Event& event = *(events_[i] = &entry->second);
    if (!added) continue;
    RETURN_IF_ERROR(names_.Add(id.name));
    if (known_.size() > kMaxDistinctEvents) {
      return Invalid("the run has more than the limit of ",
                     FormatCount(kMaxDistinctEvents), " distinct events");
    }
    event.identity = id;
    if (id.delegate_id != DelegateId::kNone) continue;
    event.is_delegate_call = id.name == kDelegateCall;
    if (IsInstruction(id.name)) event.level = Level::kInstruction;
    if (id.name == "Method::step") event.level = Level::kStep;
    if (id.name == kExecute || id.name == kLoadMethod) {
      event.level = Level::kTotal;
    }
  }
  return absl::OkStatus();
}

absl::Status Assembler::AddBlock(const Block& block,
                                 std::vector<RawSpan>& spans) {
  RETURN_IF_ERROR(names_.Add(block.name));
  Block last = block;
  std::erase_if(spans, [&](const RawSpan& span) {
    const bool never_closed =
        order_ == Order::kByStart && span.end == 0 && span.start != 0;
    if (!never_closed && counter_.Elapsed(span.start, span.end)) return false;
    ++unfinished_spans_;
    if (span.identity.name == kExecute) last.failed = true;
    return true;
  });
  RETURN_IF_ERROR(Identify(spans));

  size_t begin = 0;
  const auto add_up_to = [&](size_t end, const Block& piece) {
    const size_t first = std::exchange(begin, end);
    return AddPiece(piece, absl::MakeSpan(spans).subspan(first, end - first),
                    absl::MakeSpan(events_).subspan(first, end - first));
  };
  std::optional<size_t> total;
  for (size_t i = 0; i < spans.size(); ++i) {
    if (events_[i]->level != Level::kTotal) continue;
    if (total) {
      RETURN_IF_ERROR(
          add_up_to(order_ == Order::kByEnd ? *total + 1 : i, block));
    }
    total = i;
  }
  if (last.failed && total) {
    // The inference that never ended is what follows the last one that did.
    size_t end = *total + 1;
    while (end < spans.size() && counter_.Within(spans[end], spans[*total])) {
      ++end;
    }
    RETURN_IF_ERROR(add_up_to(end, block));
  }
  block_allocators_ = 0;
  unregistered_allocator_.reset();
  return add_up_to(spans.size(), last);
}

absl::Status Assembler::AddPiece(Block block, absl::Span<const RawSpan> spans,
                                 absl::Span<Event* const> events) {
  DescribeDelegates(spans, events);
  Nest(spans, events);
  MeasureSpans(spans, events);
  Trace& trace = builder_.trace();
  const Event* total = nullptr;
  for (size_t i = 0; i < spans.size(); ++i) {
    const RawSpan& span = spans[i];
    Event& event = *events[i];
    if (!event.key) event.key = builder_.Intern(Describe(i, events));
    if (event.level == Level::kTotal) total = &event;
    if (lengths_[i] != span.end - span.start) ++wrapped_spans_;
    if (!span.metadata.empty()) {
      trace.metadata.push_back({static_cast<uint32_t>(trace.starts.size()),
                                std::string(span.metadata)});
    }
    trace.time_offsets.push_back(span.offsets);
    builder_.AddSpan({*event.key, parents_[i]}, span.start, lengths_[i]);
  }
  if (total != nullptr) {
    block.kind = total->identity.name == kExecute ? BlockKind::kInference
                                                  : BlockKind::kLoad;
  } else if (block.failed || (block.name == "Execute" && !spans.empty())) {
    block.kind = BlockKind::kInference;
    block.failed = true;
  }
  return builder_.EndBlock(std::move(block));
}

void Assembler::DescribeDelegates(absl::Span<const RawSpan> spans,
                                  absl::Span<Event* const> events) {
  // Delegate events occur only in files ordered by end: their call follows.
  const RawSpan* call = nullptr;
  const RawSpan* total = nullptr;
  for (size_t i = spans.size(); i-- > 0;) {
    Event& event = *events[i];
    if (event.level == Level::kTotal) total = &spans[i];
    if (event.is_delegate_call) call = &spans[i];
    if (event.identity.delegate_id == DelegateId::kNone || event.delegate_key) {
      continue;
    }
    const bool in_call =
        call != nullptr && call->identity.SameInstruction(event.identity);
    EventKey key =
        DescribeDelegateEvent(spans[i], in_call ? call : total, counter_);
    // Neutron ends each call with an event that is not a kernel.
    if (key.backend == "NeutronBackend" && in_call && call == &spans[i] + 1) {
      key.role = Role::kMeasurement;
    }
    event.on_host = key.on_host;
    event.delegate_key = std::move(key);
  }
}

bool Assembler::Encloses(const Event& outer, const RawSpan& outer_span,
                         const Event& inner, const RawSpan& inner_span) const {
  const Identity& id = inner.identity;
  if (outer.level == Level::kTotal) {
    return id.chain >= 0 || id.name == kInit ||
           counter_.Within(inner_span, outer_span);
  }
  if (id.chain >= 0 && outer.identity.chain >= 0) {
    if (!id.SameInstruction(outer.identity)) return false;
    if (inner.level != Level::kInner || outer.level != Level::kInner) {
      return inner.level < outer.level;
    }
  }
  return counter_.Within(inner_span, outer_span);
}

void Assembler::Nest(absl::Span<const RawSpan> spans,
                     absl::Span<Event* const> events) {
  parents_.assign(spans.size(), -1);
  // Spans that wait for their parent. Those on other clocks wait apart, since
  // their times say nothing about what encloses them.
  std::vector<size_t> waiting;
  std::vector<size_t> off_host;
  for (size_t step = 0; step < spans.size(); ++step) {
    const size_t i = order_ == Order::kByEnd ? step : spans.size() - 1 - step;
    const Event& event = *events[i];
    if (!event.on_host) {
      off_host.push_back(i);
      continue;
    }
    for (;
         !waiting.empty() && Encloses(event, spans[i], *events[waiting.back()],
                                      spans[waiting.back()]);
         waiting.pop_back()) {
      parents_[waiting.back()] = static_cast<int32_t>(i);
    }
    for (; !off_host.empty() && event.level != Level::kInner;
         off_host.pop_back()) {
      parents_[off_host.back()] = static_cast<int32_t>(i);
    }
    waiting.push_back(i);
  }
}

// Children come first. Until its turn, a span's entry is the sum of theirs.
void Assembler::MeasureSpans(absl::Span<const RawSpan> spans,
                             absl::Span<Event* const> events) {
  lengths_.assign(spans.size(), 0);
  for (size_t step = 0; step < spans.size(); ++step) {
    const size_t i = order_ == Order::kByEnd ? step : spans.size() - 1 - step;
    lengths_[i] = counter_.Length(spans[i], lengths_[i]);
    if (parents_[i] >= 0 && events[i]->on_host && counter_.Holds(spans[i])) {
      lengths_[parents_[i]] += lengths_[i];
    }
  }
}

EventKey Assembler::Describe(size_t slot,
                             absl::Span<Event* const> events) const {
  const Event& event = *events[slot];
  if (event.delegate_key) return *event.delegate_key;
  const Identity& id = event.identity;
  EventKey key = {.name = std::string(id.name),
                  .chain = id.chain,
                  .instruction = id.instruction};
  if (event.level == Level::kTotal) key.role = Role::kTotal;
  if (event.level == Level::kInstruction) {
    key.role = event.is_delegate_call ? Role::kDelegateCall : Role::kOperator;
  }
  if (event.level != Level::kInner || id.chain < 0) return key;

  int32_t around = parents_[slot];
  for (size_t depth = 0; around >= 0 && depth < kMaxNesting &&
                         events[around]->level == Level::kInner;
       ++depth) {
    around = parents_[around];
  }
  if (around < 0 || events[around]->level != Level::kInstruction) {
    key.role = Role::kOperator;
  } else if (events[around]->is_delegate_call) {
    if (id.name != "delegate_execute") key.role = Role::kDelegateOperator;
  } else if (around == parents_[slot]) {
    key.role = Role::kKernel;
  }
  if (absl::StrContains(id.name, "EthosUBackend::")) {
    key.backend = "EthosUBackend";
  }
  if (absl::StartsWith(id.name, kKernelPrefix)) {
    key.type = std::string(absl::StripPrefix(id.name, kKernelPrefix));
  }
  return key;
}

absl::StatusOr<Trace> Assembler::Finish() && {
  Trace& trace = builder_.trace();
  if (unfinished_spans_ > 0) {
    trace.warnings.push_back("left out " + Counted(unfinished_spans_, "span") +
                             " that never ended, or ended before starting");
  }
  if (wrapped_spans_ > 0) {
    trace.warnings.push_back("the clock wrapped in " +
                             Counted(wrapped_spans_, "span") +
                             "; one wrap in a span is corrected, and more only "
                             "where the spans in it show them");
  }
  // A tracer that ran out of memory may have kept nothing; that is worth a run.
  if (EventCount(trace) == 0 && trace.dropped_events == 0) {
    return Invalid(
        "the dump has no events: the runtime was probably built without the "
        "event tracer; build it with EXECUTORCH_ENABLE_EVENT_TRACER=ON and "
        "pass the tracer to load_method");
  }
  return std::move(builder_).Finish();
}

}  // namespace fleetprof::etdump
