#include "bench/simulator/model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <tuple>
#include <utility>

#include "analysis/quantile.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"
#include "schema/formats/decode.h"
#include "schema/trace_builder.h"

namespace fleetprof::simulator {
namespace {

constexpr double kColdFactor = 1.4;  // On a launch's first inference.
constexpr double kStallTailIndex = 1.5;
constexpr double kLongestStall = 50;
constexpr uint64_t kFirstTick = 1'000'000;

// A draw and an exponential for each span would take most of the time, so spans
// walk through fixed draws, from a random place in random steps. They are
// Student's t with four degrees, scaled to a variance of one.
constexpr size_t kJitterCount = 4096;
const std::array<double, kJitterCount>& Jitter() {
  static const auto jitter = [] {
    std::array<double, kJitterCount> draws{};
    Random random(kJitterCount);  // NOLINT(cert-msc51-cpp): meant to repeat.
    std::student_t_distribution<double> student(4);
    for (double& draw : draws) draw = student(random) / std::sqrt(2.0);
    return draws;
  }();
  return jitter;
}

double Uniform(Random& random) {
  return std::uniform_real_distribution<double>()(random);
}

double Stall(const Noise& noise, Random& random) {
  if (Uniform(random) >= noise.stall_chance) return 1;
  return std::min(kLongestStall,
                  std::pow(1 - Uniform(random), -1 / kStallTailIndex));
}

void WriteTime(uint32_t offset, uint64_t time, std::string* payload) {
  if (offset != 0) std::memcpy(payload->data() + offset, &time, sizeof time);
}

}  // namespace

absl::StatusOr<Model> Model::FromFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string payload, ReadFile(path, kMaxRunBytes));
  ASSIGN_OR_RETURN(Trace trace, About(path, DecodePayload(Bytes(payload))));
  const std::vector<EventKey>& keys = trace.layout->keys;
  const bool one_clock = std::all_of(keys.begin(), keys.end(), [](auto& key) {
    return key.on_host && key.unit == RawUnit::kTicks;
  });
  if (trace.time_offsets.empty() || !one_clock) {
    return Invalid(path,
                   ": only an uncompressed ETDump with every event on the "
                   "host's clock can be re-timed");
  }
  Model model(std::move(trace), std::move(payload));
  if (model.index_->operators.empty()) {
    return Invalid(path, ": the dump has no operators");
  }
  return model;
}

Model::Model(Trace trace, std::string payload)
    : payload_(std::move(payload)),
      offsets_(std::move(trace.time_offsets)),
      span_count_(trace.durations.size()),
      index_(std::make_shared<const LayoutIndex>(trace.layout)) {
  for (uint32_t shape = 0; shape < trace.layout->shapes.size(); ++shape) {
    plans_.push_back(Plan(shape, trace));
  }
}

std::vector<Model::Span> Model::Plan(uint32_t shape, const Trace& trace) const {
  const Layout& layout = *trace.layout;
  const Shape& slots = layout.shapes[shape];
  std::vector<std::vector<double>> selves(slots.size());
  std::vector<uint64_t> self;
  const uint64_t* starts = nullptr;
  for (const Block& block : layout.blocks) {
    if (block.shape != shape) continue;
    starts = trace.starts.data() + block.first_span;
    SpanSelfTimes(layout, slots, trace.durations.data() + block.first_span,
                  &self);
    for (size_t i = 0; i < slots.size(); ++i) {
      selves[i].push_back(static_cast<double>(self[i]));
    }
  }
  if (starts == nullptr) return {};

  std::vector<int32_t> op_at(slots.size(), -1);
  for (const Occurrence& occurrence : index_->shapes[shape].occurrences) {
    op_at[occurrence.slot] = static_cast<int32_t>(occurrence.op);
  }
  std::vector<Span> plan;
  std::vector<int> depths(slots.size());
  for (uint32_t i = 0; i < slots.size(); ++i) {
    int32_t op = op_at[i];
    for (int32_t at = slots[i].parent; at >= 0; at = slots[at].parent) {
      if (op < 0) op = op_at[at];
      ++depths[i];
    }
    plan.push_back({.slot = i,
                    .parent = slots[i].parent,
                    .op = op,
                    .resolution = layout.keys[slots[i].key].resolution,
                    .self = Median(std::move(selves[i]))});
  }
  std::sort(plan.begin(), plan.end(), [&](const Span& a, const Span& b) {
    return std::tie(depths[a.slot], starts[a.slot], a.slot) <
           std::tie(depths[b.slot], starts[b.slot], b.slot);
  });
  return plan;
}

