#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "agent/device/text.h"
#include "agent/library/core.h"
#include "fleetprof/agent.h"

namespace fleetprof::agent {
namespace {

using device::Trimmed;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// "a=1,b=2". A backslash makes the next character plain.
bool ParseLabels(const std::string& text, Labels* labels) {
  std::vector<std::string> pairs(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      pairs.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    pairs.back() += text[i];
  }
  bool whole = true;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals != std::string::npos) {
      (*labels)[Trimmed(pair.substr(0, equals))] =
          Trimmed(pair.substr(equals + 1));
    } else if (!Trimmed(pair).empty()) {
      whole = false;
    }
  }
  return whole;
}

// "1048576", "512MB", "1.5 GiB". Unlike strtod, it ignores the app's locale.
bool ParseBytes(const std::string& text, uint64_t* bytes) {
  const char* end = text.data() + text.size();
  uint64_t whole = 0;
  auto [at, error] = std::from_chars(text.data(), end, whole);
  if (error != std::errc()) return false;
  auto number = static_cast<double>(whole);
  if (at != end && *at == '.') {
    double place = 1;
    for (++at; at != end && *at >= '0' && *at <= '9'; ++at) {
      place /= 10;
      number += place * (*at - '0');
    }
  }
  std::string unit = device::Lowered(Trimmed({at, end}));
  const bool decimal = unit.size() == 2 && unit[1] == 'b';
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    if (power == std::string::npos ||
        (unit.size() > 1 && unit.substr(1) != "i")) {
      return false;
    }
    number *= std::pow(decimal ? 1000 : 1024, power + 1);
  }
  *bytes = static_cast<uint64_t>(std::min(number, 0x1p62));
  return true;
}

bool ParseCount(const std::string& text, uint32_t* count) {
  const std::optional<int64_t> number = device::ToInteger(text);
  if (!number || !std::in_range<uint32_t>(*number)) return false;
  *count = *number;
  return true;
}

}  // namespace

Options Options::FromEnvironment() {
  Options options;
  options.server = Trimmed(Variable("FLEETPROF_SERVER"));
  options.token = Trimmed(Variable("FLEETPROF_TOKEN"));
  options.spool = Variable("FLEETPROF_SPOOL");
  options.launch_id = Variable("FLEETPROF_LAUNCH_ID");
  if (std::string sysfs = Variable("FLEETPROF_SYSFS"); !sysfs.empty()) {
    options.sysfs = std::move(sysfs);
  }
  const auto read = [&](const char* name, auto parse, auto* value,
                        const char* expected) {
    const std::string text = Trimmed(Variable(name));
    if (text.empty() || parse(text, value)) return;
    internal::Warn(options,
                   std::string(name) + ": \"" + text + "\" is not " + expected);
  };
  read("FLEETPROF_LABELS", ParseLabels, &options.labels,
       "a list such as model=mv2,build=41");
  read("FLEETPROF_MAX_SPOOL", ParseBytes, &options.max_spool_bytes,
       "a size such as 256MiB");
  read("FLEETPROF_TRACE_EVERY", ParseCount, &options.trace_every,
       "a whole number");
  return options;
}

}  // namespace fleetprof::agent
