#include "cli/calls/print.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using RecordedValues = google::protobuf::RepeatedPtrField<v1::RecordedValue>;

// NOLINTNEXTLINE(misc-no-recursion): the depth of an answer is bounded.
void Flatten(const RecordedValues& values,
             std::vector<const v1::RecordedValue*>* flat) {
  for (const v1::RecordedValue& value : values) {
    flat->push_back(&value);
    Flatten(value.items(), flat);
  }
}

std::vector<const v1::RecordedValue*> ValuesOf(const v1::RecordedCall& call) {
  std::vector<const v1::RecordedValue*> flat;
  Flatten(call.args(), &flat);
  Flatten(call.results(), &flat);
  return flat;
}

// The shortest text that reads back as the same number of the value's type.
std::string SpellNumber(const v1::RecordedValue& value, int index) {
  if (index < value.exact_values_size()) return value.exact_values(index);
  const double number = value.values(index);
  const std::string& type = value.element_type();
  if (!absl::StrContains(type, 'f')) return absl::StrFormat("%.0f", number);
  if (type == "f64" || type == "cf128") return FormatExact(number);
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(),
                                     static_cast<float>(number))
                           .ptr};
}

std::string SpellElements(const v1::RecordedValue& value) {
  const std::string& type = value.element_type();
  const bool complex = type == "cf32" || type == "cf64" || type == "cf128";
  std::vector<std::string> elements;
  for (int i = 0; i < value.values_size(); ++i) {
    const std::string number = SpellNumber(value, i);
    if (complex && i % 2 == 1) {
      absl::StrAppend(&elements.back(), number[0] == '-' ? "" : "+", number,
                      "i");
    } else {
      elements.push_back(number);
    }
  }
  if (value.shortened()) elements.emplace_back("...");
  return absl::StrJoin(elements, " ");
}

std::string OutcomeOf(const v1::RecordedCall& call) {
  if (!call.error().empty()) return "failed: " + call.error();
  return call.results_recorded() ? "" : "no results were recorded";
}

void AppendCall(const v1::RecordedCall& call, std::string* text) {
  absl::StrAppend(text, "  call ", call.index(), "  ",
                  Printable(call.function()));
  if (call.has_duration_ns()) {
    absl::StrAppend(text, "  ", FormatNanoseconds(call.duration_ns()));
  }
  if (const std::string outcome = OutcomeOf(call); !outcome.empty()) {
    absl::StrAppend(text, "  ", Printable(outcome));
  }
  *text += '\n';
  const std::vector<const v1::RecordedValue*> values = ValuesOf(call);
  size_t name_width = 0;
  size_t type_width = 0;
  for (const v1::RecordedValue* value : values) {
    name_width = std::max(name_width, value->name().size());
    type_width = std::max(type_width, value->type().size());
  }
  for (const v1::RecordedValue* value : values) {
    std::string line =
        absl::StrFormat("    %-*s  %-*s  %s", name_width, value->name(),
                        type_width, value->type(), SpellElements(*value));
    line.erase(line.find_last_not_of(' ') + 1);
    absl::StrAppend(text, Printable(line), "\n");
  }
}

std::string DescribeModule(const v1::RecordedModule& module) {
  std::string about = "built in";
  if (!module.builtin()) {
    about = absl::StrCat(module.path(), ", ",
                         module.sha256().empty()
                             ? "not in the recording"
                             : FormatBytes(module.size_bytes()));
  }
  return Printable(absl::StrCat("  module ", module.name(),
                                module.name().empty() ? "(" : " (", about,
                                ")"));
}

}  // namespace

Table CallsTable(const v1::ListCallsResponse& answer) {
  Table table({"call", "stream", "function", "duration_ns", "error", "value",
               "type", "elements"});
  for (const v1::RecordedCall& call : answer.calls()) {
    const auto add = [&](const v1::RecordedValue& value) {
      const std::string elements = SpellElements(value);
      const bool number = value.values_size() == 1 && !value.shortened();
      Cell cell = elements;
      if (number) cell.exact = elements;
      table.AddRow(
          {Cell::Integer(call.index()), call.stream(), call.function(),
           call.has_duration_ns() ? Cell::Integer(call.duration_ns()) : Cell(),
           call.error(), value.name(), value.type(), cell});
    };
    const std::vector<const v1::RecordedValue*> values = ValuesOf(call);
    if (values.empty()) add({});
    for (const v1::RecordedValue* value : values) add(*value);
  }
  return table;
}

std::string CallsText(const v1::ListCallsResponse& answer) {
  std::string text;
  auto call = answer.calls().begin();
  const bool all = std::cmp_equal(answer.calls_size(), answer.call_count());
  for (const v1::RecordedStream& stream : answer.streams()) {
    const auto in_stream = [&] {
      return call != answer.calls().end() && call->stream() == stream.name();
    };
    if (!all && !in_stream()) continue;
    absl::StrAppend(&text, Printable(stream.name()));
    if (stream.sample_every() > 1) {
      absl::StrAppend(&text, " (one call in ",
                      FormatCount(stream.sample_every()), ")");
    }
    text += '\n';
    for (const v1::RecordedModule& module : stream.modules()) {
      absl::StrAppend(&text, DescribeModule(module), "\n");
    }
    for (; in_stream(); ++call) AppendCall(*call, &text);
  }
  for (; call != answer.calls().end(); ++call) AppendCall(*call, &text);
  absl::StrAppend(&text, all ? "" : FormatCount(answer.calls_size()) + " of ",
                  Counted(answer.call_count(), "call"), "\n");
  return text;
}

}  // namespace fleetprof
