#include "base/flags/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/log.h"

namespace fleetprof {

Flag& Flag::Required() {
  option_->required();
  return *this;
}

Flag& Flag::OneOf(const std::vector<std::string>& values) {
  option_->transform(CLI::IsMember(values, CLI::ignore_case))->type_name("");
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
  option_->check(CLI::Range(least, most).description(""));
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

const Command& Command::Chosen() const {
  for (const std::unique_ptr<Command>& command : commands_) {
    if (command->app_->parsed()) return command->Chosen();
  }
  return *this;
}

int Command::Main(const std::string& name, const std::string& summary,
                  const std::function<void(Command&)>& describe, int argc,
                  char** argv) {
  CLI::App app(summary, name);
  app.set_version_flag("--version", name + " " FLEETPROF_VERSION);
  app.get_formatter()->column_width(32);
  Command program(&app);
  describe(program);
  try {
    app.parse(argc, argv);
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
  const absl::StatusOr<Exit> exit = chosen.action_();
  if (!exit.ok()) PrintError(exit.status().message());
  return static_cast<int>(exit.value_or(Exit::kError));
}

}  // namespace fleetprof
