// How often `compare` is wrong on a simulated fleet. Run it in the project's
// root. An argument sets the number of trials, which is 1,000 by default.
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status.h"
#include "bench/simulator/trials.h"
#include "bench/support/result.h"

namespace fleetprof::simulator {
namespace {

constexpr int kOperators = 300;
constexpr int kInferences = 6;
constexpr double kMostFalseAlarms = 2;  // Percent, as is the next.
constexpr std::optional<double> kLeastFound = 95;

void ReportRate(const std::string& name, double rate, bench::Goal goal,
                std::optional<double> target) {
  bench::Report({.name = "compare, simulated: " + name,
                 .ours = rate * 100,
                 .unit = "%",
                 .goal = goal,
                 .target = target});
}

absl::Status MeasureAtNoise(const Model& model, int trials, int percent) {
  TrialSpec spec = {.trials = trials};
  spec.noise.operator_own = percent / 100.0;
  const std::string at = absl::StrCat(" at ", percent, "% operator noise");
  ASSIGN_OR_RETURN(const TrialRates same, RunTrials(model, spec));
  ReportRate("false alarms" + at, same.any_finding, bench::Goal::kAtMost,
             kMostFalseAlarms);
  spec.truth = Truth::kOneSlower;
  ASSIGN_OR_RETURN(const TrialRates slower, RunTrials(model, spec));
  // The rates with no target show where the limit is.
  ReportRate("10% slower operator named first" + at, slower.named_first,
             bench::Goal::kAtLeast, percent == 3 ? kLeastFound : std::nullopt);
  spec.slower_by = 0.25;
  ASSIGN_OR_RETURN(const TrialRates slowest, RunTrials(model, spec));
  ReportRate("25% slower operator named first" + at, slowest.named_first,
             bench::Goal::kAtLeast, percent == 10 ? std::nullopt : kLeastFound);
  return absl::OkStatus();
}

absl::Status Measure(int trials) {
  ASSIGN_OR_RETURN(const Model real,
                   Model::FromFile("examples/samples/mobilenet_v2_x10.etdp"));
  ASSIGN_OR_RETURN(const Model model, real.Resized(kOperators, kInferences));
  for (const int percent : {3, 5, 10}) {
    RETURN_IF_ERROR(MeasureAtNoise(model, trials, percent));
  }
  const auto wrong = [&](const std::string& name, TrialSpec spec,
                         double TrialRates::* rate) -> absl::Status {
    spec.trials = trials;
    ASSIGN_OR_RETURN(const TrialRates rates, RunTrials(model, spec));
    ReportRate(name, rates.*rate, bench::Goal::kAtMost, kMostFalseAlarms);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(wrong("false alarms without interleaving",
                        {.interleaved = false}, &TrialRates::any_finding));
  RETURN_IF_ERROR(wrong("operator blamed for one hot device",
                        {.truth = Truth::kHotDevice},
                        &TrialRates::any_operator));
  RETURN_IF_ERROR(wrong("operator blamed when all devices are hot",
                        {.truth = Truth::kAllHot}, &TrialRates::any_operator));
  for (const int percent : {5, 10, 20}) {
    RETURN_IF_ERROR(wrong(
        absl::StrCat("operator blamed when most got ", percent, "% faster"),
        {.truth = Truth::kMostFaster, .faster_by = percent / 100.0},
        &TrialRates::operator_regressed));
  }
  ASSIGN_OR_RETURN(
      const TrialRates many,
      RunTrials(model, {.truth = Truth::kManySlower, .trials = trials}));
  ReportRate("some blamed when a fifth got 10% slower", many.operator_regressed,
             bench::Goal::kAtLeast, std::nullopt);
  return absl::OkStatus();
}

}  // namespace
}  // namespace fleetprof::simulator

int main(int argc, char** argv) {
  int trials = fleetprof::simulator::TrialSpec().trials;
  const absl::Status status =
      argc > 1 && (!absl::SimpleAtoi(argv[1], &trials) || trials < 1)
          ? fleetprof::Invalid("usage: verdicts_bench [TRIALS]")
          : fleetprof::simulator::Measure(trials);
  if (!status.ok()) fleetprof::PrintError(status.message());
  return status.ok() ? 0 : 2;
}
