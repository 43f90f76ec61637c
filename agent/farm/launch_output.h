#ifndef FLEETPROF_AGENT_FARM_LAUNCH_OUTPUT_H_
#define FLEETPROF_AGENT_FARM_LAUNCH_OUTPUT_H_

#include <functional>
#include <string>

#include "absl/strings/string_view.h"
#include "agent/farm/process.h"

namespace fleetprof {

// Shows on standard error what a launch prints, keeps its standard output, and
// takes our marked lines out of that.
class LaunchOutput {
 public:
  // Is given the first word after the mark, and the rest of the line.
  using OnNote = std::function<void(absl::string_view, absl::string_view)>;

  struct Options {
    std::string margin;      // Goes before each line that is shown.
    bool keep = false;       // The standard output.
    bool text_only = false;  // Stop showing that once it is found to be binary.
    bool quiet = false;      // Show nothing.
    // If set, it is called in place of showing or keeping a FLEETPROF_TURN
    // line.
    std::function<void()> on_turn;
  };

  LaunchOutput(std::string mark, Options options, OnNote on_note);

  void AddOutput(absl::string_view piece);
  void AddErrorOutput(absl::string_view piece);
  // Gives the standard output, up to just past the size of the largest run.
  std::string Finish();

  const LastWords& last_words() const {
    return errors_.empty() ? output_ : errors_;
  }

 private:
  void EndLine();
  // Shows the whole lines of `pending`, or with `all` everything.
  void Show(std::string* pending, bool all) const;

  const std::string mark_;
  const Options options_;
  const OnNote on_note_;
  bool binary_ = false;
  bool noted_ = false;
  std::string line_;
  std::string kept_;
  std::string unshown_output_;
  std::string unshown_errors_;
  LastWords output_;
  LastWords errors_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_LAUNCH_OUTPUT_H_
