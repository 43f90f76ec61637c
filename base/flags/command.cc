#include "base/flags/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>
#include <new>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "base/faults.h"
#include "base/log.h"
#include "base/status.h"

namespace fleetprof {
namespace {

// The values of a flag that has OneOf, which are shown as "{a,b}".
std::vector<std::string> ChoicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t open = type.find('{');
  if (open == std::string::npos) return {};
  return absl::StrSplit(type.substr(open), absl::ByAnyChar("{,}"),
                        absl::SkipEmpty());
}

void PrintCompletions(const CLI::App* app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string typed = words.back();
  words.pop_back();
  for (const std::string& word : words) {
    for (const CLI::App* command : app->get_subcommands({})) {
      if (command->get_name() == word) app = command;
    }
  }
  const CLI::Option* previous =
      words.empty() ? nullptr : app->get_option_no_throw(words.back());
  std::vector<std::string> choices;
  if (previous != nullptr && previous->get_expected_min() > 0) {
    choices = ChoicesOf(*previous);
  } else if (absl::StartsWith(typed, "-")) {
    for (const CLI::Option* option : app->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        choices.push_back("--" + name);
      }
    }
  } else {
    for (const CLI::App* command : app->get_subcommands({})) {
      choices.push_back(command->get_name());
    }
  }
  for (const std::string& choice : choices) {
    if (absl::StartsWith(choice, typed)) std::cout << choice << '\n';
  }
}

// Last first, as CLI11 takes them. It would give "--name=" the next argument as
// its value, so the empty value becomes an argument of its own.
std::vector<std::string> ArgumentsToParse(int argc, char** argv) {
  std::vector<std::string> arguments;
  bool flags_ended = false;
  for (int i = 1; i < argc; ++i) {
    const std::string& argument = arguments.emplace_back(argv[i]);
    flags_ended |= argument == "--";
    if (!flags_ended && absl::StartsWith(argument, "--") &&
        argument.find('=') == argument.size() - 1) {
      arguments.back().pop_back();
      arguments.emplace_back();
    }
  }
  return {arguments.rbegin(), arguments.rend()};
}

}  // namespace

Flag& Flag::Required() {
  option_->required();
  return *this;
}

Flag& Flag::OneOf(const std::vector<std::string>& values) {
  option_->transform(CLI::IsMember(values, CLI::ignore_case).description(""))
      ->type_name(absl::StrCat("{", absl::StrJoin(values, ","), "}"));
  return *this;
}

Flag& Flag::Shown(const std::string& placeholder) {
  option_->type_name(placeholder);
  return *this;
}

Flag& Flag::FromEnvironment(const std::string& variable) {
  option_->envname(variable);
  return *this;
}

Flag& Flag::InRange(double least, double most) {
  option_->check([least, most](const std::string& text) -> std::string {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && value >= least && value <= most) {
      return "";
    }
    return absl::StrFormat("\"%s\" is not a number from %.15g to %.15g", text,
                           least, most);
  });
  return *this;
}

bool Flag::given() const { return option_->count() > 0; }

Command& Command::AddCommand(const std::string& name,
                             const std::string& summary,
                             const std::string& example) {
  CLI::App* app = app_->add_subcommand(name, summary);
  app->footer("Example:\n  " + absl::StrReplaceAll(example, {{"\n", "\n  "}}));
  app_->require_subcommand(0, 1);
  return *commands_.emplace_back(new Command(app));
}

Flag Command::Add(const std::string& names, std::string* value,
                  const std::string& help) {
  return Flag(app_->add_option(names, *value, help)->capture_default_str());
}

Flag Command::Add(const std::string& names, int64_t* value,
                  const std::string& help) {
  return Flag(app_->add_option(names, *value, help)->capture_default_str());
}

Flag Command::Add(const std::string& names, double* value,
                  const std::string& help) {
  return Flag(app_->add_option(names, *value, help)->capture_default_str());
}

Flag Command::Add(const std::string& names, bool* value,
                  const std::string& help) {
  return Flag(app_->add_flag(names, *value, help));
}

Flag Command::Add(const std::string& names, std::vector<std::string>* values,
                  const std::string& help) {
  // CLI11 would split a value in brackets at its commas; each is taken whole.
  CLI::Option* option = app_->add_option(
      names,
      [values](const CLI::results_t& given) {
        *values = given;
        return true;
      },
      help);
  option->type_name("TEXT")->expected(1, -1);
  return Flag(option->allow_extra_args(option->get_positional()));
}

absl::Status Command::FillIn(const std::string& name,
                             const std::vector<std::string>& values) {
  CLI::Option* option = app_->get_option_no_throw("--" + name);
  if (option == nullptr || option == app_->get_help_ptr()) {
    return Invalid("there is no such setting; see '", app_->get_name(),
                   " --help'");
  }
  if (option->count() > 0 || values.empty()) return absl::OkStatus();
  try {
    option->add_result(values);
    option->run_callback();
  } catch (const CLI::ParseError& error) {
    return Invalid(error.what());
  }
  return absl::OkStatus();
}

void Command::TakeEnvironment() {
  for (CLI::Option* option : app_->get_options()) {
    if (option == app_->get_help_ptr()) continue;
    option->envname("FLEETPROF_" +
                    absl::AsciiStrToUpper(absl::StrReplaceAll(
                        option->get_lnames().front(), {{"-", "_"}})));
  }
}

const Command& Command::Chosen() const {
  for (const std::unique_ptr<Command>& command : commands_) {
    if (command->app_->parsed()) return command->Chosen();
  }
  return *this;
}

int Command::Main(const std::string& name, const std::string& summary,
                  const std::function<void(Command&)>& describe, int argc,
                  char** argv) {
  ExitOnFaults(static_cast<int>(Exit::kError));
  // Debian's Abseil otherwise takes one global lock inside every other lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  CLI::App app(summary, name);
  app.set_version_flag("--version", name + " " FLEETPROF_VERSION);
  app.get_formatter()->column_width(32);
  Command program(&app);
  describe(program);
  if (argc > 1 && absl::string_view(argv[1]) == "__complete") {
    PrintCompletions(&app, {argv + 2, argv + argc});
    return static_cast<int>(Exit::kSuccess);
  }
  try {
    app.parse(ArgumentsToParse(argc, argv));
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    const Command& chosen = program.Chosen();
    std::string path;
    for (const CLI::App* at = chosen.app_; at != nullptr;
         at = at->get_parent()) {
      path.insert(0, at->get_name() + " ");
    }
    PrintError(absl::StrCat(error.what(), "\nSee '", path, "--help'."));
    return static_cast<int>(Exit::kError);
  }
  const Command& chosen = program.Chosen();
  if (!chosen.action_) {
    std::cerr << app.help();
    return static_cast<int>(Exit::kError);
  }
  try {
    const absl::StatusOr<Exit> exit = chosen.action_();
    if (!exit.ok()) PrintError(exit.status().message());
    return static_cast<int>(exit.value_or(Exit::kError));
  } catch (const std::bad_alloc&) {
    // Caught, so that the command has tidied up after itself.
    PrintOutOfMemory();
    return static_cast<int>(Exit::kError);
  }
}

}  // namespace fleetprof
