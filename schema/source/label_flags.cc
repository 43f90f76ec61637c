#include "schema/source/label_flags.h"

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "schema/source/settings.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

std::string FlagName(const Setting& setting) {
  return "--" + absl::StrReplaceAll(setting.name, {{"_", "-"}});
}

}  // namespace

void LabelFlags::AddTo(Command& command) {
  for (const Setting& setting : Settings()) {
    if (setting.changes_reading) continue;
    command.Add(FlagName(setting), &settings_[setting.name], setting.help)
        .Shown(setting.placeholder);
  }
  command.Add("--label", &labels_, "Any other label").Shown("KEY=VALUE");
  AddReadingFlagsTo(command);
}

void LabelFlags::AddReadingFlagsTo(Command& command) {
  for (const Setting& setting : Settings()) {
    if (!setting.changes_reading) continue;
    command.Add(FlagName(setting), &settings_[setting.name], setting.help)
        .Shown(setting.placeholder);
  }
  command
      .Add("--attach", &attach_,
           "A .pte, .bpte, ETRecord, debug buffer or Vela database")
      .Shown("FILE");
}

absl::StatusOr<RunDescription> LabelFlags::Parse() const {
  RunDescription description = {.attach = attach_};
  for (const std::string& pair : labels_) {
    RETURN_IF_ERROR(About("--label", ApplyLabel(pair, &description.run)));
  }
  for (const Setting& setting : Settings()) {
    const auto given = settings_.find(setting.name);
    if (given == settings_.end() || given->second.empty()) continue;
    RETURN_IF_ERROR(
        About(FlagName(setting),
              setting.apply(setting.name, given->second, &description.run)));
  }
  RETURN_IF_ERROR(NormalizeRun(&description.run));
  return description;
}

}  // namespace fleetprof
