#ifndef FLEETPROF_BASE_FLAGS_COMMAND_H_
#define FLEETPROF_BASE_FLAGS_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// Command lines. This wraps CLI11, which is slow to compile, in one file.
//
//   Command& runs = program.AddCommand("runs", "List runs", "fleetprof runs");
//   auto& limit = runs.Own<int64_t>(50);
//   runs.Add("--limit", &limit, "How many to list");
//   runs.OnRun([&limit] { return ListRuns(limit); });
namespace fleetprof {

enum class Exit {
  kSuccess = 0,
  kFinding = 1,  // A regression or a mismatch.
  kError = 2,
  kNoAnswer = 3,  // Inconclusive, or no data.
};

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag& Required();
  // Accepts only these values, in any letter case.
  Flag& OneOf(const std::vector<std::string>& values);
  // What --help calls the value, such as "DIR".
  Flag& Shown(const std::string& placeholder);
  Flag& FromEnvironment(const std::string& variable);
  Flag& InRange(double least, double most);
  // Whether the user gave it. Valid once the command runs.
  bool given() const;

 private:
  CLI::Option* option_;
};

class Command {
 public:
  using Action = std::function<absl::StatusOr<Exit>()>;

  // `example` is one or more command lines, shown at the end of --help.
  Command& AddCommand(const std::string& name, const std::string& summary,
                      const std::string& example);

  // `names` is "--long", "-o,--output" or, for a positional argument, "NAME".
  // What `value` holds beforehand is the default. A list takes one value each
  // time its flag is given; a positional list takes all that remain.
  Flag Add(const std::string& names, std::string* value,
           const std::string& help);
  Flag Add(const std::string& names, int64_t* value, const std::string& help);
  Flag Add(const std::string& names, double* value, const std::string& help);
  Flag Add(const std::string& names, bool* value, const std::string& help);
  Flag Add(const std::string& names, std::vector<std::string>* values,
           const std::string& help);

  // Lets each flag added so far also come from FLEETPROF_<NAME>.
  void TakeEnvironment();

  // Gives a value to a flag that neither the command line nor the environment
  // set. `name` has no leading dashes. For use once the command runs.
  absl::Status FillIn(const std::string& name,
                      const std::vector<std::string>& values);

  // Makes an object that lives as long as the program, to hold flag values.
  template <typename T, typename... Arguments>
  T& Own(Arguments... arguments) {
    auto object = std::make_shared<T>(arguments...);
    owned_.push_back(object);
    return *object;
  }

  // A failure of `action` is printed and becomes Exit::kError.
  void OnRun(Action action) { action_ = std::move(action); }

  // Parses the command line that `describe` sets up, runs the chosen command
  // and returns the exit status. For shell completion, `__complete WORD...`
  // prints what the last word may become, one choice a line.
  static int Main(const std::string& name, const std::string& summary,
                  const std::function<void(Command&)>& describe, int argc,
                  char** argv);

 private:
  explicit Command(CLI::App* app) : app_(app) {}
  const Command& Chosen() const;

  CLI::App* app_;
  Action action_;
  std::vector<std::unique_ptr<Command>> commands_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_FLAGS_COMMAND_H_
