#ifndef FLEETPROF_CLI_BISECT_LAB_H_
#define FLEETPROF_CLI_BISECT_LAB_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/bisect/aim.h"
#include "analysis/bisect/search.h"
#include "cli/experiment/flags.h"
#include "fleetprof/v1/builds.pb.h"

namespace fleetprof {

// Prepares commits and runs experiments on them, and keeps what came of both in
// folders, so that an interrupted search resumes.
class CommitLab : public bisect::Lab {
 public:
  struct Options {
    std::vector<v1::Commit> commits;  // From the good end to the bad.
    std::string prepare;  // Shell commands, with {commit} and {dir}.
    std::string run;
    std::string builds_folder;
    std::string results_folder;
    ExperimentFlags experiment;
    bisect::Aim aim;
  };

  // `client` must outlive it.
  CommitLab(Options options, const ClientFlags& client)
      : options_(std::move(options)), client_(client) {}

  absl::StatusOr<bool> Prepare(size_t commit) override;
  absl::StatusOr<bisect::Finding> Ask(bisect::Question question, size_t base,
                                      size_t head, double threshold) override;

  const bisect::Aim& aim() const { return options_.aim; }
  // The latest answer on those two.
  const v1::CompareResponse& AnswerOn(size_t base, size_t head) {
    return answers_[{base, head}];
  }
  uint32_t launch_count() const { return launch_count_; }

 private:
  const std::string& HashOf(size_t commit) const {
    return options_.commits[commit].hash();
  }
  std::string Expand(const std::string& text, size_t commit,
                     bool for_a_shell) const;
  absl::StatusOr<v1::CompareResponse> Run(bisect::Question question,
                                          size_t base, size_t head,
                                          double threshold);

  Options options_;
  const ClientFlags& client_;
  std::map<std::pair<size_t, size_t>, v1::CompareResponse> answers_;
  uint32_t launch_count_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_BISECT_LAB_H_
