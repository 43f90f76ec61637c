#include "cli/serve/config.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/toml/parse.h"

namespace fleetprof {
namespace {

absl::StatusOr<std::string> TextOf(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean())
    return flag->get() ? "true" : "false";
  if (const auto* whole = node.as_integer()) return absl::StrCat(whole->get());
  if (const auto* real = node.as_floating_point())
    return FormatExact(real->get());
  return Invalid(node.is_table() ? "the file has no sections"
                                 : "write the value in quotes");
}

absl::Status Apply(const std::string& key, const toml::node& node,
                   Command& command) {
  std::vector<std::string> values;
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) {
      ASSIGN_OR_RETURN(values.emplace_back(), TextOf(item));
    }
  } else {
    ASSIGN_OR_RETURN(values.emplace_back(), TextOf(node));
  }
  return command.FillIn(
      absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"_", "-"}}), values);
}

}  // namespace

absl::Status ApplyConfig(const std::string& path, Command& command) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxTomlBytes));
  ASSIGN_OR_RETURN(const toml::table settings, ParseToml(text, path));
  for (const auto& [key, node] : settings) {
    const std::string name(key.str());
    RETURN_IF_ERROR(About(path + ": " + name, Apply(name, node, command)));
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
