#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <cstdio>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace fleetprof {
namespace {

std::atomic<bool> log_as_json = false;

spdlog::logger& Logger() {
  static spdlog::logger* const kLogger = [] {
    auto* logger = new spdlog::logger(
        "", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                        spdlog::pattern_time_type::utc);
    return logger;
  }();
  return *kLogger;
}

// A string in JSON's syntax, which also suits the plain log.
std::string LogQuoted(absl::string_view text) {
  return absl::StrCat(
      "\"",
      absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}),
      "\"");
}

void Log(spdlog::level::level_enum level, absl::string_view message,
         LogFields fields) {
  const bool json = log_as_json;
  std::string line = json ? LogQuoted(message) : Printable(message);
  for (const auto& [name, value] : fields) {
    if (json) {
      absl::StrAppend(&line, ",", LogQuoted(name), ":", LogQuoted(value));
    } else {
      absl::StrAppend(&line, " ", name, "=", LogQuoted(value));
    }
  }
  Logger().log(level, spdlog::string_view_t(line));
}

void PrintLines(absl::string_view prefix, absl::string_view text) {
  std::string out(prefix);
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&out, Printable(line), "\n");
  }
  std::fputs(out.c_str(), stderr);
}

}  // namespace

void LogInfo(absl::string_view message, LogFields fields) {
  Log(spdlog::level::info, message, fields);
}

void LogWarning(absl::string_view message, LogFields fields) {
  Log(spdlog::level::warn, message, fields);
}

void LogError(absl::string_view message, LogFields fields) {
  Log(spdlog::level::err, message, fields);
}

void LogAsJson() {
  log_as_json = true;
  Logger().set_pattern(
      R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
      spdlog::pattern_time_type::utc);
}

void PrintNote(absl::string_view text) { PrintLines("", text); }
void PrintWarning(absl::string_view text) { PrintLines("warning: ", text); }
void PrintError(absl::string_view text) { PrintLines("error: ", text); }

}  // namespace fleetprof
