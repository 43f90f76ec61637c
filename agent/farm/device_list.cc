#include "agent/farm/device_list.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "agent/farm/target.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "base/toml/parse.h"

namespace fleetprof {
namespace {

std::string Place(const std::string& path, const toml::source_region& region) {
  return absl::StrCat(path, ":", region.begin.line);
}

std::string UnknownKey(const std::string& path, const toml::key& key) {
  return absl::StrCat(Place(path, key.source()), ": unknown key \"",
                      Printable(std::string(key.str())), "\"");
}

absl::StatusOr<DeviceEntry> ReadEntry(const std::string& path,
                                      const toml::table& table) {
  DeviceEntry entry = {.origin = Place(path, table.source())};
  for (const auto& [key, node] : table) {
    std::string* const field = key == "via"    ? &entry.via
                               : key == "name" ? &entry.name
                               : key == "type" ? &entry.type
                                               : nullptr;
    if (field == nullptr) {
      return Invalid(UnknownKey(path, key),
                     "; a device has via, name and type");
    }
    *field = node.value_or(std::string());
    if (absl::StripAsciiWhitespace(*field).empty() ||
        std::ranges::any_of(*field, absl::ascii_iscntrl) ||
        (field != &entry.via && field->size() > kMaxLabelValueBytes)) {
      return Invalid(Place(path, key.source()), ": ", std::string(key.str()),
                     " must be a short line of text in quotes");
    }
  }
  if (entry.via.empty()) {
    return Invalid(entry.origin,
                   ": a device needs a via, such as \"adb -s SERIAL shell\"");
  }
  return entry;
}

absl::StatusOr<DeviceList> ReadDevicesFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxTomlBytes));
  ASSIGN_OR_RETURN(const toml::table file, ParseToml(text, path));
  DeviceList list;
  for (const auto& [key, node] : file) {
    if (key != "device") {
      list.problems.push_back(UnknownKey(path, key) +
                              "; the file has only [[device]] entries");
      continue;
    }
    if (!node.is_array_of_tables()) {
      return Invalid(Place(path, key.source()),
                     ": begin each device with [[device]]");
    }
    for (const toml::node& table : *node.as_array()) {
      absl::StatusOr<DeviceEntry> entry = ReadEntry(path, *table.as_table());
      if (!entry.ok()) {
        list.problems.emplace_back(entry.status().message());
        continue;
      }
      const auto same =
          std::ranges::find(list.entries, entry->via, &DeviceEntry::via);
      if (same == list.entries.end()) {
        list.entries.push_back(*std::move(entry));
      } else {
        list.problems.push_back(absl::StrCat(entry->origin, ": '", entry->via,
                                             "' repeats the device of ",
                                             same->origin));
      }
    }
  }
  return list;
}

absl::StatusOr<DeviceList> AskAdb() {
  ASSIGN_OR_RETURN(const auto answer,
                   About("adb devices", Target("", "").Run({"adb devices"})));
  DeviceList list;
  // Only a device's line has a tab.
  for (const absl::string_view line : absl::StrSplit(answer[0], '\n')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(
        absl::StripAsciiWhitespace(line), absl::MaxSplits('\t', 1));
    const auto& [serial, state] = parts;
    if (state.empty()) continue;
    const std::string origin = "adb device " + Printable(serial);
    if (state != "device") {
      list.problems.push_back(origin + ": " + Printable(state));
      continue;
    }
    // Emulators all give the same serial number when they are asked.
    list.entries.push_back(
        {.via = "adb -s " + ShellQuoted(serial) + " shell",
         .name = absl::StartsWith(serial, "emulator-") ? serial : "",
         .origin = origin});
  }
  return list;
}

}  // namespace

absl::StatusOr<DeviceList> ListDevices(const std::string& source) {
  ASSIGN_OR_RETURN(DeviceList list,
                   source == "adb" ? AskAdb() : ReadDevicesFile(source));
  if (list.entries.empty() && list.problems.empty()) {
    return Invalid(source, " lists no device");
  }
  return list;
}

}  // namespace fleetprof
