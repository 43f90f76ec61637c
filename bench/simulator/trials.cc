#include "bench/simulator/trials.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/compare/compare.h"
#include "analysis/measure/collector.h"
#include "base/status.h"
#include "schema/pairs.h"

namespace fleetprof::simulator {
namespace {

constexpr double kHotFactor = 1.3;

void AddLaunch(const RunView& view, LaunchCollector* side) {
  side->Add(view.run, MeasureTimes(view));
  side->AddOperators(view);
}

absl::StatusOr<v1::CompareResponse> CompareSides(LaunchCollector base,
                                                 LaunchCollector head) {
  const LaunchSet before = std::move(base).Finish();
  const LaunchSet after = std::move(head).Finish();
  return Compare({.parts = {&before}}, {.parts = {&after}}, {});
}

class Scorer {
 public:
  void Add(const v1::CompareResponse& answer, int32_t slowed_instruction) {
    const auto& operators = answer.operators();
    const auto regressed = [](const v1::OperatorChange& op) {
      return op.verdict() == v1::VERDICT_REGRESSED;
    };
    const v1::Change& latency = answer.cells(0).latency();
    ++trials_;
    Count(&TrialRates::any_operator, !operators.empty());
    Count(&TrialRates::any_finding,
          !operators.empty() || answer.verdict() == v1::VERDICT_REGRESSED ||
              answer.verdict() == v1::VERDICT_IMPROVED);
    Count(&TrialRates::operator_regressed,
          std::any_of(operators.begin(), operators.end(), regressed));
    Count(&TrialRates::named_first,
          !operators.empty() && regressed(operators[0]) &&
              operators[0].instruction_id() == slowed_instruction);
    Count(&TrialRates::covered, latency.low() <= 0 && latency.high() >= 0);
  }

  TrialRates Rates() const {
    return {counts_.any_finding / trials_, counts_.any_operator / trials_,
            counts_.operator_regressed / trials_, counts_.named_first / trials_,
            counts_.covered / trials_};
  }

 private:
  void Count(double TrialRates::* rate, bool happened) {
    if (happened) ++(counts_.*rate);
  }

  TrialRates counts_;
  double trials_ = 0;
};

// The head's factor on each operator. `slowed` serves Truth::kOneSlower.
std::vector<double> HeadFactors(const TrialSpec& spec, size_t count,
                                size_t slowed, Random& random) {
  std::vector<double> factors(count, 1);
  if (spec.truth == Truth::kOneSlower) factors[slowed] += spec.slower_by;
  if (spec.truth == Truth::kManySlower) {
    std::fill_n(factors.begin(), count / 5, 1 + spec.slower_by);
    std::shuffle(factors.begin(), factors.end(), random);
  }
  if (spec.truth == Truth::kMostFaster) {
    std::fill_n(factors.begin(), count * 2 / 3, 1 - spec.faster_by);
    std::shuffle(factors.begin(), factors.end(), random);
  }
  return factors;
}

absl::StatusOr<v1::CompareResponse> RunTrial(const Model& model,
                                             const TrialSpec& spec,
                                             const std::vector<double>& factors,
                                             Random& random) {
  LaunchCollector base;
  LaunchCollector head;
  std::normal_distribution<double> normal;
  const int rounds = 2 * spec.launches;
  for (int device = 0; device < spec.devices; ++device) {
    v1::Run run;
    run.set_traced(true);
    (*run.mutable_labels())["device"] = absl::StrCat(device);
    const double speed = spec.noise.device * normal(random);
    const double drift = spec.noise.drift * normal(random);
    const bool hot = spec.truth == Truth::kAllHot ||
                     (spec.truth == Truth::kHotDevice && device == 0);
    for (int round = 0; round < rounds; ++round) {
      const bool in_head =
          spec.interleaved ? round % 2 == 1 : round >= spec.launches;
      if (spec.paired) {
        (*run.mutable_labels())[kPairLabel] = absl::StrCat(round / 2);
        (*run.mutable_labels())[kExperimentLabel] = "trial";
      }
      LaunchTruth truth = {.factor = std::exp(speed + drift * round / rounds)};
      if (in_head) truth.operator_factors = factors;
      if (in_head && hot) truth.factor *= kHotFactor;
      AddLaunch({run, model.index(), model.Draw(truth, spec.noise, random)},
                in_head ? &head : &base);
    }
  }
  return CompareSides(std::move(base), std::move(head));
}

// The run's durations with one instruction, and all around it, taking longer.
std::vector<uint64_t> SlowedDurations(const LoadedRun& run, int32_t instruction,
                                      double factor) {
  std::vector<uint64_t> durations = run.trace.durations;
  const Layout& layout = *run.index->layout;
  for (const Block& block : layout.blocks) {
    uint64_t* const spans = durations.data() + block.first_span;
    const Shape& shape = layout.shapes[block.shape];
    for (const Occurrence& at : run.index->shapes[block.shape].occurrences) {
      if (run.index->operators[at.op].instruction != instruction) continue;
      const auto added = static_cast<uint64_t>(
          static_cast<double>(spans[at.slot]) * (factor - 1));
      for (auto slot = static_cast<int32_t>(at.slot); slot >= 0;
           slot = shape[slot].parent) {
        spans[slot] += added;
      }
    }
  }
  return durations;
}

}  // namespace

absl::StatusOr<TrialRates> RunTrials(const Model& model,
                                     const TrialSpec& spec) {
  const std::vector<Operator>& operators = model.index()->operators;
  Random random(spec.seed);
  Scorer scorer;
  for (int trial = 0; trial < spec.trials; ++trial) {
    const size_t slowed = random() % operators.size();
    const std::vector<double> factors =
        HeadFactors(spec, operators.size(), slowed, random);
    ASSIGN_OR_RETURN(const auto answer, RunTrial(model, spec, factors, random));
    scorer.Add(answer, operators[slowed].instruction);
  }
  return scorer.Rates();
}

absl::StatusOr<TrialRates> CompareRandomHalves(
    const std::vector<LoadedRun>& runs, int trials, int32_t instruction,
    double factor) {
  std::vector<const LoadedRun*> order;
  order.reserve(runs.size());
  for (const LoadedRun& run : runs) order.push_back(&run);
  Random random(runs.size());
  Scorer scorer;
  for (int trial = 0; trial < trials; ++trial) {
    std::shuffle(order.begin(), order.end(), random);
    LaunchCollector base;
    LaunchCollector head;
    for (size_t i = 0; i + 1 < order.size(); i += 2) {
      const LoadedRun& other = *order[i + 1];
      AddLaunch(order[i]->view(), &base);
      AddLaunch(
          {other.run, other.index, SlowedDurations(other, instruction, factor)},
          &head);
    }
    ASSIGN_OR_RETURN(const auto answer,
                     CompareSides(std::move(base), std::move(head)));
    scorer.Add(answer, instruction);
  }
  return scorer.Rates();
}

}  // namespace fleetprof::simulator