std::vector<double> Model::OperatorTimes() const {
  std::vector<double> times(index_->operators.size());
  for (const std::vector<Span>& plan : plans_) {
    for (const Span& span : plan) {
      if (span.op >= 0) times[span.op] += span.self;
    }
  }
  return times;
}

size_t Model::HeaviestOperator() const {
  const std::vector<double> times = OperatorTimes();
  return std::max_element(times.begin(), times.end()) - times.begin();
}

absl::StatusOr<Model> Model::Resized(int operators, int inferences) const {
  const std::vector<double> times = OperatorTimes();
  TraceBuilder builder("etdump", RawUnit::kNanoseconds);
  const uint32_t whole =
      builder.Intern({.name = "Method::execute", .role = Role::kTotal});
  for (int inference = 0; inference < inferences; ++inference) {
    uint64_t now = 0;
    for (int i = 0; i < operators; ++i) {
      const Operator& real = index_->operators[i % times.size()];
      const auto duration = static_cast<uint64_t>(times[i % times.size()]);
      const uint32_t key = builder.Intern({.name = real.name,
                                           .chain = 0,
                                           .instruction = i,
                                           .role = Role::kOperator,
                                           .type = real.type});
      builder.AddSpan({.key = key, .parent = operators}, now, duration);
      now += duration;
    }
    builder.AddSpan({.key = whole}, 0, now);
    RETURN_IF_ERROR(
        builder.EndBlock({.name = "Execute", .kind = BlockKind::kInference}));
  }
  ASSIGN_OR_RETURN(Trace trace, std::move(builder).Finish());
  return Model(std::move(trace), "");
}

std::vector<uint64_t> Model::Draw(const LaunchTruth& truth, const Noise& noise,
                                  Random& random) const {
  const std::vector<Block>& blocks = index_->layout->blocks;
  std::normal_distribution<double> normal;
  const double launch = truth.factor * std::exp(noise.launch * normal(random));
  std::vector<double> own = truth.operator_factors;
  own.resize(index_->operators.size(), 1);
  for (double& factor : own) {
    factor *= std::exp(noise.operator_own * normal(random));
  }
  const size_t throttled_from = Uniform(random) < noise.throttle_chance
                                    ? random() % blocks.size()
                                    : blocks.size();

  const auto& jitter = Jitter();
  std::vector<uint64_t> durations(span_count_);
  bool cold = true;
  for (size_t i = 0; i < blocks.size(); ++i) {
    double factor = launch * Stall(noise, random);
    if (i >= throttled_from) factor *= 1 + noise.throttle;
    if (blocks[i].kind == BlockKind::kInference && std::exchange(cold, false)) {
      factor *= kColdFactor;
    }
    uint64_t place = random();
    const uint64_t step = random() | 1;
    uint64_t* const block = durations.data() + blocks[i].first_span;
    const std::vector<Span>& plan = plans_[blocks[i].shape];
    for (auto span = plan.rbegin(); span != plan.rend(); ++span) {
      const double wobble = noise.inference * jitter[place % kJitterCount];
      place += step;
      auto self = static_cast<uint64_t>(
          span->self * factor * (span->op < 0 ? 1 : own[span->op]) *
          (wobble < 0 ? 1 / (1 - wobble) : 1 + wobble));
      if (span->resolution > 1) self -= self % span->resolution;
      block[span->slot] += self;
      if (span->parent >= 0) block[span->parent] += block[span->slot];
    }
  }
  return durations;
}

std::string Model::Payload(const std::vector<uint64_t>& durations) const {
  std::string payload = payload_;
  if (payload.empty()) return payload;
  uint64_t now = kFirstTick;
  std::vector<uint64_t> self;
  std::vector<uint64_t> next_child;
  const Layout& layout = *index_->layout;
  for (const Block& block : layout.blocks) {
    const uint64_t* const spans = durations.data() + block.first_span;
    SpanSelfTimes(layout, layout.shapes[block.shape], spans, &self);
    next_child.resize(self.size());
    for (const Span& span : plans_[block.shape]) {
      uint64_t& cursor = span.parent < 0 ? now : next_child[span.parent];
      const TimeOffsets& offsets = offsets_[block.first_span + span.slot];
      next_child[span.slot] = cursor + self[span.slot] / 2;
      WriteTime(offsets.start, cursor, &payload);
      cursor += spans[span.slot];
      WriteTime(offsets.end, cursor, &payload);
    }
    ++now;
  }
  return payload;
}

}  // namespace fleetprof::simulator
